import { asJson } from "../../src/cli/compare-output.ts";
import { readInputs, withComparison } from "../../src/compare/index.ts";
import { parseSocketAddress } from "../../src/dns/ip.ts";
import { asManifests } from "../support/cluster.ts";
import { scratchFolder } from "../support/scratch.ts";

export const SOA = "cluster.local. 30 IN SOA ns.dns.cluster.local. hostmaster.cluster.local. 1 7200 1800 86400 30";

/** `compare` in this process. `old` and `now` have a `port`; `objects`, `conf` and `replay` become files. */
export async function compared(old, now, { objects = [], conf, replay, files, ...options } = {}) {
  const { write } = scratchFolder(files);
  const at = ({ port }) => ({ address: parseSocketAddress("127.0.0.1", port) });
  const given = {
    old: at(old),
    new: now && at(now),
    filename: options.kubeconfig ? undefined : [write("cluster.json", asManifests(objects))],
    conf: conf && write("Corefile", conf),
    replay: replay && [write("replay.log", replay)],
    namespace: "kube-system",
    rate: 5000,
    ...options,
  };
  const result = { warnings: [] };
  const inputs = await readInputs(given, (warning) => result.warnings.push(warning));
  await withComparison(inputs, async (comparison) => {
    await comparison.run();
    Object.assign(result, JSON.parse(JSON.stringify(asJson(comparison))), { passed: comparison.hasPassed });
  });
  const labels = Object.fromEntries(result.differences.map(({ name, type, known }) => [`${name} ${type}`, known]));
  return { ...result, labels };
}

export const askedOf = (server) => server.queries.map(({ name, type }) => `${name} ${type}`);

export function coreDnsConfigMap(data) {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "coredns", namespace: "kube-system" }, data };
}
