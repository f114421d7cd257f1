// What every transport hands to the server, and takes from it.

import { performance } from "node:perf_hooks";
import type { Peer } from "./peer.ts";

const MAX_PACKET_BYTES = 0xffff;

/** What the memo knows of a query to which it has no reply. native/memo.h has the same numbers. */
export enum Sighting {
  Stranger = 0,
  Familiar = -1,
}

/** The bytes between `start` and `end` are valid only during the call that gets them. */
export interface Packet {
  readonly buffer: Buffer;
  readonly start: number;
  readonly end: number;
  readonly client: Peer;
  /** On the clock of `performance.now()`. */
  readonly receivedAtMs: number;
  /** Set if the addon has asked the memo already. */
  readonly sighting: Sighting | undefined;
}

export function packetOf(buffer: Buffer, client: Peer): Packet {
  return { buffer, start: 0, end: buffer.length, client, receivedAtMs: performance.now(), sighting: undefined };
}

/** The way back to a client. A reply is written straight into `buffer`, from where UDP sends it without a copy. */
export interface Outlet {
  readonly buffer: Buffer;
  /** Where to write a reply of at most `maxBytes`. Nothing else may be sent before it. */
  reserve(maxBytes: number): number;
  /** Sends what has been written there. The bytes stay until the next `reserve`. */
  send(length: number, client: Peer): void;
  /**
   * For a zone transfer: takes each step, which sends a message, when the client is ready. A step that has none yet gives
   * a promise, which never rejects, and the next waits for that. Only a stream has it.
   */
  sendInSteps?(steps: Iterator<unknown>): void;
}

const scratch = Buffer.allocUnsafeSlow(MAX_PACKET_BYTES);

/** An outlet that gives each reply a buffer of its own. */
export abstract class CopyingOutlet implements Outlet {
  readonly buffer = scratch;

  protected abstract transmit(reply: Buffer, client: Peer): void;

  reserve(): number {
    return 0;
  }

  send(length: number, client: Peer): void {
    const reply = Buffer.allocUnsafe(length);
    scratch.copy(reply);
    this.transmit(reply, client);
  }
}

/** Keeps the replies for a caller that wants them as values. */
export class CollectingOutlet extends CopyingOutlet {
  readonly replies: Buffer[] = [];

  protected transmit(reply: Buffer): void {
    this.replies.push(reply);
  }
}
