// Node 26.10 frees a cancelled stream's place only at the end of the event loop's turn. A client at the stream limit
// that cancels one stream and at once opens another would have the new one reset.
import type { Socket } from "node:net";
import { Duplex } from "node:stream";

// RFC 9113 §3.4, §4.1 and §6.4.
const PREFACE_BYTES = 24;
const FRAME_HEADER_BYTES = 9;
const RST_STREAM = 3;

interface Piece {
  readonly bytes: Buffer;
  readonly endsInReset: boolean;
}

/** Follows the frames that a client sends, however they are spread over chunks. */
export class ResetCutter {
  private readonly header = Buffer.alloc(FRAME_HEADER_BYTES);
  private headerBytes = 0;
  private bytesToPass = PREFACE_BYTES;

  /** The same bytes, in pieces that end wherever a RST_STREAM frame does. */
  cut(chunk: Buffer): Piece[] {
    const pieces: Piece[] = [];
    let start = 0;
    for (let at = 0; at < chunk.length; ) {
      if (this.bytesToPass === 0) {
        at += this.readHeader(chunk, at);
        continue;
      }
      const passed = Math.min(this.bytesToPass, chunk.length - at);
      at += passed;
      this.bytesToPass -= passed;
      if (this.bytesToPass === 0 && this.header[3] === RST_STREAM) {
        pieces.push({ bytes: chunk.subarray(start, at), endsInReset: true });
        start = at;
      }
    }
    if (start < chunk.length) pieces.push({ bytes: chunk.subarray(start), endsInReset: false });
    return pieces;
  }

  private readHeader(chunk: Buffer, at: number): number {
    const copied = chunk.copy(this.header, this.headerBytes, at);
    this.headerBytes = (this.headerBytes + copied) % FRAME_HEADER_BYTES;
    if (this.headerBytes === 0) this.bytesToPass = this.header.readUIntBE(0, 3);
    return copied;
  }
}

/** Stands in for the socket of an HTTP/2 server's session, and lets a turn pass after each reset that it hands over. */
export function pausingAfterResets(socket: Socket): Duplex {
  const cutter = new ResetCutter();
  const waiting: Piece[] = [];
  let isWanted = false;
  let wasReset = false;

  function want(): void {
    isWanted = true;
    handOver();
  }

  function handOver(): void {
    const piece = isWanted ? waiting.shift() : undefined;
    if (waiting.length > 0) socket.pause();
    else socket.resume();
    if (piece) {
      isWanted = false;
      wasReset = piece.endsInReset;
      standIn.push(piece.bytes);
    } else if (isWanted && socket.readableEnded) {
      standIn.push(null);
    }
  }

  const standIn = new Duplex({
    // Pieces that waited in its buffer would reach the session in one turn.
    readableHighWaterMark: 0,
    read: () => (wasReset ? setImmediate(want) : want()),
    writev: (writes, done) => socket.write(Buffer.concat(writes.map(({ chunk }) => chunk)), done),
    final: (done) => socket.end(done),
    destroy(error, done) {
      socket.destroy();
      done(error);
    },
  });
  socket.on("data", (chunk: Buffer) => {
    waiting.push(...cutter.cut(chunk));
    handOver();
  });
  socket.on("end", handOver).on("close", () => standIn.destroy());
  return standIn;
}
