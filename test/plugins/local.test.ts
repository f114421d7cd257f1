import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";

const soa = (owner) => ({
  answer: [],
  authority: [`${owner} 604800 IN SOA localhost. root.localhost. 1 0 0 0 604800`],
});

test.for([
  ["LocalHost A", { flags: "qr rd", answer: ["LocalHost. 604800 IN A 127.0.0.1"] }],
  ["a.b.localhost AAAA", { answer: ["a.b.localhost. 604800 IN AAAA ::1"] }],
  ["a.localhost NS", { rcode: "NOERROR", ...soa("a.localhost.") }],
  ["localhost.test A", { answer: ["localhost.test. 604800 IN A 127.0.0.1"] }],
  ["0.in-addr.arpa NS", { answer: ["0.in-addr.arpa. 604800 IN NS localhost."] }],
  ["255.in-addr.arpa A", { rcode: "NOERROR", ...soa("255.in-addr.arpa.") }],
  ["1.0.0.127.in-addr.arpa TXT", { rcode: "NOERROR", ...soa("127.in-addr.arpa.") }],
  ["9.0.0.0.in-addr.arpa PTR", { rcode: "NXDOMAIN", ...soa("0.in-addr.arpa.") }],
  ["localhosts.test A", { rcode: "SERVFAIL" }],
  ["1.0.0.10.in-addr.arpa PTR", { rcode: "SERVFAIL" }],
])("local answers %s", async ([question, expected]) => {
  const { ask } = await serve("local");
  expect(await ask(question)).toMatchObject(expected);
});

test("localhost_prefix off passes such names on, and those below localhost are counted", async () => {
  const { ask, metric } = await serve("local {\nlocalhost_prefix off\n}");
  const replies = await Promise.all(["localhost.test", "a.localhost", "localhost"].map((name) => ask(name)));
  expect(replies.map(({ rcode }) => rcode)).toEqual(["SERVFAIL", "NOERROR", "NOERROR"]);
  expect(metric("coredns_local_localhost_requests_total")).toBe(1);
});
