export const BATCH_BYTES = 64 * 1024;
/** Each data frame starts with the length of its message. */
export const LENGTH_BYTES = 4;
const FLUSH_MS = 100;

/** Where a thread's messages go. */
export interface Destination {
  /** Takes `count` whole data frames, whose bytes are valid only during the call. It never waits. */
  send(frames: Buffer, count: number): void;
  close(): Promise<void>;
}

/** The data frames that one thread is gathering for one endpoint. They are encoded in place. */
export class Batch<To extends Destination = Destination> {
  buffer = Buffer.allocUnsafeSlow(BATCH_BYTES);
  private length = 0;
  private count = 0;
  private timer: NodeJS.Timeout | undefined = undefined;
  private isClosed = false;

  constructor(readonly destination: To) {}

  get isEmpty(): boolean {
    return this.count === 0;
  }

  /** Adds a frame, and returns the place in `buffer` that its message must be written to at once. */
  add(messageBytes: number): number {
    const frameBytes = LENGTH_BYTES + messageBytes;
    if (this.length + frameBytes > BATCH_BYTES) this.flush();
    if (frameBytes > this.buffer.length) this.buffer = Buffer.allocUnsafeSlow(frameBytes);
    this.count++;
    this.timer ??= this.flushSoon();
    const start = this.buffer.writeUInt32BE(messageBytes, this.length);
    this.length += frameBytes;
    return start;
  }

  flush(): void {
    const { length, count } = this;
    this.length = 0;
    this.count = 0;
    // A query that waited for an upstream may outlast its load.
    if (count > 0 && !this.isClosed) this.destination.send(this.buffer.subarray(0, length), count);
  }

  close(): Promise<void> {
    this.flush();
    this.isClosed = true;
    return this.destination.close();
  }

  private flushSoon(): NodeJS.Timeout {
    return setTimeout(() => {
      this.timer = undefined;
      this.flush();
    }, FLUSH_MS).unref();
  }
}
