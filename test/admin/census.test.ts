// The sampler and the census together, with more queries and minutes than real sockets would allow.
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { ThreadCensus } from "../../src/admin/census.ts";
import { addUp, censusJson } from "../../src/admin/census-report.ts";
import { uint8, uint32 } from "../../src/dns/bytes.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { parseIp } from "../../src/dns/ip.ts";
import { formatName, joinLabels, lowerName } from "../../src/dns/name.ts";
import { PERIOD_MS, sampler } from "../../src/server/sampler.ts";
import { queryFor } from "../support/client.ts";
import { sumBy } from "./support.ts";

let census = null;
let stop = null;
let nowMs = 0;
const { random } = Math;

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  // Not spies, which would keep millions of calls.
  let state = 20_261_231;
  Math.random = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  performance.now = () => nowMs;
  census = new ThreadCensus();
  census.startedAtMs = nowMs;
  stop = sampler.subscribe(census);
});

afterEach(() => {
  pass(PERIOD_MS);
  stop();
  vi.useRealTimers();
  Math.random = random;
  delete performance.now;
});

function pass(ms) {
  nowMs += ms;
  vi.advanceTimersByTime(ms);
}

const messageFor = (name) => encodeMessage(queryFor(`${name} A`));
const template = messageFor("0000000.example.com.shop.svc.cluster.local.");
const numbered = (number) => template.fill(`${number}`.padStart(7, "0"), 13, 20);
const count = (client, message, rcode = 0) => sampler.count(client, message, 0, message.length, rcode, "");
const inTen = (number) => uint32(0x0a000000 + number);
const errorOf = (counted, real) => Math.abs(counted / real - 1);

async function report(seconds, clients) {
  const reported = await addUp(census, seconds, clients && new Set(clients.map(parseIp)));
  return JSON.parse([...censusJson([reported], clients !== undefined)].join(""));
}

test.for([
  { total: 10_000, when: "evenly", isHeavy: (at) => at % 19 === 0 },
  { total: 300_000, when: "evenly", isHeavy: (at) => at % 19 === 0 },
  { total: 300_000, when: "last of all", isHeavy: (at, total) => at >= total * 0.948 },
  { total: 300_000, when: "first of all", isHeavy: (at, total) => at < total * 0.052 },
])(
  "among $total different names and clients, one with just over 5% that comes $when is within a tenth",
  async ({ total, isHeavy }) => {
    const [client, name] = [parseIp("2001:db8::1"), messageFor("heavy.test.")];
    let real = 0;
    for (let at = 0; at < total; at++) {
      // The heavy client asks a new name each time, and the heavy name comes from a new client.
      if (isHeavy(at, total)) {
        count(client, numbered(at));
        count(inTen(at), name, 3);
        real++;
      } else count(inTen(at), numbered(at));
    }
    const { outcomes, clients, names } = await report(60);
    expect(errorOf(sumBy(clients, "client")["2001:db8::1"], real)).toBeLessThan(0.1);
    expect(errorOf(sumBy(names, "name")["heavy.test."], real)).toBeLessThan(0.1);
    expect(errorOf(sumBy(outcomes, "rcode").NXDOMAIN, real)).toBeLessThan(0.1);
    expect(errorOf(sumBy(outcomes, "upstream")[""], total + real)).toBeLessThan(0.001);
  },
);

test("only letters lose their case, whatever the bytes and the length of a name", async () => {
  const names = Array.from({ length: 256 }, (_, byte) => joinLabels([uint8(byte).repeat(1 + (byte % 5))]));
  const expected = {};
  for (const name of names) {
    count(inTen(1), messageFor(formatName(name)));
    const text = formatName(lowerName(name));
    expected[text] = (expected[text] ?? 0) + 1;
  }
  expect(sumBy((await report(60)).names, "name")).toEqual(expected);
});

test("a workload of very many Pods is counted as well as one Pod would be", async () => {
  const message = messageFor("a.test.");
  for (let period = 0; period < 12; period++) {
    for (let at = 0; at < 20_000; at++) count(inTen(at % 16 === 0 ? 2 ** 16 + at : at), message);
    pass(PERIOD_MS);
  }
  const ofWorkload = (await report(300)).clients.filter(({ client }) => client.startsWith("10.1."));
  expect(errorOf(sumBy(ofWorkload, "rcode").NOERROR, 12 * 1250)).toBeLessThan(0.1);
});

test("a quiet client's names outlast another's flood", async () => {
  for (let at = 0; at < 12; at++) count(inTen(2), messageFor(`n${at % 3}.test.`));
  for (let at = 0; at < 100_000; at++) count(inTen(1), numbered(at));
  pass(PERIOD_MS);
  count(inTen(1), numbered(0));
  const { names } = await report(60, ["10.0.0.2"]);
  expect(sumBy(names, "name")).toEqual({ "n0.test.": 4, "n1.test.": 4, "n2.test.": 4 });
});

test.for([2000, 60_000])("a busy client's names stand out among those of %i quiet ones", async (quiet) => {
  const names = [1, 2, 3, 4].map((number) => messageFor(`n${number}.test.`));
  for (let at = 0; at < 100_000; at++) {
    if (at % 5 === 0) count(parseIp("192.0.2.1"), names[at % 4]);
    else count(inTen(at % quiet), numbered(at));
  }
  const counted = Object.values(sumBy((await report(60, ["192.0.2.1"])).names, "name"));
  expect(counted.map((queries) => errorOf(queries, 5000) < 0.1)).toEqual([true, true, true, true]);
});

test("after a flood, the next period counts every query again", async () => {
  for (let at = 0; at < 200_000; at++) count(inTen(1), template);
  pass(PERIOD_MS + 1000);
  for (let at = 0; at < 7; at++) count(inTen(2), template);
  expect(sumBy((await report(1)).clients, "client")).toEqual({ "10.0.0.2": 7 });
});

test("it covers 15 minutes in a few MiB, and says how far back a report goes", async () => {
  for (let period = 0; period < 125; period++) {
    for (let at = 0; at < 2000; at++) count(inTen(period * 2000 + at), numbered(period * 2000 + at));
    pass(PERIOD_MS);
  }
  const packed = census.spansSince(-Infinity).flatMap(({ counts }) => Object.values(counts));
  expect(packed.reduce((sum, { byteLength }) => sum + byteLength, 0)).toBeLessThan(4 * 2 ** 20);
  for (const asked of [10, 60, 300, 900]) {
    const { seconds, outcomes } = await report(asked);
    expect(seconds).toBeGreaterThanOrEqual(asked);
    expect(seconds).toBeLessThanOrEqual((asked * 4) / 3);
    expect(sumBy(outcomes, "rcode")).toEqual({ NOERROR: 200 * seconds });
  }
  pass(900_000);
  expect(await report(900)).toMatchObject({ seconds: 900, outcomes: [] });
});
