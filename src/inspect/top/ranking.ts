import type { Census, CensusRow } from "../../admin/protocol.ts";
import type { Identity } from "../clients.ts";
import { type Subject, subjectOf, titleOf } from "./subjects.ts";
import { groupRows, isFailure, total } from "./tally.ts";

export const GROUPINGS = ["workload", "namespace", "client", "name", "rcode", "upstream"] as const;
export type Grouping = (typeof GROUPINGS)[number];

export type Identify = (address: string) => Identity;

export interface RankedRow extends Subject {
  readonly queries: number;
  readonly nxdomain: number;
  readonly failed: number;
  /** Of a client. A Pod may have one in each family. */
  readonly addresses?: readonly string[];
}

export function mergeCensuses(censuses: readonly Census[]): Census {
  return {
    seconds: Math.max(0, ...censuses.map(({ seconds }) => seconds)),
    outcomes: censuses.flatMap(({ outcomes }) => outcomes),
    clients: censuses.flatMap(({ clients }) => clients),
    names: censuses.flatMap(({ names }) => names),
    clientNames: censuses.flatMap(({ clientNames }) => clientNames),
  };
}

/** Most first. */
export function rank(census: Census, by: Grouping, identify: Identify): RankedRow[] {
  return rowsOf(census, by, identify)
    .filter(({ queries }) => queries > 0)
    .sort((one, other) => other.queries - one.queries);
}

function rowsOf({ outcomes, clients, names }: Census, by: Grouping, identify: Identify): RankedRow[] {
  if (by === "name") {
    const byName = groupRows(names, ({ name }) => name || "(no question)");
    return byName.map(({ key, rows }) => ({ key, ...counts(rows, "queries") }));
  }
  if (by === "rcode" || by === "upstream") {
    const groups = groupRows(outcomes, (row) => row[by]).filter(({ key }) => key !== "");
    return groups.map(({ key, rows }) => ({ key, ...counts(rows, "estimate") }));
  }
  return groupRows(clients, ({ client }) => titleOf(subjectOf(identify(client), by))).map(({ rows }) => {
    const subject = subjectOf(identify(rows[0].client), by);
    const addresses = [...new Set(rows.map(({ client }) => client))];
    // A share of the rare clients belongs in a sum over many, and would only inflate a single one.
    const measure = by !== "client" && addresses.length > 1 ? "estimate" : "queries";
    return { ...subject, ...counts(rows, measure), ...(by === "client" && { addresses }) };
  });
}

function counts(rows: readonly CensusRow[], measure: "estimate" | "queries"): Omit<RankedRow, keyof Subject> {
  const count = (some: readonly CensusRow[]): number => Math.round(total(some, measure));
  return {
    queries: count(rows),
    nxdomain: count(rows.filter(({ rcode }) => rcode === "NXDOMAIN")),
    failed: count(rows.filter(isFailure)),
  };
}
