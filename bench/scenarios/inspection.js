// What the admin port's counting costs, and what a tail costs. A difference of a few percent drowns in the noise of
// long rounds, so the servers take many short ones in turn. `share` is the median, over the rounds, of a server's
// answers per CPU-second divided by those of the server whose port is off. A second such server shows the noise.
import { flood, pairs, stream } from "../lab/load.js";
import { median, round, secondsUntil } from "../lab/time.js";
import { workload } from "../lab/workloads.js";
import { nextPort } from "../lab/workspace.js";

const ROUNDS = 60;

async function withAdmin(lab) {
  const admin = `127.0.0.1:${nextPort()}`;
  return Object.assign(await lab.start("Portolan", { args: ["-admin", admin] }), { admin });
}

async function withTail(lab, ...filter) {
  const server = await withAdmin(lab);
  const reader = lab.run("tail", "--admin", server.admin, ...filter);
  await secondsUntil("the tail listens", () => reader.log() !== "");
  return Object.assign(server, { reader });
}

const ENTRANTS = {
  off: (lab) => lab.start("Portolan"),
  "off again": (lab) => lab.start("Portolan"),
  on: withAdmin,
};

const TAILS = {
  "a tail that matches nothing": (lab) => withTail(lab, "--name", "nothing.test"),
  async "a tail whose reader has stopped"(lab) {
    const server = await withTail(lab);
    server.reader.signal("SIGSTOP");
    return server;
  },
};

async function compare(lab, { queries, load = flood, seconds, others }) {
  const file = workload(queries, lab.cluster);
  const entrants = [];
  for (const [label, start] of Object.entries({ ...ENTRANTS, ...others })) {
    entrants.push({ label, server: await start(lab), rates: [] });
  }
  for (const { server } of entrants) await load(server, file, 10 * seconds);
  for (let turn = 0; turn < ROUNDS; turn++) {
    for (const { server, rates } of turn % 2 ? entrants.toReversed() : entrants) {
      rates.push((await load(server, file, seconds)).perCpuSecond);
    }
  }
  const rowOf = ({ server, rates }) => ({
    perCpuSecond: median(rates),
    share: round(median(rates.map((rate, turn) => rate / entrants[0].rates[turn])), 3),
    peakMiB: server.peakMiB(),
  });
  return Object.fromEntries(entrants.map((entrant) => [entrant.label, rowOf(entrant)]));
}

export const inspection = {
  programs: ["knotd"],
  steps: ({ services, seconds, steadySeconds, steadyRate }) =>
    [
      { queries: "steady", load: pairs(steadyRate), seconds: steadySeconds / 10 },
      { queries: "pods", seconds: seconds / 10, others: TAILS },
      { queries: "unique", seconds: seconds / 10 },
      { queries: "forward", seconds: seconds / 10 },
      { name: "tcp", queries: "pods", load: stream, seconds: seconds / 10 },
    ].map(({ queries, name = queries, ...contest }) => ({
      subject: name,
      services,
      measure: async (lab, _, record) => record(name, await compare(lab, { queries, ...contest })),
    })),
};
