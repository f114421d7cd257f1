import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

const A = { answer: ["a.test. 900 IN A 192.0.2.33"] };
const AAAA = { answer: ["a.test. 900 IN AAAA 2001:db8::1"] };
const NO_DATA = { authority: ["test. 30 IN SOA ns.test. admin.test. 1 1 1 1 1"] };

async function translate(options, replies) {
  const upstream = await startUpstream(({ type }) => replies[type]);
  const { ask, metric } = await serve(`dns64 {\n${options}\n}\nforward . ${upstream.address}`);
  return { ...(await ask("a.test AAAA")), count: metric("coredns_dns64_requests_translated_total") };
}

// The examples of RFC 6052 §2.4.
test.for([
  ["2001:db8::/32", "2001:db8:c000:221::"],
  ["2001:db8:100::/40", "2001:db8:1c0:2:21::"],
  ["2001:db8:122::/48", "2001:db8:122:c000:2:2100::"],
  ["2001:db8:122:300::/56", "2001:db8:122:3c0:0:221::"],
  ["2001:db8:122:344::/64", "2001:db8:122:344:c0:2:2100:0"],
  ["2001:db8:122:344::/96", "2001:db8:122:344::c000:221"],
])("the prefix %s gives %s", async ([prefix, address]) => {
  const reply = await translate(`allow_ipv4\nprefix ${prefix}`, { A, AAAA: NO_DATA });
  expect(reply).toMatchObject({ flags: "qr rd", answer: [`a.test. 30 IN AAAA ${address}`], count: 1 });
});

test.for([
  ["leaves IPv4 clients alone", "", { A, AAAA: NO_DATA }, { answer: [], count: undefined }],
  ["keeps real records", "allow_ipv4", { A, AAAA }, { ...AAAA, count: undefined }],
  [
    "replaces them with translate_all",
    "allow_ipv4\ntranslate_all",
    { A, AAAA },
    { answer: ["a.test. 600 IN AAAA 64:ff9b::c000:221"] },
  ],
  ["keeps an NXDOMAIN", "allow_ipv4", { A, AAAA: { rcode: "NXDOMAIN" } }, { rcode: "NXDOMAIN", answer: [] }],
  ["translates after an error", "allow_ipv4", { A, AAAA: { rcode: "SERVFAIL" } }, { rcode: "NOERROR", count: 1 }],
  ["tells of a failed A lookup", "allow_ipv4", { A: { rcode: "SERVFAIL" }, AAAA: NO_DATA }, { rcode: "SERVFAIL" }],
])("dns64 %s", async ([, options, replies, expected]) => {
  expect(await translate(options, replies)).toMatchObject(expected);
});

test.for(["10.0.0.0/32", "64:ff9b::/24", "64:ff9b::/95", "64:ff9b::/104"])(
  "the prefix %s is refused",
  async (prefix) => {
    await expect(serve(`dns64 ${prefix}`)).rejects.toThrow("cannot hold IPv4 addresses");
  },
);
