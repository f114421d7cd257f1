// Two floods, open loop from 16 client addresses, each on a fresh process.
//   twice the load   for 10 s, distinct cluster names at twice the rate that the server has just answered them
//   long names       a million distinct names of 250 bytes, at 100,000 a second or half of what the server can
//                    answer, to an upstream that takes a second for each
// The kernel drops what the server cannot take in. sentPerAnswer, from the server's metrics, is the true overload.
// Memory and series are read halfway and at the end, to show that they level off. /health is asked every 100 ms.
// Service is normal once a cluster name and a new outside name are both right within 100 ms.
import { ask, httpGet, readMetrics } from "../../lab/client.js";
import { flood, storm } from "../../lab/load.js";
import { addressesOf, serviceName } from "../../lab/objects.js";
import { probeDuring, round, secondsUntil, sleepSeconds } from "../../lab/time.js";
import { answeringUpstream, outsideAddress } from "../../lab/upstreams.js";
import { workload } from "../../lab/workloads.js";

const CLUSTER_SUFFIX = "ns-1.svc.cluster.local";
const LONG_SUFFIX = `${["a".repeat(63), "b".repeat(63), "c".repeat(63), "d".repeat(30)].join(".")}.slow.example.com`;
const RESPONSES = "coredns_dns_responses_total";

async function isNormal(server) {
  const outside = `${crypto.randomUUID()}.example.com`;
  const [inner, outer] = await Promise.all([ask(server, serviceName(0), 100), ask(server, outside, 100)]);
  return inner.answer === addressesOf(0)[0] && outer.answer === outsideAddress(outside);
}

/** Answers a second. A server that is never short of queries can do more than in a closed loop, so both are tried. */
async function capacityOf(lab, server, seconds) {
  const queries = workload("unique", lab.cluster);
  await flood(server, queries, seconds / 2);
  const { perSecond } = await flood(server, queries, seconds / 2);
  const answered = async () => (await readMetrics(server)).sum(RESPONSES);
  const before = await answered();
  const run = await storm(server, CLUSTER_SUFFIX, 4 * perSecond, round(2 * perSecond * seconds));
  return Math.max(perSecond, ((await answered()) - before) / run.seconds);
}

async function endure(lab, { seconds }, planFor) {
  const forward = await answeringUpstream(lab, (name) => (name.endsWith(LONG_SUFFIX) ? 1000 : 0));
  const server = await lab.start("Portolan", { forward });
  const { suffix, rate, count } = planFor(await capacityOf(lab, server, seconds));
  await secondsUntil("service is normal", () => isNormal(server));
  const before = await readMetrics(server);

  const readHalfway = async () => {
    await sleepSeconds(count / rate / 2);
    return { peakMiB: server.peakMiB(), series: (await readMetrics(server)).series };
  };
  const [[run, halfway], healthTimes] = await probeDuring(
    Promise.all([storm(server, suffix, rate, count), readHalfway()]),
    () => httpGet(server.healthPort, "/health"),
    100,
  );
  const normalSeconds = await secondsUntil("service is normal", () => isNormal(server));
  const after = await readMetrics(server);
  const answered = after.sum(RESPONSES) - before.sum(RESPONSES);
  const peakMiB = server.peakMiB();
  await server.stop();
  return {
    sentPerSecond: round(run.sent / run.seconds),
    sent: run.sent,
    sentPerAnswer: round(run.sent / answered, 2),
    halfwayMiB: halfway.peakMiB,
    peakMiB,
    seriesBefore: before.series,
    seriesHalfway: halfway.series,
    seriesAfter: after.series,
    slowestHealthMs: Math.max(...healthTimes),
    normalSeconds,
  };
}

export async function measureOverload(lab, options, record) {
  record("overload", {
    "twice the load": await endure(lab, options, (capacity) => ({
      suffix: CLUSTER_SUFFIX,
      rate: 2 * capacity,
      count: round(2 * capacity * options.faultSeconds),
    })),
    "long names": await endure(lab, options, (capacity) => ({
      suffix: LONG_SUFFIX,
      rate: Math.min(100_000, capacity / 2),
      count: options.names,
    })),
  });
}
