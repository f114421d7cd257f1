// Certificates, keys and authorities, followed as their files change.
import { createHash, createPrivateKey, X509Certificate } from "node:crypto";
import { existsSync } from "node:fs";
import { createSecureContext, type SecureContext, type SecureContextOptions } from "node:tls";
import { isDeepStrictEqual } from "node:util";
import { ConfigError } from "../../corefile/config-error.ts";
import type { Token } from "../../corefile/syntax.ts";
import { readText } from "../../files/read.ts";
import { fileVersion } from "../../files/version.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { Followed } from "../../server/followed.ts";
import { InputError } from "../../text/input-error.ts";
import { MIB } from "../../text/numbers.ts";
import { messageOf, quote } from "../../text/printable.ts";

const MAX_PEM_BYTES = 4 * MIB;
const POLL_MS = 2000;
/** Where Debian, Alpine and distroless images keep the system's roots. Node by itself trusts only its own list. */
const SYSTEM_ROOTS = "/etc/ssl/certs/ca-certificates.crt";
/** Any certificate in the CA file is an anchor, as in Go, even one that is not a root. */
const RULES = { minVersion: "TLSv1.2", allowPartialTrustChain: true } as const;

/** The PEM files that a Corefile names. A certificate comes with its key. */
export interface TlsFiles {
  readonly certificate?: Token | undefined;
  readonly key?: Token | undefined;
  /** Trusted in place of the system's roots. */
  readonly authorities?: Token | undefined;
}

/** One edition of the files. It stays the same object, across loads too, until their content changes. */
export class LoadedTls {
  private made: SecureContext | undefined;

  constructor(readonly options: SecureContextOptions) {}

  /** Made on first use: a listener makes its own, and the system's roots take tens of milliseconds to parse. */
  get secureContext(): SecureContext {
    this.made ??= createSecureContext(this.options);
    return this.made;
  }
}

export interface FollowedTls {
  /** Names the files, whatever they hold. */
  readonly key: string;
  readonly followed: Followed<LoadedTls>;
}

type Pems = Readonly<Record<keyof TlsFiles, string | undefined>>;

/** Rejects with a ConfigError that names the file at fault. `verifiesPeers` says whether any roots are needed. */
export async function followTls(files: TlsFiles, context: BuiltInContext, verifiesPeers = true): Promise<FollowedTls> {
  const paths = [files.certificate, files.key, files.authorities].map((file) => file && context.resolvePath(file.text));
  const roots = verifiesPeers && !files.authorities ? await systemRoots(context) : undefined;
  const key = JSON.stringify(paths);
  const followed = await context.follow<LoadedTls, Pems, string>({
    key: `tls ${key} ${roots?.digest}`,
    intervalMs: paths.some(Boolean) ? POLL_MS : 0,
    read(last, { isLoad }) {
      const versions = JSON.stringify(paths.map((path) => path && fileVersion(path)));
      if (!isLoad && last?.notes === versions) return last;
      try {
        const pems = readPems(files, context, last?.data);
        if (last && isDeepStrictEqual(last.data, pems)) return { data: last.data, notes: versions };
        checkPems(files, pems);
        return { data: pems, notes: versions };
      } catch (cause) {
        throw isLoad ? cause : new InputError(`keeping the last good TLS files: ${messageOf(cause)}`, { cause });
      }
    },
    open: editionMaker(roots?.pem),
  });
  return { key, followed };
}

/** Apart from `followTls`: it outlives the load, and must not keep the load's context alive. */
function editionMaker(roots: string | undefined): (pems: Pems) => LoadedTls {
  return ({ certificate: cert, key, authorities: ca = roots }) => new LoadedTls({ cert, key, ca, ...RULES });
}

/** Read once for each load, and not polled. */
async function systemRoots(context: BuiltInContext): Promise<Roots> {
  const path = context.host.env.SSL_CERT_FILE || SYSTEM_ROOTS;
  const { value } = await context.follow<Roots, string | undefined, undefined>({
    key: `roots ${path}`,
    intervalMs: 0,
    read: () => ({
      data: path !== SYSTEM_ROOTS || existsSync(path) ? readText(path, MAX_PEM_BYTES) : undefined,
      notes: undefined,
    }),
    open: withDigest,
  });
  return value;
}

interface Roots {
  readonly pem: string | undefined;
  readonly digest: string;
}

function withDigest(pem: string | undefined): Roots {
  return { pem, digest: pem === undefined ? "" : createHash("sha256").update(pem).digest("base64") };
}

function readPems(files: TlsFiles, { resolvePath }: BuiltInContext, serving: Pems | undefined): Pems {
  const read = (part: keyof TlsFiles): string | undefined => {
    const token = files[part];
    if (!token) return undefined;
    const pem = blame(token, "", "correct the path", () => readText(resolvePath(token.text), MAX_PEM_BYTES));
    // OpenSSL would take the authorities before the cut, and the others' peers would be refused.
    if (!serving || pem === serving[part] || pem.lastIndexOf("-----BEGIN") <= pem.lastIndexOf("-----END")) return pem;
    throw new ConfigError(token, `${quote(token.text)} is cut short`, "write the rest of it");
  };
  return { certificate: read("certificate"), key: read("key"), authorities: read("authorities") };
}

/** Throws a ConfigError that names the file at fault. */
export function checkPems(files: TlsFiles, pems: Pems): void {
  const parse = <Value>(part: keyof TlsFiles, kind: string, work: (pem: string) => Value): Value | undefined => {
    const token = files[part];
    if (!token) return undefined;
    const prefix = `${quote(token.text)} holds no usable ${kind}: `;
    return blame(token, prefix, `name a PEM file with a ${kind}`, () => work(pems[part] as string));
  };
  const certificate = parse("certificate", "certificate", (pem) => new X509Certificate(pem));
  const key = parse("key", "private key", (pem) => createPrivateKey({ key: pem, passphrase: "" }));
  parse("authorities", "certificate", (pem) => new X509Certificate(pem));
  if (!files.certificate || !files.key || !certificate || !key) return;
  if (!certificate.checkPrivateKey(key)) {
    const problem = `the key in ${quote(files.key.text)} does not belong to the certificate`;
    throw new ConfigError(files.key, problem, "name the key that the certificate was made for");
  }
  blame(files.certificate, "the certificate cannot be used: ", "issue a new one", () =>
    createSecureContext({ cert: pems.certificate, key: pems.key, ...RULES }),
  );
}

function blame<Value>(token: Token, prefix: string, suggestion: string, work: () => Value): Value {
  try {
    return work();
  } catch (error) {
    throw new ConfigError(token, prefix + messageOf(error), suggestion);
  }
}
