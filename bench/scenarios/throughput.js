// Answers per CPU-second in a cluster of 1,000 Services, on the stock Corefile. Each workload gets fresh processes.
//   steady    the load that clusters have: pods at 2,000 queries a second, in pairs at random moments. One pair in
//             twenty is for a new outside name.
// The others saturate the server, over UDP with 128 queries always in flight.
//   pods      what Pods send: A and AAAA along the search list, popular names most often. Also without the addon.
//   churn     pods, while 20 endpoints a second become ready or cease to be
//   unique    cluster names that do not exist and do not repeat
//   forward   outside names that do not repeat; Knot is the upstream, on the load's core
//   tcp       pods on 64 lasting connections, with one query in flight on each
//   log       pods, with `log` writing to /dev/null
//   rewrite   pods, with a hosts block and three rewrite rules, of which each matches some of the names
//   dnstap    pods, with `dnstap … full` writing to a Unix socket. `tapped` is the messages that arrived for each answer.
//   isolate   pods, from a Pod of each of four tenants, which see a quarter of the Services each. CoreDNS has only
//             `pods verified`.
//   dnsperf   pods from dnsperf, as a check on our generator. It cannot saturate a fast server, whose batches
//             are then smaller and dearer.
// For scale, Knot serves the same names from static zones, so it neither forwards nor sees a change. Unbound forwards
// every name and caches it for 30 s. An echo in C shows what the kernel allows.
import { setTimeout as sleep } from "node:timers/promises";
import { startCollector } from "../lab/collector.js";
import { againstPeers, dnsperf, flood, pairs, race, stream } from "../lab/load.js";
import { duringRollout } from "../lab/rollout.js";
import { makeTenants, TENANT_LABEL } from "../lab/tenants.js";
import { round } from "../lab/time.js";
import { workload } from "../lab/workloads.js";
import { scratch } from "../lab/workspace.js";

const HOSTS_AND_REWRITES = String.raw`hosts {
        192.0.2.10 api-1.example.com
        192.0.2.11 registry.example.com
        fallthrough
    }
    rewrite name exact api-0.example.com svc-0.ns-0.svc.cluster.local
    rewrite name suffix 2.example.com 2.eu.example.com
    rewrite name regex ^api-(9[0-9])\.example\.com\.$ web-{1}.example.com`;

const PRODUCTS = ["Portolan", "CoreDNS"];
const DNSTAP_FLUSH_MS = 1200;
const NO_ADDON = "Portolan without the addon";

const ENTRANTS = {
  Portolan: (lab, settings) => lab.start("Portolan", settings),
  CoreDNS: (lab, settings) => lab.start("CoreDNS", settings),
  [NO_ADDON]: (lab, settings) => lab.start("Portolan", { ...settings, env: { PORTOLAN_NO_NATIVE: "1" } }),
  Knot: (lab) => lab.startKnot(),
  Unbound: (lab) => lab.startUnbound(),
  echo: (lab) => lab.startEcho(),
};

/** Each server has a collector of its own, so that a server that saves time by dropping messages shows. */
async function withCollectors(lab) {
  const collectors = {};
  const pathOf = (product) => scratch(`${product}.dnstap`);
  for (const product of PRODUCTS) collectors[product] = await startCollector(lab, pathOf(product));
  return {
    settingsOf: (product) => ({ extra: `dnstap ${pathOf(product)} full` }),
    async load(server, queries, seconds) {
      const collector = collectors[server.product];
      const before = collector.messages;
      const run = await flood(server, queries, seconds);
      await sleep(DNSTAP_FLUSH_MS);
      return { ...run, tapped: round((collector.messages - before) / run.answers, 2) };
    },
  };
}

async function withTenants(lab) {
  await makeTenants(lab.cluster);
  const isolating = `pods verified\n isolate ${TENANT_LABEL}\n isolate_trusted 127.0.0.1/32`;
  return { settingsOf: (product) => ({ podLines: product === "Portolan" ? isolating : "pods verified" }) };
}

/** `others` take part besides Portolan and CoreDNS. What `prepare` returns is added to the contest. */
function contests({ seconds, steadySeconds, steadyRate, changes }) {
  return {
    steady: { queries: "steady", others: ["Knot", "Unbound"], load: pairs(steadyRate), seconds: steadySeconds },
    pods: { others: [NO_ADDON, "Knot", "echo"] },
    churn: { others: ["Knot"], changes },
    unique: { queries: "unique", others: ["Knot", "echo"] },
    forward: { queries: "forward", others: ["Unbound"] },
    tcp: { others: ["Knot"], load: stream },
    log: { settingsOf: () => ({ extra: "log", discardsOutput: true }) },
    rewrite: { settingsOf: () => ({ extra: HOSTS_AND_REWRITES }) },
    dnstap: { prepare: withCollectors },
    isolate: { prepare: withTenants },
    dnsperf: { load: dnsperf, seconds: 2 * seconds, rounds: 1 },
  };
}

async function compare(lab, { queries = "pods", others = [], settingsOf, load = flood, changes, seconds, rounds }) {
  const servers = {};
  for (const label of [...PRODUCTS, ...others]) servers[label] = await ENTRANTS[label](lab, settingsOf?.(label));
  const file = workload(queries, lab.cluster);
  const run = () => race(servers, file, { seconds, rounds }, load);
  if (!changes) return againstPeers(await run());
  const { result, changesPerSecond } = await duringRollout(lab.cluster, changes, run);
  for (const product of PRODUCTS) result[product].changesPerSecond = changesPerSecond;
  return againstPeers(result);
}

export const throughput = {
  programs: ["coredns", "knotd", "unbound", "dnsperf"],
  steps: (options) =>
    Object.entries(contests(options)).map(([name, contest]) => ({
      subject: name,
      services: options.services,
      measure: async (lab, { seconds, rounds }, record) =>
        record(name, await compare(lab, { seconds, rounds, ...contest, ...(await contest.prepare?.(lab)) })),
    })),
};
