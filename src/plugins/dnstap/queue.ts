import { BATCH_BYTES, LENGTH_BYTES } from "./batch.ts";

const MAX_SPARE_CHUNKS = 16;

/** Whole data frames, from the start of the buffer. */
export interface Chunk {
  readonly buffer: Buffer;
  length: number;
  count: number;
}

/** The frames that wait for a collector. Its memory is used again, so a steady stream leaves no garbage. */
export class FrameQueue {
  count = 0;
  /** What its chunks take, filled or not. */
  private bytes = 0;
  private readonly chunks: Chunk[] = [];
  private readonly spare: Buffer[] = [];

  constructor(
    private readonly maxCount: number,
    private readonly maxBytes: number,
  ) {}

  /** Copies as many of the frames as there is room for, and returns how many that is. */
  push(frames: Buffer, offered: number): number {
    const count = Math.min(offered, this.maxCount - this.count);
    const length = count === offered ? frames.length : lengthOfFirst(frames, count);
    const chunk = count > 0 && this.chunkWithRoom(length);
    if (!chunk) return 0;
    chunk.length += frames.copy(chunk.buffer, chunk.length, 0, length);
    chunk.count += count;
    this.count += count;
    return count;
  }

  shift(): Chunk | undefined {
    const chunk = this.chunks.shift();
    this.count -= chunk?.count ?? 0;
    this.bytes -= chunk?.buffer.length ?? 0;
    return chunk;
  }

  /** Takes back a chunk that is no longer read. */
  recycle({ buffer }: Chunk): void {
    if (buffer.length === BATCH_BYTES && this.spare.length < MAX_SPARE_CHUNKS) this.spare.push(buffer);
  }

  private chunkWithRoom(length: number): Chunk | undefined {
    const last = this.chunks.at(-1);
    if (last && last.length + length <= last.buffer.length) return last;
    const size = Math.max(length, BATCH_BYTES);
    if (this.bytes + size > this.maxBytes) return undefined;
    const buffer = (size === BATCH_BYTES && this.spare.pop()) || Buffer.allocUnsafeSlow(size);
    const chunk = { buffer, length: 0, count: 0 };
    this.chunks.push(chunk);
    this.bytes += size;
    return chunk;
  }
}

function lengthOfFirst(frames: Buffer, count: number): number {
  let length = 0;
  for (let left = count; left > 0; left--) length += LENGTH_BYTES + frames.readUInt32BE(length);
  return length;
}
