import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

test.for([
  { does: "caps at 1232 by default", config: "bufsize", offered: 4096, expected: 1232 },
  { does: "caps at the given size", config: "bufsize 512", offered: 1232, expected: 512 },
  { does: "never raises an offer", config: "bufsize 4096", offered: 1232, expected: 1232 },
  { does: "adds no OPT record", config: "bufsize", offered: undefined, expected: undefined },
  { does: "heeds only its first line", config: "bufsize 600\nbufsize 700", offered: 1232, expected: 600 },
])("bufsize $does", async ({ config, offered, expected }) => {
  const upstream = await startUpstream();
  const { ask } = await serve(`${config}\nforward . ${upstream.address}`);
  const reply = await ask("a.test", { udpSize: offered });
  expect([upstream.queries[0].message.edns?.udpSize, reply.edns?.udpSize]).toEqual([expected, expected]);
});

test("bufsize truncates over UDP, and not over TCP", async () => {
  const entries = Array.from({ length: 60 }, (_, host) => `192.0.2.${host} a.test`);
  const { ask } = await serve(`bufsize 600\nhosts none {\n${entries.join("\n")}\n}`);
  const datagram = await ask("a.test", { udpSize: 4096 });
  expect(datagram.flags).toContain("tc");
  expect(datagram.bytes).toBeLessThanOrEqual(600);
  expect((await ask("a.test", { udpSize: 4096, tcp: true })).answer).toHaveLength(60);
});

test.for(["511", "4097", "large"])("bufsize %s is refused", async (size) => {
  await expect(serve(`bufsize ${size}`)).rejects.toThrow("from 512 to 4096");
});
