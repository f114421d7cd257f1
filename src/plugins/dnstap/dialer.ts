import type { Socket } from "node:net";
import { describeSystemError } from "../../files/read.ts";
import { backoffMs } from "../../kube/backoff.ts";
import { MIB } from "../../text/numbers.ts";
import { BATCH_BYTES, type Destination } from "./batch.ts";
import { FINISH_MS, FrameStream } from "./frame-stream.ts";
import type { Health } from "./health.ts";
import type { DnstapRule } from "./options.ts";
import { FrameQueue } from "./queue.ts";

const QUEUE_UNIT = { messages: 10_000, bytes: 4 * MIB };
/** Whatever the Corefile asks for: a collector that is gone must not cost the Pod its memory limit. */
const MAX_QUEUE_BYTES = 32 * MIB;
const MAX_BUFFER_BYTES = 8 * MIB;
/** TCP by itself would take a quarter of an hour to give up on a collector whose node has vanished. */
const PATIENCE_MS = 30_000;

/** Keeps a connection to one collector, and queues what it cannot take yet. */
export class Dialer implements Destination {
  private readonly queue: FrameQueue;
  private readonly bufferBytes: number;
  /** The memory of the chunks that are being written. */
  private writingBytes = 0;
  private connect: (() => Socket) | undefined;
  private stream: FrameStream | undefined;
  private retry: NodeJS.Timeout | undefined;
  private failures = 0;
  private isClosing = false;

  constructor(
    { bufferMib, queueUnits }: DnstapRule,
    private readonly health: Health,
  ) {
    const queueBytes = Math.min(queueUnits * QUEUE_UNIT.bytes, MAX_QUEUE_BYTES);
    this.queue = new FrameQueue(queueUnits * QUEUE_UNIT.messages, queueBytes);
    this.bufferBytes = Math.min(bufferMib * MIB, MAX_BUFFER_BYTES);
  }

  /** A later load's call changes only how the next connection is made. */
  start(connect: () => Socket): void {
    const isFirst = !this.connect;
    this.connect = connect;
    if (isFirst) this.dial();
  }

  send(frames: Buffer, count: number): void {
    this.health.noteLoss(count - this.queue.push(frames, count));
    this.pump();
  }

  async close(): Promise<void> {
    this.isClosing = true;
    clearTimeout(this.retry);
    // The collector may have come back since the last try.
    if (!this.stream && this.queue.count > 0) this.dial();
    const { stream } = this;
    const waitMs = stream?.isOpen || this.queue.count > 0 ? FINISH_MS : 0;
    const deadline = setTimeout(() => stream?.abort("it was too slow"), waitMs);
    this.pump();
    await stream?.closed;
    clearTimeout(deadline);
    this.health.noteLoss(this.queue.count);
  }

  private dial(): void {
    const { connect, health } = this;
    if (!connect) return;
    try {
      const stream = new FrameStream(connect(), PATIENCE_MS, () => {
        this.failures = 0;
        health.noteRecovery(`Connected to dnstap endpoint ${health.name}`);
        health.noteCollectors(1);
        void stream.closed.then(() => health.noteCollectors(-1));
        this.pump();
      });
      this.stream = stream;
      void stream.closed.then((problem) => this.dialLater(problem));
    } catch (error) {
      this.dialLater(describeSystemError(error));
    }
  }

  private dialLater(problem: string): void {
    this.stream = undefined;
    if (this.isClosing) return;
    this.health.complain("error", `No connection to dnstap endpoint: ${this.health.name}: ${problem}`);
    this.retry = setTimeout(() => this.dial(), backoffMs(++this.failures)).unref();
  }

  private pump(): void {
    const { stream, queue } = this;
    while (stream?.isOpen && this.writingBytes + BATCH_BYTES <= this.bufferBytes) {
      const chunk = queue.shift();
      if (!chunk) break;
      this.writingBytes += chunk.buffer.length;
      stream.write(chunk.buffer.subarray(0, chunk.length), (isSent) => {
        this.writingBytes -= chunk.buffer.length;
        if (isSent) queue.recycle(chunk);
        else this.health.noteLoss(chunk.count);
        this.pump();
      });
    }
    if (this.isClosing && queue.count === 0) stream?.stop();
  }
}
