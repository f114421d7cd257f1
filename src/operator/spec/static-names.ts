// `hosts` and `rewrites`: names that the spec itself gives a meaning.
import { type Ip, parseIp, unmapIp } from "../../dns/ip.ts";
import { isWithin, type LowerName, parseLowerName } from "../../dns/name.ts";
import { quote } from "../../text/printable.ts";
import { type Spec, SpecError } from "./shape.ts";
import { readName } from "./zones.ts";

export interface HostEntry {
  readonly field: string;
  readonly address: Ip;
  readonly name: LowerName;
}

export interface Rewrite {
  readonly field: string;
  /** Then it is about the names below `from` and `to`, and not about those two. */
  readonly isWildcard: boolean;
  readonly from: LowerName;
  readonly to: LowerName;
}

export function readHosts(hosts: Spec["hosts"]): HostEntry[] {
  return hosts.flatMap(({ ip, hostnames }, index) => {
    const address = parseIp(ip);
    if (!address) throw new SpecError(`spec.hosts[${index}].ip`, `${quote(ip)} is not an IP address`);
    if (hostnames.length === 0) throw new SpecError(`spec.hosts[${index}].hostnames`, "is empty; list at least one");
    return hostnames.map((text, at) => {
      const field = `spec.hosts[${index}].hostnames[${at}]`;
      return { field, address: unmapIp(address), name: parseLowerName(readName(text, field)) };
    });
  });
}

/** The most specific first, which is the order in which they must be tried. */
export function readRewrites(rewrites: Spec["rewrites"], clusterZone: LowerName): Rewrite[] {
  const fields = new Map<string, string>();
  const read = rewrites.map(({ from: fromText, to: toText }, index) => {
    const field = `spec.rewrites[${index}]`;
    const isWildcard = fromText.startsWith("*.");
    const readSide = (text: string, side: string): LowerName =>
      parseLowerName(readName(text.replace(/^\*\./, ""), `${field}.${side}`));
    const [from, to] = [readSide(fromText, "from"), readSide(toText, "to")];
    if (toText.startsWith("*.") !== isWildcard) {
      throw new SpecError(`${field}.to`, 'either both names begin with "*.", or neither does');
    }
    if (isWildcard && isWithin(clusterZone, from)) {
      throw new SpecError(`${field}.from`, `${quote(fromText)} would hide every name in the cluster`);
    }
    const first = fields.get(`${isWildcard} ${from}`);
    if (first) throw new SpecError(`${field}.from`, `${quote(fromText)} is already rewritten by ${first}`);
    fields.set(`${isWildcard} ${from}`, field);
    return { field, isWildcard, from, to };
  });
  return read.sort((a, b) => Number(a.isWildcard) - Number(b.isWildcard) || b.from.length - a.from.length);
}
