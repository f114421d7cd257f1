import type { Socket } from "node:net";

const RECORD_HEADER_BYTES = 5;
const HANDSHAKE_RECORD = 22;
/** The largest record, and as much again of early data. */
const MAX_BYTES = 2 * (RECORD_HEADER_BYTES + 2 ** 14);

/**
 * Keeps what a client sends from OpenSSL, which would do the costly part of the handshake the moment that it came.
 * Calls `onWhole` once the first record (RFC 8446 §5.1) is there, or something that is no TLS.
 * Returns a function that puts the bytes back into the socket, and gives them.
 */
export function holdClientHello(socket: Socket, onWhole: () => void): () => Buffer {
  let held: Buffer = Buffer.alloc(0);
  const giveUp = (): void => void socket.destroy();
  const take = (piece: Buffer): void => {
    const wasWhole = isWhole(held);
    held = Buffer.concat([held, piece]);
    if (held.length > MAX_BYTES) giveUp();
    else if (!wasWhole && isWhole(held)) onWhole();
  };
  socket.on("data", take).on("end", giveUp).on("error", giveUp);
  return () => {
    const hello = held;
    held = Buffer.alloc(0);
    socket.pause().off("data", take).off("end", giveUp).unshift(hello);
    return hello;
  };
}

function isWhole(bytes: Buffer): boolean {
  if (bytes.length < RECORD_HEADER_BYTES) return false;
  return bytes[0] !== HANDSHAKE_RECORD || bytes.length >= RECORD_HEADER_BYTES + bytes.readUInt16BE(3);
}
