// Answers per CPU-second in a cluster of 1,000 Services, on the stock Corefile, with 128 queries always in flight.
//   pods      what Pods send: A and AAAA along the search list, popular names most often
//   unique    cluster names that do not exist and do not repeat
//   forward   outside names that do not repeat; Knot is the upstream, on the load's core
//   rewrite   pods, with a hosts block and three rewrite rules, of which each matches some of the names
//   dnsperf   pods from dnsperf, as a check on our generator. It cannot saturate a fast server, whose batches
//             are then smaller and dearer.
// For scale, Knot serves the same names from a static zone, and an echo in C shows what the kernel allows.
import { againstCoreDns, dnsperf, race } from "../lab/load.js";
import { workload } from "../lab/workloads.js";

const HOSTS_AND_REWRITES = String.raw`hosts {
        192.0.2.10 api-1.example.com
        192.0.2.11 registry.example.com
        fallthrough
    }
    rewrite name exact api-0.example.com svc-0.ns-0.svc.cluster.local
    rewrite name suffix 2.example.com 2.eu.example.com
    rewrite name regex ^api-(9[0-9])\.example\.com\.$ web-{1}.example.com`;

async function measure(lab, options, record) {
  const compare = async (name, servers) => againstCoreDns(await race(servers, workload(name, lab.cluster), options));
  const startBoth = async (settings) => ({
    Portolan: await lab.start("Portolan", settings),
    CoreDNS: await lab.start("CoreDNS", settings),
  });
  const both = await startBoth();
  const references = { Knot: await lab.startKnot(), echo: await lab.startEcho() };
  const plain = await lab.start("Portolan", { env: { PORTOLAN_NO_NATIVE: "1" } });

  record("pods", await compare("pods", { ...both, "Portolan without the addon": plain, ...references }));
  record("unique", await compare("unique", { ...both, ...references }));
  record("forward", await compare("forward", both));
  record("rewrite", await compare("pods", await startBoth({ extra: HOSTS_AND_REWRITES })));

  const check = (server) => dnsperf(server, workload("pods", lab.cluster), 2 * options.seconds);
  record("dnsperf", againstCoreDns({ Portolan: await check(both.Portolan), CoreDNS: await check(both.CoreDNS) }));
}

export const throughput = {
  programs: ["coredns", "knotd", "dnsperf"],
  steps: ({ services }) => [{ subject: "five workloads", services, measure }],
};
