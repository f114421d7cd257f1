import type { Regex } from "../../corefile/regex.ts";
import { CLASSES, Flag, TYPES } from "../../dns/codes.ts";
import { formatIp } from "../../dns/ip.ts";
import { formatName, type LowerName } from "../../dns/name.ts";
import type { Query } from "../../server/query.ts";
import { asText, Struct } from "./go/values.ts";

export interface Match {
  readonly query: Query;
  readonly zone: LowerName;
  /** The query's, or the template's where the query says ANY. */
  readonly queryClass: number;
  readonly type: number;
  readonly pattern: Regex;
  readonly groups: readonly string[];
}

/** What a template sees as its dot. Names are escaped text, so that a client's bytes stay within one word. */
export function dataOf({ query, zone, queryClass, type, pattern, groups }: Match): Struct {
  return new Struct({
    Name: () => query.nameText,
    Zone: () => formatName(zone),
    Regex: () => pattern.source,
    Remote: () => formatIp(query.client.address),
    Class: () => CLASSES.format(queryClass),
    Type: () => TYPES.format(type),
    Match: () => groups,
    Group: () =>
      new Map([
        ...groups.map((text, at) => [String(at), text] as const),
        ...[...pattern.groupNames].map(([name, at]) => [name, groups[at] ?? ""] as const),
      ]),
    Question: () => questionOf(query),
    Message: () => messageOf(query),
    Meta: (label) => query.trace.label(asText(label)) ?? "",
  });
}

function questionOf({ askedName, type, queryClass }: Query): Struct {
  return new Struct({ Name: () => formatName(askedName), Qtype: () => BigInt(type), Qclass: () => BigInt(queryClass) });
}

function messageOf(query: Query): Struct {
  const has = (flag: Flag) => (): boolean => (query.flags & flag) !== 0;
  return new Struct({
    Id: () => BigInt(query.id),
    Opcode: () => BigInt(query.opcode),
    RecursionDesired: has(Flag.RD),
    AuthenticatedData: has(Flag.AD),
    CheckingDisabled: has(Flag.CD),
    Question: () => [questionOf(query)],
  });
}
