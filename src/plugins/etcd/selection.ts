// Which entries answer a question.
import { RecordType } from "../../dns/codes.ts";
import type { LowerName } from "../../dns/name.ts";
import { isAddressType } from "../../dns/record.ts";
import { ipOfReverseName, isForwardZone } from "../../dns/reverse.ts";
import { nameBelow } from "../kubernetes/records.ts";
import type { Node } from "./node.ts";
import type { Entry } from "./store.ts";

export const NAME_SERVERS = "\x02ns\x03dns";
const APEX_ADDRESSES = "\x04apex\x03dns";

const { A, AAAA, CNAME, MX, NS, PTR, SRV, TXT } = RecordType;
/** The types that keys can give. */
export const STORED_TYPES: ReadonlySet<number> = new Set([A, AAAA, CNAME, MX, NS, PTR, SRV, TXT]);

export interface Selection {
  /** The one that was asked for, or CNAME. */
  readonly type: number;
  readonly entries: readonly Entry[];
}

type Read = (name: LowerName) => Promise<Node | undefined>;

const hasHost = ({ address, target }: Entry): boolean => Boolean(address ?? target);
const hasText = ({ text }: Entry): boolean => text !== "";
const isMailHost = (entry: Entry): boolean => entry.mail && hasHost(entry);

/** Undefined if there is no key. */
export async function select(read: Read, name: LowerName, type: number): Promise<Selection | undefined> {
  const node = await read(name);
  if (!node) return undefined;
  const entries = entriesOf(node, name, type);
  const mayBeAlias = isAddressType(type) || type === CNAME || (type === TXT && !entries[0]);
  return (mayBeAlias && isForwardZone(name) && aliasAmong(node.records(hasHost))) || { type, entries };
}

/** The apex's children are the zone's names, so that none of them makes it an alias. */
export async function selectAtApex(read: Read, zone: LowerName, type: number): Promise<Selection | undefined> {
  const readBelow = (labels: string): Promise<Node | undefined> | undefined => {
    const name = nameBelow(labels, zone);
    return name && read(name as LowerName);
  };
  if (type === NS) {
    const servers = await readBelow(NAME_SERVERS);
    return servers && { type, entries: servers.all(hasHost) };
  }
  const special = isAddressType(type) ? await readBelow(APEX_ADDRESSES) : undefined;
  const node = special ?? (await read(zone));
  if (!node) return undefined;
  const hosts = special ? node.all(hasHost) : node.own(hasHost);
  if (type === CNAME) return aliasAmong(hosts) ?? { type, entries: [] };
  if (!isAddressType(type)) return { type, entries: entriesOf(node, zone, type) };
  return aliasAmong(hosts) ?? { type, entries: hosts.length > 0 ? hosts : node.all(hasHost) };
}

function entriesOf(node: Node, name: LowerName, type: number): readonly Entry[] {
  if (isAddressType(type)) return node.records(hasHost);
  if (type === SRV) return node.all(hasHost);
  if (type === TXT) return node.records(hasText);
  if (type === MX) return node.records(isMailHost);
  // The children of a subnet's reverse name are addresses, each with its own PTR.
  if (type === PTR) return ipOfReverseName(name) ? node.records(hasHost) : node.own(hasHost);
  return [];
}

/** A CNAME can stand beside nothing else (RFC 1034 §3.6.2), so addresses win, and then the first name. */
function aliasAmong(hosts: readonly Entry[]): Selection | undefined {
  const isAlias = hosts.length > 0 && hosts.every(({ target }) => target);
  return isAlias ? { type: CNAME, entries: hosts.slice(0, 1) } : undefined;
}
