// The time to the answer when upstreams fail. Each case has a fresh process with `policy sequential`, so that the
// first upstream really is tried first, and each question is new, so that no cache helps.
//   dead first     nothing listens on its port
//   silent first   the first question; then one every 250 ms, and the slowest of ten from 10 s on
//   all silent     SERVFAIL for a question and for its repeat; the latency of a cluster name at 1,000 queries a
//                  second before, and while 100 more questions wait
import { timeAnswer } from "../../lab/client.js";
import { pace } from "../../lab/load.js";
import { range, serviceName } from "../../lab/objects.js";
import { sleepSeconds } from "../../lab/time.js";
import { answeringUpstream, deadUpstream, outsideAddress, silentUpstream } from "../../lab/upstreams.js";
import { oneQuestion } from "../../lab/workloads.js";

const CLUSTER_RATE = 1000;

const startWith = (lab, ...upstreams) =>
  lab.start("Portolan", { forward: `${upstreams.join(" ")} {\n        policy sequential\n    }` });

function timeNewName(server, n) {
  const name = `new-${n}.example.com`;
  return timeAnswer(server, name, outsideAddress(name));
}

async function deadFirst(lab) {
  const server = await startWith(lab, deadUpstream(), await answeringUpstream(lab));
  return { "first dead": { ms: await timeNewName(server, 0) } };
}

async function silentFirst(lab) {
  const server = await startWith(lab, await silentUpstream(lab), await answeringUpstream(lab));
  const times = await Promise.all(range(50, (n) => sleepSeconds(n / 4).then(() => timeNewName(server, n))));
  return {
    "first silent, at once": { ms: times[0] },
    "first silent, after 10 s": { ms: Math.max(...times.slice(40)) },
  };
}

async function allSilent(lab, record) {
  const server = await startWith(lab, await silentUpstream(lab), await silentUpstream(lab));
  const timeFailure = (n) => timeAnswer(server, `new-${n}.example.com`, "SERVFAIL");
  const clusterLatency = (during) => pace(server, oneQuestion(serviceName(0)), CLUSTER_RATE, during);
  const first = await timeFailure(0);
  const repeat = await timeFailure(0);
  await clusterLatency(() => sleepSeconds(1)); // To warm up.
  record("clusterNamesWithSilentUpstreams", {
    "nothing waits": await clusterLatency(() => sleepSeconds(2)),
    "100 questions wait": await clusterLatency(async () => {
      await Promise.all(range(100, (n) => timeFailure(n + 1)));
    }),
  });
  return { "all silent, first": { ms: first }, "all silent, repeat": { ms: repeat } };
}

export async function measureUpstreams(lab, _options, record) {
  record("upstreams", { ...(await deadFirst(lab)), ...(await silentFirst(lab)), ...(await allSilent(lab, record)) });
}
