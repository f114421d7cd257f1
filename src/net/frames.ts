import { encodeInto } from "../dns/encode.ts";
import { MAX_MESSAGE_BYTES, type Message } from "../dns/message.ts";

const LENGTH_BYTES = 2;
const PIECE_OVERHEAD_BYTES = 400;

const scratch = Buffer.allocUnsafeSlow(LENGTH_BYTES + MAX_MESSAGE_BYTES);

/** A message as a stream carries it, after its length (RFC 1035 §4.2.2). */
export function frame(message: Message): Buffer {
  const length = encodeInto(message, scratch, LENGTH_BYTES, MAX_MESSAGE_BYTES);
  scratch.writeUInt16BE(length);
  const framed = Buffer.allocUnsafe(LENGTH_BYTES + length);
  scratch.copy(framed);
  return framed;
}

/** Cuts a stream into messages. A message that arrives in many pieces is put together once. */
export class FrameReader {
  private pieces: Buffer[] = [];
  private bytes = 0;
  private bytesWanted = LENGTH_BYTES;

  /** The memory taken by what has not been handed out, a rough cost of each piece's object included. */
  get heldBytes(): number {
    return this.bytes + this.pieces.length * PIECE_OVERHEAD_BYTES;
  }

  push(piece: Buffer): void {
    this.pieces.push(piece);
    this.bytes += piece.length;
  }

  /** The next message without its length, if all of it has arrived. */
  next(): Buffer | undefined {
    if (this.bytes < this.bytesWanted) return undefined;
    const all = this.pieces.length === 1 ? (this.pieces[0] as Buffer) : Buffer.concat(this.pieces);
    const end = LENGTH_BYTES + all.readUInt16BE(0);
    const isWhole = all.length >= end;
    const rest = isWhole ? all.subarray(end) : all;
    this.pieces = rest.length > 0 ? [rest] : [];
    this.bytes = rest.length;
    this.bytesWanted = isWhole ? LENGTH_BYTES : end;
    return isWhole ? all.subarray(LENGTH_BYTES, end) : undefined;
  }
}
