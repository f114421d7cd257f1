// Reads the members out of a catalog zone (RFC 9432 §4).
import { RecordType } from "../../dns/codes.ts";
import { formatName, type LowerName, lowerName, type Name, parentName } from "../../dns/name.ts";
import { characterStrings } from "../../dns/record.ts";
import type { Steps } from "../../scheduling/turns.ts";
import { formatCount } from "../../text/numbers.ts";
import type { Zone } from "../file/zone.ts";

const { NS, PTR, TXT } = RecordType;
const VERSION = characterStrings(["2"]);
const MAX_MEMBERS = 100_000;

export interface Member {
  /** The first label of its name in the catalog. */
  readonly id: string;
  /** The catalog that may take it over: its `coo` property (§4.3.1). */
  readonly nextCatalog: LowerName | undefined;
}

/** By zone. */
export type Members = ReadonlyMap<LowerName, Member>;

export class BrokenCatalog extends Error {
  constructor(problem: string) {
    super(`the catalog is not valid: ${problem}`);
  }
}

/** Throws a BrokenCatalog. Records that mean nothing to us are passed over, as §3 demands. */
export function* readCatalog(zone: Zone): Steps<Members> {
  const { origin } = zone;
  if (!zone.has(origin, NS)) throw new BrokenCatalog("it has no NS record");
  const versions = zone.set(below("version", origin), TXT, false);
  if (versions.length !== 1 || versions[0]?.data !== VERSION) {
    throw new BrokenCatalog('"version" must have one TXT record, of "2"');
  }
  const list = below("zones", origin);
  const members = new Map<LowerName, Member>();
  for (const { name, type } of zone.all()) {
    yield;
    const node = lowerName(name);
    if (type !== PTR || parentName(node) !== list) continue;
    const member = pointerAt(node, zone) as LowerName;
    if (members.has(member)) throw new BrokenCatalog(`it lists ${formatName(member)} twice`);
    if (members.size === MAX_MEMBERS) {
      throw new BrokenCatalog(`it has more than the limit of ${formatCount(MAX_MEMBERS)} members`);
    }
    members.set(member, { id: node.slice(1, -list.length), nextCatalog: pointerAt(below("coo", node), zone) });
  }
  return members;
}

function pointerAt(owner: LowerName, zone: Zone): LowerName | undefined {
  const [pointer, second] = zone.set(owner, PTR, false, 2);
  if (second) throw new BrokenCatalog(`${formatName(owner)} has more than one PTR record`);
  return pointer && lowerName(pointer.data as Name);
}

/** Not `joinLabels`: a name that is too long is simply not found. */
function below(label: string, parent: LowerName): LowerName {
  return (String.fromCharCode(label.length) + label + parent) as LowerName;
}
