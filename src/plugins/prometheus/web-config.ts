import { dirname, resolve } from "node:path";
import { createSecureContext, type TlsOptions } from "node:tls";
import { isDeepStrictEqual } from "node:util";
import * as v from "valibot";
import { readText } from "../../files/read.ts";
import { fileVersion } from "../../files/version.ts";
import { fieldError, manifestOf, validate } from "../../manifests/manifest.ts";
import { parseYaml, positionsIn } from "../../manifests/yaml.ts";
import { nodeHttp } from "../../net/http.ts";
import type { DataReader } from "../../server/followed.ts";
import { MIB } from "../../text/numbers.ts";
import { messageOf } from "../../text/printable.ts";

const { validateHeaderName, validateHeaderValue } = nodeHttp();

const POLL_MS = 2000;
const TLS_VERSIONS = { TLS10: "TLSv1", TLS11: "TLSv1.1", TLS12: "TLSv1.2", TLS13: "TLSv1.3" } as const;
const CLIENT_AUTH = {
  NoClientCert: { requestCert: false, rejectUnauthorized: false },
  RequestClientCert: { requestCert: true, rejectUnauthorized: false },
  RequireAndVerifyClientCert: { requestCert: true, rejectUnauthorized: true },
} as const;

const keyOf = <Table extends object>(table: Table) => v.picklist(Object.keys(table) as (keyof Table & string)[]);
const text = v.optional(v.string());

// Strict, because to pass over `basic_auth_users`, say, would publish what was meant to be locked.
const TlsServerConfig = v.strictObject({
  cert: text,
  cert_file: text,
  key: text,
  key_file: text,
  client_ca: text,
  client_ca_file: text,
  client_auth_type: v.optional(keyOf(CLIENT_AUTH), "NoClientCert"),
  min_version: v.optional(keyOf(TLS_VERSIONS), "TLS12"),
  max_version: v.optional(keyOf(TLS_VERSIONS), "TLS13"),
});

const WebConfigFile = v.strictObject({
  basic_auth_users: v.optional(v.never("is not supported; admit scrapers by client certificate instead")),
  tls_server_config: v.nullish(TlsServerConfig),
  // `http2` only permits HTTP/2. Scrapers fall back to HTTP/1.1 by themselves.
  http_server_config: v.nullish(
    v.strictObject({ http2: v.optional(v.boolean()), headers: v.nullish(v.record(v.string(), v.string())) }),
  ),
});

export interface WebConfig {
  readonly tls: TlsOptions | undefined;
  readonly headers: Readonly<Record<string, string>>;
}

/** The versions of the files that were read, by path. */
type Versions = ReadonlyMap<string, string | undefined>;

/** Follows the web configuration that Prometheus's exporters share (`--web.config.file`), and the files that it names. */
export function webConfigReader(file: string): DataReader<WebConfig, WebConfig, Versions> {
  return {
    key: file,
    intervalMs: POLL_MS,
    read(last, { isLoad }) {
      if (last && [...last.notes].every(([path, version]) => fileVersion(path) === version)) return last;
      const versions = new Map<string, string | undefined>();
      const config = readWebConfig(file, (path) => {
        versions.set(path, fileVersion(path));
        return readText(path, MIB);
      });
      // A file that is being written is empty for a moment, and must not unlock the port.
      if (!isLoad && Boolean(config.tls) !== Boolean(last?.data.tls))
        throw new Error(`${file} cannot change between HTTP and HTTPS while the port is open`);
      return { data: last && isDeepStrictEqual(config, last.data) ? last.data : config, notes: versions };
    },
    open: (config) => config,
  };
}

export function readWebConfig(file: string, read: (path: string) => string): WebConfig {
  const excerpt = { file, text: read(file), firstLine: 1 };
  const source = { ...manifestOf(parseYaml(excerpt) ?? {}, file), locate: positionsIn(excerpt) };
  const within = <Value>(section: string, work: () => Value): Value => {
    try {
      return work();
    } catch (error) {
      throw fieldError(source, [section], messageOf(error));
    }
  };
  const { tls_server_config: tls, http_server_config: http } = validate(source, WebConfigFile);
  return {
    tls: tls
      ? within("tls_server_config", () => tlsOptions(tls, (name) => read(resolve(dirname(file), name))))
      : undefined,
    headers: within("http_server_config", () => validHeaders(http?.headers ?? {})),
  };
}

function tlsOptions(config: v.InferOutput<typeof TlsServerConfig>, read: (name: string) => string): TlsOptions {
  const pem = (field: "cert" | "key" | "client_ca"): string | undefined => {
    const file = config[`${field}_file`];
    return file === undefined ? config[field] : read(file);
  };
  const [cert, key, ca] = [pem("cert"), pem("key"), pem("client_ca")];
  if (!cert || !key) throw new Error("it needs both a certificate and a key");
  if (ca && config.client_auth_type === "NoClientCert") throw new Error("a client CA needs a client_auth_type");
  const versions = { minVersion: TLS_VERSIONS[config.min_version], maxVersion: TLS_VERSIONS[config.max_version] };
  const options = { cert, key, ca, ...versions, ...CLIENT_AUTH[config.client_auth_type] };
  // Throws now, while the load can still fail, if the key does not fit the certificate.
  createSecureContext(options);
  return options;
}

function validHeaders(headers: Record<string, string>): Record<string, string> {
  for (const [name, value] of Object.entries(headers)) {
    validateHeaderName(name);
    validateHeaderValue(name, value);
  }
  return headers;
}
