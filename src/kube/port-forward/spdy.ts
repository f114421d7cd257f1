// As much of SPDY/3.1 as one forwarded connection takes. Kubernetes's own implementation has no flow control, and says
// nothing in its headers that a client needs.
import type { Duplex } from "node:stream";
import { constants, deflateRawSync } from "node:zlib";
import { framedStream } from "./framed-stream.ts";

const HEADER_BYTES = 8;
/** The control bit and the version. */
const CONTROL = 0x8003;
const [SYN_STREAM, RST_STREAM, PING] = [1, 3, 6];
const FLAG_FIN = 1;
const [ERROR_STREAM, DATA_STREAM] = [1, 3];
/** All header blocks form one zlib stream. This begins one without the optional dictionary (RFC 1950 §2.2). */
const ZLIB_HEADER = Buffer.of(0x78, 0x9c);
/** As in kubectl, so that no load balancer takes the connection for idle. */
const PING_MS = 5000;

export function spdyForwarding(connection: Duplex, port: number): Duplex {
  const headers = (streamtype: string): Buffer => headerBlock({ streamtype, port: String(port), requestid: "0" });
  connection.write(synStream(ERROR_STREAM, Buffer.concat([ZLIB_HEADER, headers("error")])));
  connection.write(synStream(DATA_STREAM, headers("data")));
  const pings = setInterval(() => connection.write(control(PING, uint32(1))), PING_MS).unref();
  return framedStream(connection, {
    wrap: (bytes) => frame(uint32(DATA_STREAM), bytes),
    measure: (received) => (received.length < HEADER_BYTES ? undefined : HEADER_BYTES + received.readUIntBE(5, 3)),
    unwrap,
  }).on("close", () => clearInterval(pings));
}

/** The node closes the data stream before it reports a failure, so only the end of the error stream is the end. */
function unwrap(frame: Buffer): Buffer | Error | null | undefined {
  const payload = frame.subarray(HEADER_BYTES);
  if (frame.readUInt16BE(0) === CONTROL) {
    return frame.readUInt16BE(2) === RST_STREAM && payload.indexOf(uint32(ERROR_STREAM)) === 0 ? null : undefined;
  }
  if (frame.readUInt32BE(0) === DATA_STREAM) return payload;
  if (payload.length > 0) return new Error(payload.toString());
  return frame.readUInt8(4) & FLAG_FIN ? null : undefined;
}

function synStream(id: number, headers: Buffer): Buffer {
  const parentAndPriority = Buffer.alloc(6);
  return control(SYN_STREAM, Buffer.concat([uint32(id), parentAndPriority, headers]));
}

function headerBlock(headers: Readonly<Record<string, string>>): Buffer {
  const pairs = Object.entries(headers);
  const strings = pairs.flat().flatMap((text) => [uint32(text.length), Buffer.from(text)]);
  return deflateRawSync(Buffer.concat([uint32(pairs.length), ...strings]), { finishFlush: constants.Z_SYNC_FLUSH });
}

function control(type: number, payload: Buffer): Buffer {
  return frame(uint32(CONTROL * 0x10000 + type), payload);
}

/** We set no flags, which are the length's first byte. */
function frame(firstWord: Buffer, payload: Buffer): Buffer {
  return Buffer.concat([firstWord, uint32(payload.length), payload]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
