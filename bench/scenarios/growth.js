// What ten times the data costs. Each row is a fresh process that is flooded with a single question.
//   services    1,000 against 10,000 Services; the question is one Service's address
//   endpoints   an empty cluster with one headless Service of 500 against 5,000 endpoints, in slices of 100; the
//               question is one endpoint's address. wholeServiceMicros is for the Service's own name, asked one
//               query at a time over UDP, so that the answer is truncated to 512 bytes.
// CoreDNS answers the repeats from its cache; Portolan from its memo, while the cluster is unchanged. peakMiB is read before the flood.
import { ask, isAddress } from "../lab/client.js";
import { flood, race } from "../lab/load.js";
import { address, domainOf, range, service, serviceName, slice } from "../lab/objects.js";
import { round, stopwatch } from "../lab/time.js";
import { oneQuestion } from "../lab/workloads.js";

const PRODUCTS = ["Portolan", "CoreDNS"];
const FACTORS = [1, 10];
const SLICE_SIZE = 100;
const HEADLESS = { name: "wide", namespace: "ns-0" };

async function microsPerLookup(server, name, { seconds, rounds }) {
  await flood(server, oneQuestion(name), seconds / 2); // Short rounds need more warming up.
  const { only } = await race({ only: server }, oneQuestion(name), { seconds: seconds / 2, rounds });
  if (only.failed > 0 || only.nxdomainShare > 0) throw new Error(`${server.name} did not always resolve ${name}`);
  return round(1e6 / only.perCpuSecond, 2);
}

/** One at a time, because a flood of lookups this dear would only time out. */
async function microsPerLoneLookup(server, name, { seconds }) {
  const [elapsed, cpuBefore] = [stopwatch(), server.cpuSeconds()];
  let lookups = 0;
  for (; elapsed() < seconds; lookups++) {
    if (!isAddress((await ask(server, name)).answer)) throw new Error(`${server.name} did not resolve ${name}`);
  }
  return round((1e6 * (server.cpuSeconds() - cpuBefore)) / lookups);
}

const footprintOf = (server) => ({ readySeconds: server.readySeconds, peakMiB: server.peakMiB() });

async function measureServices(lab, options, record) {
  const rows = {};
  for (const product of PRODUCTS) {
    const server = await lab.start(product);
    rows[`${product}, ${lab.cluster.services}`] = {
      ...footprintOf(server),
      lookupMicros: await microsPerLookup(server, serviceName(0), options),
    };
    await server.stop();
  }
  record("services", rows);
}

async function measureEndpoints(lab, options, record) {
  const rows = {};
  for (const count of FACTORS.map((factor) => factor * options.endpoints)) {
    const ips = range(count, (i) => address(192, i + 1));
    const slices = range(Math.ceil(count / SLICE_SIZE), (i) =>
      slice(HEADLESS, ips.slice(i * SLICE_SIZE, (i + 1) * SLICE_SIZE), i),
    );
    const objects = [service(HEADLESS, "None"), ...slices];
    const endpointName = `${ips.at(-1).replaceAll(".", "-")}.${domainOf(HEADLESS)}`;
    await lab.cluster.createAll(objects);
    try {
      for (const product of PRODUCTS) {
        const server = await lab.start(product, { probe: endpointName });
        rows[`${product}, ${count}`] = {
          ...footprintOf(server),
          lookupMicros: await microsPerLookup(server, endpointName, options),
          wholeServiceMicros: await microsPerLoneLookup(server, domainOf(HEADLESS), options),
        };
        await server.stop();
      }
    } finally {
      for (const object of objects) await lab.cluster.delete(object);
    }
  }
  record("endpoints", rows);
}

export const growth = {
  programs: ["coredns", "knotd"],
  steps: ({ services }) => [
    { subject: "one wide headless Service", services: 0, measure: measureEndpoints },
    ...FACTORS.map((factor) => ({ subject: "one lookup", services: factor * services, measure: measureServices })),
  ],
};
