import { createSocket } from "node:dgram";
import { expect, onTestFinished, test } from "vitest";
import { encodeMessage } from "../../src/dns/encode.ts";
import { NODE_DATAGRAMS } from "../../src/net/node-datagrams.ts";
import { udp } from "../../src/net/udp.ts";
import { PATIENT } from "../cluster/support.ts";
import { queryFor } from "../support/client.ts";
import { startPortolan } from "../support/process.ts";
import { freePort } from "../support/scratch.ts";

/** Large ones, so that a few fill a socket's buffer. */
const QUERY = Buffer.concat([encodeMessage(queryFor("a.test A")), Buffer.alloc(30_000)]);
const SENDERS = 20;
const SENT = 400;

function client() {
  const socket = createSocket("udp4");
  onTestFinished(() => socket.close());
  return socket;
}

/** Floods a server that is paused. Returns the count of its replies, which come later. */
async function overflow({ child }, port) {
  const replies = { count: 0 };
  // From many ports, so that every thread's socket gets its share.
  const sockets = Array.from({ length: SENDERS }, () => client().on("message", () => replies.count++));
  child.kill("SIGSTOP");
  for (let n = 0; n < SENT; n++) await new Promise((sent) => sockets[n % SENDERS].send(QUERY, port, "127.0.0.1", sent));
  child.kill("SIGCONT");
  return replies;
}

test.runIf(process.platform === "linux").for([
  { how: "with the addon", more: "", noNative: "" },
  { how: "in two threads", more: "multisocket 2", noNative: "" },
  { how: "without the addon", more: "", noNative: "1" },
])("every query is answered or counted as dropped $how, even if its socket has closed since", async (row) => {
  const block = (key) => `${key} {\nprometheus 127.0.0.1:{$METRICS_PORT}\n${row.more}\nwhoami\n}\n`;
  const env = { PORTOLAN_NO_NATIVE: row.noNative };
  const server = await startPortolan(block(".") + block(".:{$OTHER_PORT}"), { env });
  const dropped = () => server.metric("portolan_dropped_total", { reason: "udp_receive" });
  expect(await dropped()).toBe(0);

  const first = await overflow(server, server.port);
  await expect.poll(async () => first.count + (await dropped()), PATIENT).toBe(SENT);
  expect(first.count).toBeLessThan(SENT);

  const second = await overflow(server, server.ports.OTHER_PORT);
  expect(await server.reload(block("."))).toBe(true);
  await expect.poll(async () => first.count + second.count + (await dropped()), PATIENT).toBe(2 * SENT);
  expect(second.count).toBeLessThan(SENT);
});

test.for([
  { how: "this thread's UDP", datagrams: udp },
  { how: "node:dgram", datagrams: () => NODE_DATAGRAMS },
])("a reply that the kernel refuses to send through $how is reported once", async ({ datagrams }) => {
  const [port, lost] = [await freePort(), { queries: 0, replies: 0 }];
  const listener = await datagrams().listen("127.0.0.1", port, {
    onQuery({ client }) {
      // More than IPv4 can carry.
      listener.reserve(65_535);
      listener.send(65_535, client);
    },
    onLost: (what, count) => (lost[what] += count),
  });
  onTestFinished(() => listener.close());
  client().send("a query", port, "127.0.0.1");
  await expect.poll(() => listener.reportLosses() ?? lost.replies, PATIENT).toBe(1);
  listener.close();
  expect(lost).toEqual({ queries: 0, replies: 1 });
});
