import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

const answer = ["a.test. 9 IN A 192.0.2.1"];
const servers = { authority: ["test. 9 IN NS ns.test."], additional: ["ns.test. 9 IN A 192.0.2.53"] };
const denial = { authority: ["test. 9 IN SOA ns.test. admin.test. 1 1 1 1 1"] };

test.for([
  ["strips an answer", { answer, ...servers }, { answer, authority: [], additional: [] }],
  ["keeps a referral", servers, servers],
  ["keeps a NODATA", denial, denial],
  ["keeps an NXDOMAIN", { rcode: "NXDOMAIN", answer, ...denial }, denial],
])("minimal %s", async ([, given, expected]) => {
  const upstream = await startUpstream(() => given);
  const { ask } = await serve(`minimal\nforward . ${upstream.address}`);
  expect(await ask("a.test")).toMatchObject(expected);
});
