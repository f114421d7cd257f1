// A client's side of RFC 6455 §5, after the handshake. `ws` would insist on making that itself, without our credentials.
import { randomBytes } from "node:crypto";
import type { Duplex } from "node:stream";
import { framedStream } from "./framed-stream.ts";

const [BINARY, CLOSE, PING, PONG] = [2, 8, 9, 10];
const [FINAL, MASKED] = [0x80, 0x80];
/** In place of a length, these say that one of 16 or 64 bits follows. */
const [LENGTH_16, LENGTH_64] = [126, 127];

/** The bytes of the messages, as one stream. */
export function webSocketTunnel(connection: Duplex): Duplex {
  return framedStream(connection, {
    wrap: (bytes) => frame(BINARY, bytes),
    measure(received) {
      if (received.length < 2 || received.length < headerBytes(received)) return undefined;
      const start = headerBytes(received);
      if (start === 2) return start + received.readUInt8(1);
      return start + (start === 4 ? received.readUInt16BE(2) : Number(received.readBigUInt64BE(2)));
    },
    unwrap(received) {
      const opcode = received.readUInt8(0) & 0x0f;
      const payload = received.subarray(headerBytes(received));
      if (opcode === PING) connection.write(frame(PONG, payload));
      if (opcode === CLOSE) return null;
      return opcode < CLOSE ? payload : undefined;
    },
  });
}

/** Of a server's frame, which has no mask. */
function headerBytes(received: Buffer): number {
  return received[1] === LENGTH_64 ? 10 : received[1] === LENGTH_16 ? 4 : 2;
}

function frame(opcode: number, payload: Buffer): Buffer {
  const { length } = payload;
  const [short, extraBytes] = length < LENGTH_16 ? [length, 0] : length <= 0xffff ? [LENGTH_16, 2] : [LENGTH_64, 8];
  const long = Buffer.alloc(8);
  long.writeBigUInt64BE(BigInt(length));
  const mask = randomBytes(4);
  const masked = payload.map((byte, at) => byte ^ mask.readUInt8(at % 4));
  return Buffer.concat([Buffer.of(FINAL | opcode, MASKED | short), long.subarray(8 - extraBytes), mask, masked]);
}
