// Decides what a signed reply holds, and which zone signs each of its sets. It knows no keys.
import { Flag, Rcode, RecordClass, RecordType } from "../../dns/codes.ts";
import { isWithin, type LowerName, lowerName, type Name, parentName } from "../../dns/name.ts";
import { hasType, NO_RECORDS, type ResourceRecord, targetOf, withOwner } from "../../dns/record.ts";
import type { ZoneSet } from "../../dns/zone-map.ts";
import type { Records, Reply } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import { denialNsec, referralNsec } from "./nsec.ts";
import { type RecordSet, recordSetsOf } from "./record-sets.ts";

export interface SetToSign {
  readonly set: RecordSet;
  readonly zone: LowerName;
}

/** A run of a section: a set to sign, or records to leave as they are. */
export type Part = SetToSign | Records;

export interface Draft {
  readonly rcode: number;
  readonly answer: readonly Part[];
  readonly authority: readonly Part[];
  readonly additional: readonly Part[];
}

/** Undefined if the reply is to pass as it is. */
export function draftOf(query: Query, reply: Reply, zones: ZoneSet): Draft | undefined {
  // Its last set may be partial, and a signature would let that pass for the whole.
  if (reply.flags & Flag.TC) return undefined;
  const { rcode, answer, authority, additional } = reply;
  const signed = (records: Records): Part[] => recordSetsOf(records).map((set) => partOf(set, zones));
  const isOutside = (record: ResourceRecord): boolean => !zones.covers(lowerName(targetOf(record) ?? record.name));

  // An internal lookup of a name outside the zones brings what a stranger's server says, perhaps of our own names.
  const isMixed = query.trace.lookups > 0 && answer.some(isOutside);
  const exit = isMixed ? answer.findIndex((record) => record.type === RecordType.CNAME && isOutside(record)) : -1;
  const [own, foreign] = exit < 0 ? [answer, NO_RECORDS] : [answer.slice(0, exit + 1), answer.slice(exit + 1)];
  const draft = { rcode, answer: [...signed(own), foreign], additional: isMixed ? [additional] : signed(additional) };

  const name = unansweredName(query, own);
  if (name && (rcode === Rcode.NOERROR || rcode === Rcode.NXDOMAIN)) {
    const denial = deny(name, query.type, authority, zones);
    if (denial) {
      return query.type === RecordType.NSEC
        ? { ...draft, rcode: Rcode.NOERROR, answer: [...draft.answer, denial.nsec], authority: [] }
        : { ...draft, rcode: Rcode.NOERROR, authority: [denial.soa, denial.nsec] };
    }
    const referral = rcode === Rcode.NOERROR ? refer(lowerName(name), authority, zones) : undefined;
    // Glue is the child's data too.
    if (referral) return { ...draft, authority: referral, additional: [additional] };
  }
  return answer.length > 0 ? { ...draft, authority: signed(authority) } : undefined;
}

/** The name at the end of the answer's aliases, of which the code and the authority speak (RFC 6604 §3). */
function unansweredName({ askedName, type }: Query, answer: Records): Name | undefined {
  if (type === RecordType.ANY ? answer.length > 0 : hasType(answer, type)) return undefined;
  let name = askedName;
  for (const record of answer) {
    if (record.type === RecordType.CNAME && lowerName(record.name) === lowerName(name)) name = record.data as Name;
  }
  return name;
}

/** A DS record is the parent's (RFC 4035 §2.4). */
function partOf(set: RecordSet, zones: ZoneSet): Part {
  const zone = zones.match(set.type === RecordType.DS ? parentName(set.owner) : set.owner);
  return zone && set.class === RecordClass.IN && set.records.size > 0 ? { set, zone } : unsigned(set);
}

export function unsigned({ records, signatures }: RecordSet): Records {
  return [...records.values(), ...signatures];
}

/** Undefined unless the authority is one SOA, and the name is ours to deny. */
function deny(name: Name, type: number, authority: Records, zones: ZoneSet): Record<"soa" | "nsec", Part> | undefined {
  const [found] = authority;
  if (found?.type !== RecordType.SOA || authority.length > 1) return undefined;
  const [denied, apex] = [lowerName(name), lowerName(found.name)];
  const isOfParent = type === RecordType.DS && denied !== apex;
  const zone = zones.match(isOfParent ? parentName(denied) : denied);
  if (!zone) return undefined;
  // Where only a part of a served zone is signed, a resolver takes that part for the zone.
  const soa = !zones.covers(apex) && isWithin(zone, apex) ? withOwner(found, zone) : found;
  const setOf = (only: ResourceRecord): RecordSet => recordSetsOf([only])[0] as RecordSet;
  return { soa: partOf(setOf(soa), zones), nsec: { set: setOf(denialNsec(name, type, zone, soa)), zone } };
}

/** The authority of a referral, or undefined if it is none. The NS records are the child's (RFC 4035 §2.2). */
function refer(name: LowerName, authority: Records, zones: ZoneSet): Part[] | undefined {
  const server = authority.find(({ type }) => type === RecordType.NS);
  if (!server || hasType(authority, RecordType.SOA)) return undefined;
  const cut = lowerName(server.name);
  const zone = zones.match(cut);
  if (!zone || zone === cut || !isWithin(name, cut)) return undefined;
  const isProof = ({ type }: { type: number }): boolean => type === RecordType.DS || type === RecordType.NSEC;
  const hasProof = authority.some((record) => isProof(record) && lowerName(record.name) === cut);
  const sets = recordSetsOf(hasProof ? authority : [...authority, referralNsec(server.name, zone, server.ttl)]);
  return sets.map((set) => (isProof(set) && set.owner === cut && set.records.size > 0 ? { set, zone } : unsigned(set)));
}
