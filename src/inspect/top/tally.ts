import type { Census, CensusRow } from "../../admin/protocol.ts";

export type NameRow = Census["clientNames"][number];

export function isFailure({ rcode }: CensusRow): boolean {
  return rcode !== "NOERROR" && rcode !== "NXDOMAIN";
}

export function total(rows: readonly CensusRow[], measure: "estimate" | "queries" = "estimate"): number {
  return rows.reduce((sum, row) => sum + row[measure], 0);
}

export interface Group<Row> {
  readonly key: string;
  readonly rows: readonly [Row, ...Row[]];
}

/** The group with the most queries comes first. */
export function groupRows<Row extends CensusRow>(rows: readonly Row[], keyOf: (row: Row) => string): Group<Row>[] {
  const groups = new Map<string, { key: string; rows: [Row, ...Row[]]; queries: number }>();
  for (const row of rows) {
    const key = keyOf(row);
    const group = groups.get(key);
    if (!group) groups.set(key, { key, rows: [row], queries: row.estimate });
    else {
      group.rows.push(row);
      group.queries += row.estimate;
    }
  }
  return [...groups.values()].sort((one, other) => other.queries - one.queries || (one.key < other.key ? -1 : 1));
}
