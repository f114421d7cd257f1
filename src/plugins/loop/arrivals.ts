import { BroadcastChannel, type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import type { LowerName } from "../../dns/name.ts";

interface Tally {
  readonly name: LowerName;
  /** One cell of memory that all threads share. */
  readonly cell: Int32Array;
}

const RETIRED = -1;

/** Counts how often each probe reaches one block, whichever threads the system hands it to. */
export class Arrivals {
  private readonly cells = new Map<LowerName, Int32Array>();
  private readonly channel: BroadcastChannel;

  /** `block` is the same text in every thread. */
  constructor(block: string) {
    this.channel = new BroadcastChannel(block).unref();
    this.channel.onmessage = (event) => this.learn((event as MessageEvent).data);
  }

  expect(name: LowerName): void {
    const tally = { name, cell: new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)) };
    this.learn(tally);
    this.channel.postMessage(tally);
  }

  /** Notes an arrival, and returns how many there have been. A name that is not expected has none. */
  count(name: LowerName): number {
    // The probe can get here before the event loop has delivered the news of it.
    for (let news = this.unread(); news; news = this.unread()) this.learn(news);
    const cell = this.cells.get(name);
    return cell && Atomics.load(cell, 0) !== RETIRED ? Atomics.add(cell, 0, 1) + 1 : 0;
  }

  /** Upstreams have seen these names, and must not be able to end the process by asking them later. */
  retire(): void {
    for (const cell of this.cells.values()) Atomics.store(cell, 0, RETIRED);
  }

  close(): void {
    this.channel.close();
  }

  private learn({ name, cell }: Tally): void {
    this.cells.set(name, cell);
  }

  private unread(): Tally | undefined {
    return receiveMessageOnPort(this.channel as unknown as MessagePort)?.message;
  }
}
