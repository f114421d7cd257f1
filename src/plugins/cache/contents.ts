import { RCODES, RecordType, TYPES } from "../../dns/codes.ts";
import { type LowerName, lowerName, type Name } from "../../dns/name.ts";
import { withTtl } from "../../dns/record.ts";
import { formatRecord } from "../../dns/record-text.ts";
import { eachInTurns } from "../../scheduling/turns.ts";
import type { BlockContext } from "../../server/context.ts";
import { agesOf, blockLabel, type Flushed, type StoredAnswer } from "../../server/stored-answers.ts";
import type { Cache } from "./cache.ts";
import type { CacheEntry } from "./entry.ts";
import { ReplyType } from "./reply-type.ts";
import type { Store } from "./store.ts";

/** One block's cache, as `portolan cache show` sees it. */
export function listEntries(name: LowerName, store: Store, cache: Cache, block: BlockContext): StoredAnswer[] {
  const nowMs = performance.now();
  return entriesOf(name, store).flatMap((entry) => {
    const reply = cache.isUsable(entry, nowMs) && entry.peek();
    if (!reply) return [];
    const ages = agesOf(entry.storedAtMs, entry.lifetimeMs, nowMs);
    return {
      kind: kindOf(entry),
      type: TYPES.format(entry.type),
      rcode: RCODES.format(reply.rcode),
      answers: reply.answer.map((record) => formatRecord(withTtl(record, Math.max(0, ages.remainingSeconds)))),
      ...ages,
      source: entry.source,
      dnssecOk: entry.dnssecOk,
      block: blockLabel(block.zones, block.listenAddresses[0]?.label ?? "", block.view),
    };
  });
}

export function flushEntries(matches: (name: LowerName) => boolean, store: Store, flushed: Flushed): Promise<void> {
  store.flushedAtMs = performance.now();
  // A copy, as a flood would add names faster than they are looked at.
  return eachInTurns([...store.names()], (name) => {
    for (const entry of entriesOf(name, store)) {
      if (!matches(name) && !aliasTargets(entry).some(matches)) continue;
      store.remove(entry);
      flushed[kindOf(entry)]++;
    }
  });
}

function entriesOf(name: LowerName, store: Store): CacheEntry[] {
  const entries: CacheEntry[] = [];
  for (let entry = store.entriesOf(name); entry; entry = entry.next) entries.push(entry);
  return entries;
}

/** The entry of an alias holds its target's records too, or the denial of them. */
function aliasTargets(entry: CacheEntry): LowerName[] {
  const answer = entry.peek()?.answer ?? [];
  return answer.flatMap(({ type, data }) => (type === RecordType.CNAME ? lowerName(data as Name) : []));
}

function kindOf({ replyType, kind }: CacheEntry): StoredAnswer["kind"] {
  if (replyType === ReplyType.ServerFailure) return "failure";
  return kind === "success" ? "answer" : "denial";
}
