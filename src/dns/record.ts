import { type Bytes, readUint32, uint8, uint16, uint32 } from "./bytes.ts";
import { RecordClass, RecordType } from "./codes.ts";
import { type Ip, isIpv4 } from "./ip.ts";
import { type Field, LAYOUTS, widthOf } from "./layouts.ts";
import { type Name, nextLabel } from "./name.ts";

/** Records of every type have this one shape, so code that only moves them about need know no type. */
export interface ResourceRecord {
  readonly name: Name;
  readonly type: number;
  readonly class: number;
  readonly ttl: number;
  /** As on the wire, but with no name compressed: it means the same in any message. */
  readonly data: Bytes;
}

export const NO_RECORDS: readonly ResourceRecord[] = [];

/** Type, class, TTL and the length of the data. */
export const RECORD_HEADER_BYTES = 10;

export function record(
  name: Name,
  type: number,
  ttl: number,
  data: Bytes,
  recordClass: number = RecordClass.IN,
): ResourceRecord {
  return { name, type, class: recordClass, ttl, data };
}

export function withTtl(original: ResourceRecord, ttl: number): ResourceRecord {
  return original.ttl === ttl ? original : record(original.name, original.type, ttl, original.data, original.class);
}

export function withOwner(original: ResourceRecord, name: Name): ResourceRecord {
  return record(name, original.type, original.ttl, original.data, original.class);
}

export function uncompressedBytes(records: readonly ResourceRecord[]): number {
  let total = 0;
  for (let at = 0; at < records.length; at++) {
    const { name, data } = records[at] as ResourceRecord;
    total += name.length + RECORD_HEADER_BYTES + data.length;
  }
  return total;
}

export function addressType(ip: Ip): number {
  return isIpv4(ip) ? RecordType.A : RecordType.AAAA;
}

export function isTransferType(type: number | undefined): boolean {
  return type === RecordType.AXFR || type === RecordType.IXFR;
}

export function isAddressType(type: number): boolean {
  return type === RecordType.A || type === RecordType.AAAA;
}

export function addressRecord(name: Name, ttl: number, ip: Ip): ResourceRecord {
  return record(name, addressType(ip), ttl, ip);
}

export interface Srv {
  readonly priority: number;
  readonly weight: number;
  readonly port: number;
  readonly target: Name;
}

export function srvRecord(name: Name, ttl: number, { priority, weight, port, target }: Srv): ResourceRecord {
  return record(name, RecordType.SRV, ttl, uint16(priority) + uint16(weight) + uint16(port) + target);
}

export interface Soa {
  readonly primary: Name;
  readonly mailbox: Name;
  readonly serial: number;
  readonly refresh: number;
  readonly retry: number;
  readonly expire: number;
  readonly minimum: number;
}

export function soaRecord(name: Name, ttl: number, soa: Soa): ResourceRecord {
  const numbers = [soa.serial, soa.refresh, soa.retry, soa.expire, soa.minimum].map(uint32);
  return record(name, RecordType.SOA, ttl, [soa.primary, soa.mailbox, ...numbers].join(""));
}

export function serialOf(soa: ResourceRecord): number {
  return readUint32(soa.data, soa.data.length - 20);
}

/** Serials wrap around (RFC 1982 §3.2). */
export function isLaterSerial(serial: number, other: number): boolean {
  return ((serial - other) | 0) > 0;
}

/** The data of a TXT or HINFO record. A text longer than a string can be, 255 bytes, takes several. */
export function characterStrings(texts: readonly Bytes[]): Bytes {
  return texts
    .flatMap((text) => text.match(/.{1,255}/gs) ?? [""])
    .map((part) => uint8(part.length) + part)
    .join("");
}

/** Cuts a record's data into its fields. Data that has no known layout is one opaque field. */
export function splitFields({ type, data }: ResourceRecord): [Field, Bytes][] {
  let end = 0;
  return (LAYOUTS.get(type) ?? ["opaque"]).map((field) => {
    const start = end;
    end = endOfField(field, data, start);
    return [field, data.slice(start, end)];
  });
}

function endOfField(field: Field, data: Bytes, start: number): number {
  if (field === "name") {
    let at = start;
    while (data.charCodeAt(at) > 0) at = nextLabel(data, at);
    return at + 1;
  }
  const width = widthOf(field);
  if (width === "rest") return data.length;
  return start + (width === "prefixed" ? data.charCodeAt(start) + 1 : width);
}

/** The first name in a record's data: where a CNAME, NS, PTR, MX or SRV points, or an SOA's primary. */
export function targetOf(original: ResourceRecord): Name | undefined {
  return splitFields(original).find(([field]) => field === "name")?.[1] as Name | undefined;
}

export function withTarget(original: ResourceRecord, target: Name): ResourceRecord {
  const fields = splitFields(original);
  const first = fields.findIndex(([field]) => field === "name");
  const data = fields.map(([, bytes], at) => (at === first ? target : bytes)).join("");
  return record(original.name, original.type, original.ttl, data, original.class);
}

/** A counted loop, because the cache asks this of nearly every reply. */
export function hasType(records: readonly ResourceRecord[], type: number): boolean {
  for (let at = 0; at < records.length; at++) if ((records[at] as ResourceRecord).type === type) return true;
  return false;
}
