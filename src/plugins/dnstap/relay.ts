// Under `multisocket` the main thread alone holds an endpoint's sockets, and the others pass their batches to it.
import { BroadcastChannel, threadId } from "node:worker_threads";
import { withinTime } from "../../scheduling/waiting.ts";
import { MIB } from "../../text/numbers.ts";
import type { Destination } from "./batch.ts";
import type { Health } from "./health.ts";

/** What all threads together may have on the way, while the main one is busy. */
const MAX_RELAYED_BYTES = 8 * MIB;
/** The further threads stop at the same time as the main one, but may have queries to finish. */
const LEAVING_MS = 2500;

type Relayed =
  | { readonly kind: "join" | "leave"; readonly thread: number }
  | { readonly kind: "frames"; readonly frames: Uint8Array; readonly count: number; readonly unread: Int32Array };

/** A further thread's side. */
export class RelaySender implements Destination {
  /** The bytes that it has posted and the main thread has not taken. */
  private readonly unread = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  private maxUnreadBytes = MAX_RELAYED_BYTES;

  constructor(
    private readonly key: string,
    private readonly health: Health,
  ) {
    this.post({ kind: "join", thread: threadId });
  }

  divideAmong(threads: number): void {
    this.maxUnreadBytes = MAX_RELAYED_BYTES / Math.max(1, threads - 1);
  }

  send(frames: Buffer, count: number): void {
    const { unread } = this;
    if (Atomics.load(unread, 0) >= this.maxUnreadBytes) {
      this.health.noteLoss(count);
      return;
    }
    // A message is a copy of the whole buffer, however little of it is filled.
    const posted = frames.length < frames.buffer.byteLength / 2 ? new Uint8Array(frames) : frames;
    Atomics.add(unread, 0, posted.buffer.byteLength);
    this.post({ kind: "frames", frames: posted, count, unread });
  }

  async close(): Promise<void> {
    this.post({ kind: "leave", thread: threadId });
    this.health.reportLosses();
  }

  /** A channel that stayed open would get a copy of all that the other threads post. */
  private post(message: Relayed): void {
    const channel = openChannel(this.key);
    channel.postMessage(message);
    channel.close();
  }
}

/** The main thread's side, through which its own batches pass too. */
export class RelayReceiver<To extends Destination> implements Destination {
  private readonly channel: BroadcastChannel;
  private readonly threads = new Set<number>();
  private onAllLeft = (): void => {};

  constructor(
    key: string,
    readonly to: To,
    readonly health: Health,
  ) {
    this.channel = openChannel(key);
    this.channel.onmessage = (event) => this.receive((event as { data: Relayed }).data);
  }

  send(frames: Buffer, count: number): void {
    this.to.send(frames, count);
  }

  async close(): Promise<void> {
    if (this.threads.size > 0) {
      const left = new Promise<void>((resolve) => {
        this.onAllLeft = resolve;
      });
      await withinTime(LEAVING_MS, "leaving", left).catch(() => {});
    }
    this.channel.close();
    await this.to.close();
    this.health.reportLosses();
  }

  private receive(message: Relayed): void {
    if (message.kind === "frames") {
      const { frames, count, unread } = message;
      Atomics.sub(unread, 0, frames.buffer.byteLength);
      this.to.send(Buffer.from(frames.buffer, frames.byteOffset, frames.length), count);
    } else if (message.kind === "join") this.threads.add(message.thread);
    else if (this.threads.delete(message.thread) && this.threads.size === 0) this.onAllLeft();
  }
}

function openChannel(key: string): BroadcastChannel {
  return new BroadcastChannel(`portolan dnstap ${key}`).unref();
}
