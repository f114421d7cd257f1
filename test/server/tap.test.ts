import { expect, onTestFinished, test } from "vitest";
import { encodeMessage } from "../../src/dns/encode.ts";
import { formatIp } from "../../src/dns/ip.ts";
import { tap } from "../../src/server/tap.ts";
import { PATIENT } from "../cluster/support.ts";
import { exchangeUdp, queryFor, readReply } from "../support/client.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

function record() {
  const seen = [];
  const stop = tap.subscribe(({ client, query, reply, takenMs, handling: { route, plugin, upstream } }) => {
    const told = `${client.transport} ${formatIp(client.address)} ${route.server} ${plugin} ${upstream}`.trim();
    seen.push({ told, query: Buffer.from(query), reply: reply && Buffer.from(reply), takenMs });
  });
  onTestFinished(stop);
  return seen;
}

test.for(["on", "checked", "off"])("the tap gets every exchange, in order, with the memo %s", async (memoMode) => {
  const upstream = await startUpstream();
  const corefile = `hosts {\n192.0.2.1 a.test\nfallthrough\n}\nforward . ${upstream.address}`;
  const { port, ask } = await serve(corefile, { memoMode });
  // A reply that was remembered before anybody read the tap is shown too.
  await ask("a.test. A");
  const seen = record();

  const malformed = Buffer.from("abcd01000001000000000000016100", "hex");
  const packets = ["a.test.", "a.test.", "b.test.", "a.test."].map((name) => encodeMessage(queryFor(`${name} A`)));
  const replies = [];
  for (const packet of [...packets, malformed]) replies.push(await exchangeUdp(port, packet, { from: "127.0.0.5" }));
  for (const _ of [1, 2]) await ask("a.test. A", { tcp: true });

  const [overUdp, overTcp] = [`udp 127.0.0.5 dns://:${port}`, `tcp 127.0.0.1 dns://:${port}`];
  expect(seen.map(({ told }) => told)).toEqual([
    ...[`${overUdp} hosts`, `${overUdp} hosts`, `${overUdp} forward ${upstream.address}`, `${overUdp} hosts`],
    ...[overUdp, `${overTcp} hosts`, `${overTcp} hosts`],
  ]);
  expect(seen.slice(0, 5).map(({ query }) => query)).toEqual([...packets, malformed]);
  expect(seen.slice(0, 5).map(({ reply }) => reply)).toEqual(replies);
  expect(readReply(replies[4]).rcode).toBe("FORMERR");
  expect(seen.filter(({ takenMs }) => !(takenMs >= 0))).toEqual([]);
});

test("the tap shows a dropped query, without a reply", async () => {
  const { ask } = await serve("acl {\ndrop\n}\nwhoami");
  const seen = record();
  await expect(ask("a.test. A", { timeoutMs: 100 })).rejects.toThrow("no reply");
  await expect.poll(() => seen, PATIENT).toMatchObject([{ told: expect.stringMatching(/ acl$/), reply: undefined }]);
});

test("a reader that comes while a query waits is not shown another's bytes for it", async () => {
  const held = [];
  const upstream = await startUpstream(() => new Promise((resolve) => held.push(resolve)));
  const { ask } = await serve(`hosts {\n192.0.2.1 a.test\nfallthrough\n}\nforward . ${upstream.address}`);
  const waiting = ask("slow.test. A");
  await expect.poll(() => held.length, PATIENT).toBe(1);
  const seen = record();
  await ask("a.test. A");
  held[0]({});
  await waiting;
  expect(seen.map(({ query, reply }) => [query, reply].map((bytes) => bytes.includes("\x01a\x04test")))).toEqual([
    [true, true],
  ]);
});
