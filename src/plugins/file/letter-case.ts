import { RecordType } from "../../dns/codes.ts";
import { lowerName, type Name } from "../../dns/name.ts";
import { type ResourceRecord, record, splitFields } from "../../dns/record.ts";

const { NS, SOA, CNAME, MX, SVCB, HTTPS } = RecordType;
const LOWER_CASE_DATA = new Set<number>([NS, SOA, CNAME, MX, SVCB, HTTPS]);

/** As CoreDNS has them. The owner of an SRV keeps its case, because DNS-SD shows it to people. */
export function inLowerCase(original: ResourceRecord): ResourceRecord {
  const { name, type, ttl } = original;
  const data = LOWER_CASE_DATA.has(type)
    ? splitFields(original)
        .map(([field, bytes]) => (field === "name" ? lowerName(bytes as Name) : bytes))
        .join("")
    : original.data;
  return record(type === RecordType.SRV ? name : lowerName(name), type, ttl, data, original.class);
}
