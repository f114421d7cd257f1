// Short ways to write a spec, and to have it reviewed.
import { parseIp } from "../../src/dns/ip.ts";
import { reviewSpec } from "../../src/operator/spec/review.ts";
import { CA, OTHER_CA, overTls, server } from "./specs.ts";

export const BUNDLES = new Map([
  ["corp-ca", CA],
  ["other-ca", OTHER_CA],
  ["windows-ca", `\ufeff# Ours\r\n${CA}\n\n${OTHER_CA}\n`.replaceAll("\n", "\r\n")],
  ["not-pem", "hello"],
  ["cut-short", `${CA}\n${OTHER_CA.slice(0, 300)}`],
  ["huge", `${CA}\n`.repeat(2 ** 20 / CA.length + 1)],
]);

export function review(spec) {
  const configMap = (name) => BUNDLES.has(name) && { data: { "ca-bundle.crt": BUNDLES.get(name) } };
  return reviewSpec(spec, { ownAddresses: [parseIp("10.96.0.10")], configMap });
}

export async function corefileOf(spec) {
  const result = await review(spec);
  if (result instanceof Error) throw result;
  return result.files.Corefile;
}

export const zones = (...list) => ({ servers: [server({ zones: list })] });
export const upstreams = (...list) => ({ servers: [server({}, { upstreams: list })] });
export const resolvers = (...list) => ({ upstreamResolvers: { upstreams: list } });
export const network = (address, port) => ({ type: "Network", address, port });
export const tls = (fields) => ({ servers: [server({}, overTls(fields))] });
export const directives = (extraDirectives) => ({ extraDirectives });
export const blocks = (extraServerBlocks) => ({ extraServerBlocks });
export const rewrites = (...pairs) => ({ rewrites: pairs.map(([from, to]) => ({ from, to })) });
export const toleration = (fields) => ({ nodePlacement: { tolerations: [fields] } });
