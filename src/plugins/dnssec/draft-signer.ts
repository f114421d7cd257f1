// Turns a draft into a reply: at once if the cache has all its signatures, and otherwise once they have been made.
import { RecordType } from "../../dns/codes.ts";
import { MAX_MESSAGE_BYTES } from "../../dns/message.ts";
import { type ResourceRecord, record, withTtl } from "../../dns/record.ts";
import { footprint, isRehearsal, noteUnrepeatable } from "../../memo/footprint.ts";
import type { Counter } from "../../metrics/series.ts";
import { type Records, type Reply, type Result, SERVER_FAILURE } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import { type Draft, type Part, type SetToSign, unsigned } from "./draft.ts";
import { isFresh, type Signatures } from "./signature-cache.ts";
import type { Signer } from "./signer.ts";
import type { Backlog } from "./signing-queue.ts";

/** For each backlog, the sets of all the replies that wait. It bounds the memory that a flood of new names can take. */
const MAX_WAITING_SETS = 2048;
/** The memo's clock is not the signatures', which may be set, or run on while the machine sleeps. */
const MAX_REMEMBERED_MS = 10_000;
/** For an OPT record, and a TSIG. */
const RESERVED_BYTES = 1024;

export interface SignerSeries {
  readonly hits: Counter;
  readonly misses: Counter;
  readonly refused: Counter;
}

export class DraftSigner {
  private readonly waitingSets: Record<Backlog, number> = { denials: 0, records: 0 };

  constructor(
    private readonly signer: Signer,
    private readonly seriesOf: (query: Query) => SignerSeries,
  ) {}

  sign(query: Query, reply: Reply, draft: Draft): Result {
    const nowMs = Date.now();
    const found = new Map<SetToSign, Signatures>();
    const missing = new Map<SetToSign, (backlog: Backlog) => Promise<Signatures>>();
    for (const wanted of this.setsThatFit(query, reply, draft)) {
      const signatures = this.signer.find(wanted, nowMs);
      if (typeof signatures === "function") missing.set(wanted, signatures);
      else found.set(wanted, signatures);
    }
    const { hits, misses, refused } = this.seriesOf(query);
    hits.add(found.size);
    if (missing.size === 0) return this.assemble(query, reply, draft, found);

    noteUnrepeatable();
    if (isRehearsal()) return SERVER_FAILURE;
    misses.add(missing.size);
    const backlog = [...missing.keys()].some(({ set }) => set.type === RecordType.NSEC) ? "denials" : "records";
    if (this.waitingSets[backlog] >= MAX_WAITING_SETS) {
      refused.add();
      return SERVER_FAILURE;
    }
    this.waitingSets[backlog] += missing.size;
    return Promise.all([...missing].map(async ([wanted, make]) => found.set(wanted, await make(backlog))))
      .finally(() => (this.waitingSets[backlog] -= missing.size))
      .then(() => this.assemble(query, reply, draft, found));
  }

  /** Additional sets go unsigned where their RRSIGs would overflow even a reply over TCP (RFC 4035 §3.1.1). */
  private setsThatFit(query: Query, reply: Reply, { answer, authority, additional }: Draft): SetToSign[] {
    const sets = [...answer, ...authority].filter(isToSign);
    let room = MAX_MESSAGE_BYTES - RESERVED_BYTES - reply.bytes(query.name);
    for (const wanted of sets) room -= this.signer.bytesFor(wanted);
    for (const wanted of additional.filter(isToSign)) {
      room -= this.signer.bytesFor(wanted);
      if (room >= 0) sets.push(wanted);
    }
    return sets;
  }

  private assemble(query: Query, reply: Reply, draft: Draft, found: ReadonlyMap<SetToSign, Signatures>): Reply {
    limitReuse(query, found);
    const section = (parts: readonly Part[]): Records =>
      parts.flatMap((part) => (isToSign(part) ? this.withSignatures(part, found.get(part)) : part));
    return reply.with({
      rcode: draft.rcode,
      answer: section(draft.answer),
      authority: section(draft.authority),
      additional: section(draft.additional),
    });
  }

  private withSignatures(wanted: SetToSign, signatures: Signatures | undefined): Records {
    const { set } = wanted;
    if (!signatures) return unsigned(set);
    const records = Array.from(set.records.values(), (each) => withTtl(each, set.ttl));
    const { name } = records[0] as ResourceRecord;
    return records.concat(
      signatures.data.map((data) => record(name, RecordType.RRSIG, set.ttl, data)),
      set.signatures.filter((rrsig) => !this.signer.replaces(rrsig, wanted)),
    );
  }
}

function isToSign(part: Part): part is SetToSign {
  return "set" in part;
}

/** Keeps `cache` and the memo from giving the reply again once one of its signatures is due to be replaced. */
function limitReuse({ trace }: Query, found: ReadonlyMap<SetToSign, Signatures>): void {
  const period = { validFromMs: -Infinity, renewAtMs: Infinity };
  for (const [{ set }, { validFromMs, renewAtMs }] of found) {
    period.validFromMs = Math.max(period.validFromMs, validFromMs);
    period.renewAtMs = Math.min(period.renewAtMs, renewAtMs);
    if (footprint && set.type === RecordType.SOA) footprint.isSerialPatchable = false;
  }
  trace.assume(() => isFresh(period, Date.now()));
  if (!footprint) return;
  const leftMs = Math.min(MAX_REMEMBERED_MS, period.renewAtMs - Date.now());
  footprint.expiresAtMs = Math.min(footprint.expiresAtMs, trace.receivedAtMs + leftMs);
}
