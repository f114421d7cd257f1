import { expect, test } from "vitest";
import { Flag } from "../../src/dns/codes.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

test.for([
  ["response set ra", "qr aa rd ra"],
  ["RESPONSE CLEAR AA RD", "qr"],
  ["response set ra\nresponse clear ra aa\nresponse set aa", "qr aa rd"],
  ["query clear rd", "qr aa"],
  ["response set ra\n}\nheader {\nresponse clear aa", "qr aa rd ra"],
])("header %j gives %s", async ([lines, flags]) => {
  const { ask } = await serve(`header {\n${lines}\n}\nwhoami`);
  expect((await ask("a.test")).flags).toBe(flags);
});

test("an upstream sees the changed query", async () => {
  const upstream = await startUpstream();
  const { ask } = await serve(`header {\nquery set rd\n}\nforward . ${upstream.address}`);
  await ask("a.test", { flags: 0 });
  expect(upstream.queries[0].message.flags).toBe(Flag.RD);
});

test.for([
  ["", "header changes nothing"],
  ["set ra", "use one of: query, response"],
  ["response set", "takes at least 2 arguments"],
  ["response set tc", "use one of: aa, ra, rd"],
])("header %j is refused", async ([line, problem]) => {
  await expect(serve(`header {\n${line}\n}`)).rejects.toThrow(problem);
});
