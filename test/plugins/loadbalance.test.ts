import { expect, test } from "vitest";
import { Rcode } from "../../src/dns/codes.ts";
import { parseRecord } from "../../src/dns/record-text.ts";
import { serveScripted } from "../support/scripted.ts";

const [A1, A2, A3, AAAA] = ["A 10.0.1.1", "A 10.0.2.1", "A 10.0.3.1", "AAAA 2001:db8::1"];
const [MX1, MX2, TXT1, TXT2] = ["MX 1 a.", "MX 2 b.", 'TXT "1"', 'TXT "2"'];
const [CNAME1, CNAME2] = ["CNAME x.", "CNAME y."];

/** `orders` gives each order seen in `count` replies. With the default, one of six goes unseen once in 10¹⁵ runs. */
async function balancing(config, data, { section = "answer", rcode = Rcode.NOERROR, files = {} } = {}) {
  // Frozen, because a cache may hold the very same list.
  const records = Object.freeze(data.map((each) => parseRecord(`WWW.test. 5 IN ${each}`)));
  const handler = (query) => query.reply({ rcode, [section]: records });
  const server = await serveScripted(`${config}\nscripted`, { handler, files });
  async function sample(question = "www.test A", count = 200) {
    const orders = [];
    while (orders.length < count)
      orders.push((await server.ask(question))[section].map((each) => each.split(" IN ")[1]));
    return orders;
  }
  const orders = async (question) => [...new Set((await sample(question)).map(String))].sort();
  return { ...server, sample, orders };
}

const sorted = (...orders) => orders.map(String).sort();

test.for(["answer", "authority", "additional"])("gives every order of the addresses in %s", async (section) => {
  const { orders } = await balancing("loadbalance", [A1, A2, AAAA], { section });
  expect(await orders()).toEqual(
    sorted([A1, A2, AAAA], [A1, AAAA, A2], [A2, A1, AAAA], [A2, AAAA, A1], [AAAA, A1, A2], [AAAA, A2, A1]),
  );
});

test("keeps CNAMEs and other types in their order, and shuffles MX apart", async () => {
  const { orders } = await balancing("loadbalance round_robin", [MX1, A1, TXT1, CNAME1, MX2, TXT2, CNAME2]);
  const fixed = [CNAME1, CNAME2, TXT1, TXT2, A1];
  expect(await orders()).toEqual(sorted([...fixed, MX1, MX2], [...fixed, MX2, MX1]));
});

test("leaves an error alone", async () => {
  const { orders } = await balancing("loadbalance", [A1, A2], { rcode: Rcode.NXDOMAIN });
  expect(await orders()).toEqual(sorted([A1, A2]));
});

test("puts preferred subnets first, in the order given, and still shuffles the rest", async () => {
  const config = "loadbalance {\nprefer 2001:db8::/32\nprefer 10.0.3.0/24\n}";
  const { orders } = await balancing(config, [TXT1, A1, A2, A3, AAAA, CNAME1]);
  expect(await orders()).toEqual(sorted([CNAME1, AAAA, A3, A1, A2, TXT1], [CNAME1, AAAA, A3, A2, A1, TXT1]));
});

const WEIGHTED = "loadbalance weighted weights {\nreload 20ms\n}";

async function shareFirst({ sample }, record) {
  const orders = await sample("www.test A", 300);
  return orders.filter((order) => order.find((each) => each.startsWith("A")) === record).length / orders.length;
}

test.for([
  { as: "written plainly", weights: "other.test\n10.0.1.1 255\nwww.test\n10.0.2.1 8\n" },
  { as: "saved on Windows", weights: "\ufeff# weights\r\n\r\n  Www.Test.\r\n\t10.0.2.1\t8  # heavy\r\n" },
])("draws the first address by weights $as", async ({ weights }) => {
  const server = await balancing(WEIGHTED, [A1, A2, A3, CNAME1], { files: { weights } });
  // 0.8 is expected, and these bounds are six standard deviations away.
  expect(await shareFirst(server, A2)).toSatisfy((share) => share > 0.66 && share < 0.94);
  expect(await server.orders("www.test MX")).toEqual(sorted([A1, A2, A3, CNAME1]));
});

test("takes up a weight file that appears, and keeps it when it turns bad", async () => {
  const server = await balancing(WEIGHTED, [A1, A2]);
  expect(server.log[0]).toMatch(/^\[WARNING] plugin\/loadbalance: cannot read .*weights/);
  server.write("weights", "www.test\n10.0.2.1 255");
  await expect.poll(() => shareFirst(server, A2), { timeout: 20_000 }).toBeGreaterThan(0.9);
  server.write("weights", "www.test\n10.0.2.1 0");
  await expect.poll(() => server.log.at(-1)).toMatch(/^\[ERROR] plugin\/loadbalance: .*weights:2: /);
  expect(await shareFirst(server, A2)).toBeGreaterThan(0.9);
});

test.for([
  ["10.0.0.1 1", "weights:1: this weight belongs to no name"],
  ["a\n10.0.0.1", "weights:2: 10.0.0.1 has no weight"],
  ["a\n10.0.0.1 256", "weights:2: .* from 1 to 255"],
  ["a\n10.0.0 1", "weights:2: .* not an IP address"],
  ["a 10.0.0.1 1", "weights:1: the line has more than two words"],
])("refuses the weights %j", ([weights, message]) =>
  expect(balancing(WEIGHTED, [], { files: { weights } })).rejects.toThrow(new RegExp(message)),
);

test.for([
  ["loadbalance roundrobin", 'did you mean "round_robin"'],
  ["loadbalance round_robin x", "at most 1 argument"],
  ["loadbalance weighted", "takes 2 arguments"],
  ["loadbalance weighted absent {\nreload 0\n}", "no such file"],
  ["loadbalance {\nreload 1s\n}", 'no option "reload"'],
  ["loadbalance {\nprefer 10.0.0.1\n}", "not a CIDR"],
])("refuses %j", ([config, message]) => expect(balancing(config, [])).rejects.toThrow(message));
