// NSEC records that cover no name but their own (RFC 9824), so that none needs a list of the zone's names.
import { type Bytes, uint8 } from "../../dns/bytes.ts";
import { RecordType } from "../../dns/codes.ts";
import {
  joinLabels,
  type LowerName,
  lowerName,
  MAX_LABEL_BYTES,
  MAX_NAME_BYTES,
  type Name,
  nextLabel,
  parentName,
} from "../../dns/name.ts";
import { type ResourceRecord, record } from "../../dns/record.ts";
import { typeBitmap } from "../../dns/text/fields.ts";

const { CNAME, DNSKEY, DS, NS, NSEC, NSEC3, NSEC3PARAM, OPT, SOA } = RecordType;

/**
 * A resolver may reuse an NSEC to deny any type that it does not list (RFC 8198), and we know only that the type asked
 * is missing. So it lists the ranges that hold every assigned and private type of data. All 65,536 would take 8 KiB.
 */
const DATA_TYPES = [range(1, 127), range(256, 271), range(32768, 32769), range(65280, 65534)].flat();
/** With CNAME, an NSEC denies nothing (RFC 6840 §4.3). The others are never at a name that gets one. */
const NEVER = [CNAME, DS, OPT, NSEC3, NSEC3PARAM];

/** The types that may be at one kind of name. */
class TypeList {
  private readonly types: ReadonlySet<number>;
  private readonly bitmaps = new Map<number | undefined, Bytes>();

  constructor(excluded: readonly number[]) {
    this.types = new Set(DATA_TYPES.filter((type) => !excluded.includes(type)));
  }

  bitmapWithout(denied?: number): Bytes {
    const dropped = denied !== undefined && this.types.has(denied) ? denied : undefined;
    const bitmap = this.bitmaps.get(dropped) ?? typeBitmap([...this.types].filter((type) => type !== dropped));
    this.bitmaps.set(dropped, bitmap);
    return bitmap;
  }
}

const AT_APEX = new TypeList(NEVER);
const AT_CUT = new TypeList([...NEVER, SOA, DNSKEY]);
const ELSEWHERE = new TypeList([...NEVER, SOA, DNSKEY, NS]);

/** Says that `name` has no record of `type`, unless that is NSEC itself. */
export function denialNsec(name: Name, type: number, zone: LowerName, soa: ResourceRecord): ResourceRecord {
  const lower = lowerName(name);
  // A zone that is served below the signed one has an SOA and NS records too.
  const isApex = lower === zone || (type !== DS && lower === lowerName(soa.name));
  const types = isApex ? AT_APEX : type === DS ? AT_CUT : ELSEWHERE;
  const next = lower.length + 2 <= MAX_NAME_BYTES ? joinLabels(["\0"], lower) : firstNameBeside(lower, zone);
  return record(name, NSEC, soa.ttl, next + types.bitmapWithout(type === NSEC ? undefined : type));
}

/** Says that the zone below `cut` is not signed. The names below a cut are not ours (RFC 9824 §3.4). */
export function referralNsec(cut: Name, zone: LowerName, ttl: number): ResourceRecord {
  return record(cut, NSEC, ttl, firstNameBeside(lowerName(cut), zone) + AT_CUT.bitmapWithout());
}

/** The first possible name after `name` and all below it (RFC 4471 §3.1.2). After a zone's last comes its apex. */
function firstNameBeside(name: LowerName, zone: LowerName): Name {
  if (name === zone) return zone;
  const label = name.slice(1, nextLabel(name, 0));
  const parent = parentName(name);
  if (label.length < MAX_LABEL_BYTES && name.length < MAX_NAME_BYTES) return joinLabels([`${label}\0`], parent);
  const stem = label.replace(/\xff+$/, "");
  if (stem === "") return firstNameBeside(parent, zone);
  // Capitals sort as small letters do, so none follows "@".
  const raised = stem.endsWith("@") ? "[" : uint8(stem.charCodeAt(stem.length - 1) + 1);
  return joinLabels([stem.slice(0, -1) + raised], parent);
}

function range(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}
