import type { CachedEntry } from "../admin/protocol.ts";

export interface ReplicaEntries {
  readonly replica: string;
  readonly entries: readonly CachedEntry[];
}

export interface Disagreement {
  readonly type: string;
  /** What is held, and by whom. Under `multisocket`, one replica may hold several. */
  readonly versions: readonly { readonly answer: string; readonly replicas: readonly string[] }[];
}

/** A replica without a live entry disagrees with nobody, as it would ask anew. Nor do ages, TTLs and orders count. */
export function findDisagreements(held: readonly ReplicaEntries[]): Disagreement[] {
  const questions = new Map<string, { type: string; holders: Map<string, Set<string>> }>();
  for (const { replica, entries } of held) {
    for (const entry of entries.filter(({ remainingSeconds }) => remainingSeconds >= 0)) {
      // Views are meant to differ. Ports are not what replicas are compared by.
      const key = `${entry.type} ${entry.block.replace(/:\d+/, "")}`;
      const question = questions.get(key) ?? { type: entry.type, holders: new Map<string, Set<string>>() };
      const answer = describeAnswer(entry);
      question.holders.set(answer, (question.holders.get(answer) ?? new Set<string>()).add(replica));
      questions.set(key, question);
    }
  }
  return [...questions.values()]
    .filter(({ holders }) => holders.size > 1)
    .map(({ type, holders }) => ({
      type,
      versions: [...holders].map(([answer, replicas]) => ({ answer, replicas: [...replicas] })),
    }));
}

/** The data of the records in a fixed order, or else why there is none. */
export function describeAnswer({ rcode, answers }: Pick<CachedEntry, "rcode" | "answers">): string {
  const data = recordData(answers).sort().join(", ");
  return rcode === "NOERROR" ? data || "no records" : rcode;
}

/** Without signatures, which only some clients ask for. */
export function recordData(records: readonly string[]): string[] {
  return records.flatMap((record) => {
    const [, type, data = record] = /^\S+\s+\d+\s+\S+\s+(\S+)\s+(.*)$/s.exec(record) ?? [];
    return type === "RRSIG" ? [] : data;
  });
}
