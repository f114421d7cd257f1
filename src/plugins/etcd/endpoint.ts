import { joinHostPort } from "../../text/host-port.ts";

/** Where one member of an etcd cluster listens. */
export interface Endpoint {
  /** Its URL, without any user or password. */
  readonly label: string;
  readonly isEncrypted: boolean;
  /** What its certificate must be for. */
  readonly host: string;
  readonly address: { readonly host: string; readonly port: number } | { readonly path: string };
}

/** Takes what etcd's own client does. `hasTls` decides for a `HOST:PORT` without a scheme. */
export function parseEndpoint(text: string, hasTls: boolean): Endpoint | undefined {
  const [, unixScheme, path] = /^(unixs?):(?:\/\/)?(.+)$/.exec(text) ?? [];
  if (path) return { label: text, isEncrypted: unixScheme === "unixs", host: "localhost", address: { path } };

  const url = text.includes("://") ? text : `${hasTls ? "https" : "http"}://${text}`;
  if (!/^https?:/i.test(url) || !URL.canParse(url)) return undefined;
  const { protocol, hostname, port: digits } = new URL(url);
  const isEncrypted = protocol === "https:";
  const host = hostname.replace(/^\[(.*)\]$/, "$1");
  const port = Number(digits || (isEncrypted ? 443 : 80));
  return { label: `${protocol}//${joinHostPort(host, port)}`, isEncrypted, host, address: { host, port } };
}
