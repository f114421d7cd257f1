// The framing alone, with a peer that the test plays. The end-to-end tests have the real API server and kubelet.
import { once } from "node:events";
import { Duplex } from "node:stream";
import { expect, test } from "vitest";
import { spdyForwarding } from "../../src/kube/port-forward/spdy.ts";
import { webSocketTunnel } from "../../src/kube/port-forward/websocket.ts";

const [ERRORS, DATA, FIN] = [1, 3, 1];

function connection() {
  return new Duplex({ read() {}, write: (_bytes, _encoding, done) => done() });
}

function dataFrame(stream, text, flags = 0) {
  return Buffer.from([0, 0, 0, stream, flags, 0, text.length >> 8, text.length, ...Buffer.from(text)]);
}

test("the node's report of a failure is heard, though it closes the data stream first", async () => {
  const peer = connection();
  const stream = spdyForwarding(peer, 8153);
  peer.push(Buffer.concat([dataFrame(DATA, "", FIN), dataFrame(ERRORS, "connection refused")]));
  await expect(stream.toArray()).rejects.toThrow("connection refused");
  expect(peer.destroyed).toBe(true);
});

test("frames are put together, wherever messages and packets cut them", async () => {
  const peer = connection();
  const stream = spdyForwarding(webSocketTunnel(peer), 8153);
  const text = "0123456789".repeat(30);
  const frames = Buffer.concat([dataFrame(DATA, text), dataFrame(ERRORS, "", FIN)]);
  const [first, rest] = [frames.subarray(0, 5), frames.subarray(5)];
  const ping = [0x89, 1, 42];
  const bytes = [0x02, first.length, ...first, ...ping, 0x80, 126, rest.length >> 8, rest.length, ...rest];
  for (const byte of bytes) peer.push(Buffer.of(byte));
  expect(Buffer.concat(await stream.toArray()).toString()).toBe(text);
});

test("a stream that is not read stops reading its connection", async () => {
  const peer = connection();
  const stream = spdyForwarding(peer, 8153);
  for (let count = 0; count < 100; count++) peer.push(dataFrame(DATA, "x".repeat(10_000)));
  await once(peer, "pause");
  expect(stream.readableLength).toBeLessThan(100_000);
  stream.destroy();
});
