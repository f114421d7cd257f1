import type { Bytes } from "../../dns/bytes.ts";
import { withinTime } from "../../scheduling/waiting.ts";
import type { Client } from "./client.ts";
import { LEASE_TIME_TO_LIVE, leaseRequest, readLease } from "./messages.ts";

const MAX_KNOWN = 20_000;
const MAX_ASKED_AT_ONCE = 256;
/** A lease only sets a TTL, which is not worth a late answer. */
const MAX_WAIT_MS = 1000;
const MIN_TRUST_MS = 5000;
const MAX_TRUST_MS = 60_000;

interface Lease {
  readonly endsAtMs: number;
  readonly askAgainAtMs: number;
}

/**
 * When leases end. The time is asked for once and then counted down here. That errs only towards a shorter TTL: a
 * renewal moves the end back, and a revocation takes the keys with it.
 */
export class Leases {
  private readonly known = new Map<Bytes, Lease>();
  private readonly asked = new Map<Bytes, Promise<void>>();

  constructor(private readonly client: Client) {}

  /** 0 for one that could not be learnt. */
  secondsLeft(id: Bytes): number {
    return Math.max(0, Math.round(((this.known.get(id)?.endsAtMs ?? 0) - performance.now()) / 1000));
  }

  /** Never rejects. */
  async learn(ids: readonly Bytes[]): Promise<void> {
    const nowMs = performance.now();
    const due = ids.filter((id) => nowMs >= (this.known.get(id)?.askAgainAtMs ?? 0));
    for (const id of due) {
      if (!this.asked.has(id) && this.asked.size < MAX_ASKED_AT_ONCE) this.asked.set(id, this.ask(id));
    }
    const replies = due.flatMap((id) => this.asked.get(id) ?? []);
    if (replies.length > 0) await withinTime(MAX_WAIT_MS, "leases", Promise.all(new Set(replies))).catch(() => {});
  }

  private async ask(id: Bytes): Promise<void> {
    const { known } = this;
    const askedAtMs = performance.now();
    const call = { method: LEASE_TIME_TO_LIVE, request: leaseRequest(id), read: readLease };
    const leftMs = 1000 * (await this.client.call(call).catch(() => 0));
    const trustMs = Math.min(Math.max(leftMs / 2, MIN_TRUST_MS), MAX_TRUST_MS);
    this.asked.delete(id);
    known.delete(id);
    known.set(id, { endsAtMs: askedAtMs + leftMs, askAgainAtMs: performance.now() + trustMs });
    if (known.size > MAX_KNOWN) known.delete(known.keys().next().value as Bytes);
  }
}
