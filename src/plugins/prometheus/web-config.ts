import { validateHeaderName, validateHeaderValue } from "node:http";
import { dirname, resolve } from "node:path";
import { createSecureContext, type TlsOptions } from "node:tls";
import * as v from "valibot";
import { ConfigError, readEach } from "../../corefile/config-error.ts";
import { parseYaml, positionsIn } from "../../kube/yaml.ts";
import { messageOf, quote } from "../../text/printable.ts";
import { MIB, readText } from "../../text/read-text.ts";
import { suggest } from "../../text/suggest.ts";

const TLS_VERSIONS = { TLS10: "TLSv1", TLS11: "TLSv1.1", TLS12: "TLSv1.2", TLS13: "TLSv1.3" } as const;
const CLIENT_AUTH = {
  NoClientCert: { requestCert: false },
  RequestClientCert: { requestCert: true, rejectUnauthorized: false },
  RequireAndVerifyClientCert: { requestCert: true, rejectUnauthorized: true },
} as const;

const keyOf = <Table extends object>(table: Table) => v.picklist(Object.keys(table) as (keyof Table & string)[]);
const text = v.optional(v.string());

/** A field that we lack is refused: to pass over `basic_auth_users`, say, would publish what was meant to be locked. */
function only<Entries extends v.ObjectEntries>(entries: Entries) {
  return v.strictObject(entries, ({ expected, input }) =>
    expected === "never" ? `is not supported; ${suggest(String(input), Object.keys(entries))}` : "must be a mapping",
  );
}

const TlsServerConfig = only({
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

const WebConfigFile = only({
  tls_server_config: v.nullish(TlsServerConfig),
  // `http2` only permits HTTP/2. Scrapers fall back to HTTP/1.1 by themselves.
  http_server_config: v.nullish(
    only({ http2: v.optional(v.boolean()), headers: v.nullish(v.record(v.string(), v.string())) }),
  ),
});

export interface WebConfig {
  readonly tls: TlsOptions | undefined;
  readonly headers: Readonly<Record<string, string>>;
}

/** Reads the web configuration that Prometheus's exporters share (`--web.config.file`). */
export function readWebConfig(file: string): WebConfig {
  const excerpt = { file, text: readText(file, MIB), firstLine: 1 };
  const refuse = (path: readonly string[], problem: string): never => {
    const at = { file, line: positionsIn(excerpt)(path).line };
    throw new ConfigError(at, `${quote(path.join("."))} ${problem}`, "correct it, or remove it");
  };
  const within = <Value>(section: string, read: () => Value): Value => {
    try {
      return read();
    } catch (error) {
      return refuse([section], `cannot be used: ${messageOf(error)}`);
    }
  };
  const parsed = v.safeParse(WebConfigFile, parseYaml(excerpt) ?? {});
  readEach(parsed.issues ?? [], (issue) => refuse(v.getDotPath(issue)?.split(".") ?? [], issue.message));
  const { tls_server_config: tls, http_server_config: http } = parsed.output as v.InferOutput<typeof WebConfigFile>;
  return {
    tls: tls ? within("tls_server_config", () => tlsOptions(tls, dirname(file))) : undefined,
    headers: within("http_server_config", () => validHeaders(http?.headers ?? {})),
  };
}

function tlsOptions(config: v.InferOutput<typeof TlsServerConfig>, directory: string): TlsOptions {
  const pem = (field: "cert" | "key" | "client_ca"): string | undefined => {
    const file = config[`${field}_file`];
    return file === undefined ? config[field] : readText(resolve(directory, file), MIB);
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
