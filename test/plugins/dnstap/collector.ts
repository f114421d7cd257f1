// A collector that shares no code with the plugin.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { PbfReader } from "pbf";
import { expect, onTestFinished } from "vitest";

export const CONTENT_TYPE = "protobuf:dnstap.Dnstap";
const TYPES = { 5: "CQ", 6: "CR", 7: "FQ", 8: "FR" };
const CONTROLS = { 2: "START", 3: "STOP", 4: "READY" };

export function words(...values) {
  const bytes = Buffer.alloc(4 * values.length);
  for (const [at, value] of values.entries()) bytes.writeUInt32BE(value, 4 * at);
  return bytes;
}

export function control(type, ...contentTypes) {
  const body = Buffer.concat([
    words(type),
    ...contentTypes.flatMap((text) => [words(1, text.length), Buffer.from(text)]),
  ]);
  return Buffer.concat([words(0, body.length), body]);
}

const bytes = (pbf) => Buffer.from(pbf.readBytes());
const text = (pbf) => pbf.readString();
const number = (pbf) => pbf.readVarint();
const fixed = (pbf) => pbf.readFixed32();
const address = (pbf) => pbf.readBytes().join(".");
const fieldsOf = (schema) => (field, into, pbf) => {
  into[schema[field][0]] = schema[field][1](pbf);
};
const readMessage = fieldsOf({
  1: ["type", (pbf) => TYPES[pbf.readVarint()]],
  2: ["family", number],
  3: ["protocol", (pbf) => [undefined, "udp", "tcp"][pbf.readVarint()]],
  4: ["queryAddress", address],
  5: ["responseAddress", address],
  6: ["queryPort", number],
  7: ["responsePort", number],
  8: ["querySeconds", number],
  9: ["queryNanoseconds", fixed],
  10: ["query", bytes],
  12: ["responseSeconds", number],
  13: ["responseNanoseconds", fixed],
  14: ["response", bytes],
});
const readPayload = fieldsOf({
  1: ["identity", text],
  2: ["version", text],
  3: ["extra", text],
  14: ["message", (pbf) => pbf.readMessage(readMessage, {})],
  15: ["payloadType", number],
});

export function decode(frame) {
  const { message, ...rest } = new PbfReader(frame).readFields(readPayload, {});
  return { ...rest, ...message };
}

export class Collector {
  messages = [];
  controls = [];
  sockets = [];

  /** `accept` is what it answers READY with. */
  constructor({ accept = control(1, CONTENT_TYPE) } = {}) {
    this.accept = accept;
    onTestFinished(() => this.hangUp());
  }

  /** `where` is a port of 127.0.0.1, or a path. */
  async listen(where = 0, tls = undefined) {
    const read = (socket) => this.read(socket);
    const server = tls ? createTlsServer(tls, read) : createServer(read);
    onTestFinished(() => void server.close());
    await once(server.listen(placeOf(where)), "listening");
    this.endpoint = typeof where === "string" ? where : `${tls ? "tls" : "tcp"}://127.0.0.1:${server.address().port}`;
    return this;
  }

  /** Resolves once the stream has started. */
  async join(where) {
    await expect.poll(() => this.tryJoin(connect(placeOf(where))), { timeout: 10_000 }).toBe(true);
    return this;
  }

  tryJoin(socket) {
    this.read(socket);
    return new Promise((resolve) => socket.on("START", () => resolve(true)).on("close", () => resolve(false)));
  }

  /** Waits for that many messages. */
  async take(count) {
    await expect.poll(() => this.messages.length, { timeout: 10_000, interval: 10 }).toBeGreaterThanOrEqual(count);
    return this.messages;
  }

  started(count = 1) {
    const starts = () => this.controls.filter((name) => name === "START").length;
    return expect.poll(starts, { timeout: 10_000, interval: 10 }).toBe(count);
  }

  get types() {
    return this.messages.map(({ type }) => type).join(" ");
  }

  hangUp() {
    for (const socket of this.sockets) socket.destroy();
  }

  read(socket) {
    this.sockets.push(socket.on("error", () => {}));
    let unread = Buffer.alloc(0);
    socket.on("data", (piece) => {
      unread = Buffer.concat([unread, piece]);
      while (unread.length >= 8) {
        const start = unread.readUInt32BE(0) === 0 ? 8 : 4;
        const end = start + unread.readUInt32BE(start - 4);
        if (unread.length < end) return;
        if (start === 4) this.messages.push(decode(unread.subarray(start, end)));
        else this.answer(socket, CONTROLS[unread.readUInt32BE(start)]);
        unread = unread.subarray(end);
      }
    });
  }

  answer(socket, name) {
    this.controls.push(name);
    socket.emit(name);
    if (name === "READY") socket.write(this.accept);
    if (name === "STOP") socket.write(control(5));
  }
}

function placeOf(where) {
  return typeof where === "string" ? { path: where } : { host: "127.0.0.1", port: where };
}
