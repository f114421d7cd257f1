import { once } from "node:events";
import { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { pausingAfterResets, ResetCutter } from "../../src/server/listeners/http2-resets.ts";

const PREFACE = Buffer.from("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
const frame = (type, length) =>
  Buffer.concat([Buffer.of(length >> 16, length >> 8, length, type, 0, 0, 0, 0, 1), Buffer.alloc(length, 3)]);
const RESET = frame(3, 4);
const fakeSocket = () => new Duplex({ read() {}, write: (_chunk, _encoding, done) => done() });

test("cuts after every reset and nowhere else, however the bytes arrive", () => {
  const other = fc.tuple(fc.constantFrom(0, 1, 4), fc.nat(300)).map(([type, length]) => frame(type, length));
  const sizes = fc.array(fc.integer({ min: 1, max: 400 }), { minLength: 1 });
  fc.assert(
    fc.property(fc.array(fc.oneof(fc.constant(RESET), other)), sizes, (frames, sizes) => {
      const sent = Buffer.concat([PREFACE, ...frames]);
      const cutter = new ResetCutter();
      const pieces = [];
      for (let at = 0, n = 0; at < sent.length; at += sizes[n++ % sizes.length]) {
        pieces.push(...cutter.cut(sent.subarray(at, at + sizes[n % sizes.length])));
      }
      const endOf = (parts, last) => Buffer.concat(parts.slice(0, last + 1)).length;
      const bytes = pieces.map((piece) => piece.bytes);
      expect(Buffer.concat(bytes)).toEqual(sent);
      expect(pieces.flatMap(({ endsInReset }, n) => (endsInReset ? endOf(bytes, n) : []))).toEqual(
        frames.flatMap((each, n) => (each === RESET ? PREFACE.length + endOf(frames, n) : [])),
      );
    }),
  );
});

test("what follows a reset is handed over in a later turn, and the end comes last", async () => {
  const socket = fakeSocket();
  const standIn = pausingAfterResets(socket);
  const seen = [];
  standIn.on("data", ({ length }) => {
    seen.push(length);
    setImmediate(() => seen.push("turn"));
  });
  socket.push(Buffer.concat([PREFACE, RESET, RESET]));
  socket.push(frame(1, 1));
  socket.push(null);
  await once(standIn, "end");
  expect(seen.slice(0, 5)).toEqual([37, "turn", 13, "turn", 10]);
});

test("a session that does not read holds the client back, and loses nothing", async () => {
  const socket = fakeSocket();
  const standIn = pausingAfterResets(socket);
  const chunks = [PREFACE, frame(0, 1000), frame(0, 2000), null];
  for (const chunk of chunks) socket.push(chunk);
  await nextTurn();
  expect(socket.readableLength).toBe(3018);
  expect(await buffer(standIn)).toHaveLength(3042);
});
