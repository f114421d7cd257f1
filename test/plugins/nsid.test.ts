import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

const ASKING = { options: [{ code: 3, data: "" }] };

test.for([
  ["nsid", "dns-0"],
  ["nsid rack 7", "rack 7"],
])("%s names the server to a client that asks", async ([config, data]) => {
  const { ask } = await serve(`${config}\nwhoami`, { host: { hostname: "dns-0" } });
  expect((await ask("a.test", ASKING)).edns).toMatchObject({ dnssecOk: false, options: [{ code: 3, data }] });
  expect((await ask("a.test", { options: [] })).edns.options).toEqual([]);
});

test("nsid replaces an upstream's name, and keeps its other options", async () => {
  const other = { code: 65001, data: "kept" };
  const options = [{ code: 3, data: "upstream" }, other];
  const upstream = await startUpstream(({ message }) => ({ edns: { ...message.edns, options } }));
  const { ask } = await serve(`nsid ours\nforward . ${upstream.address}`);
  expect((await ask("a.test", ASKING)).edns.options).toEqual([other, { code: 3, data: "ours" }]);
});
