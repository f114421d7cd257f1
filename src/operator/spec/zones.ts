import { formatIp, parseSubnet } from "../../dns/ip.ts";
import { formatName, isWithin, type LowerName, parseLowerName, withoutFinalDot } from "../../dns/name.ts";
import { reverseZones } from "../../dns/reverse.ts";
import { quote } from "../../text/printable.ts";
import { IDENTITY_ZONE } from "../names.ts";
import { SpecError } from "./shape.ts";

/** In the whole spec, counting each reverse zone of a CIDR. */
const MAX_ZONES = 20_000;
/** The names that the spec's fields take. Corefile text takes any. */
export const PLAIN_NAME = /^(?=.{1,253}$)[\w-]{1,63}(?:\.[\w-]{1,63})*$/;

export interface Zone {
  /** As the Corefile spells it. */
  readonly text: string;
  /** A CIDR may stand for several. */
  readonly names: readonly LowerName[];
}

/** Gives each zone to one field of the spec. */
export class ZoneClaims {
  readonly #fields = new Map<LowerName, string>();

  constructor(private readonly clusterDomain: LowerName) {}

  /** Throws a SpecError. */
  claim(text: string, field: string): Zone {
    const subnet = parseSubnet(text);
    const spelling = subnet ? `${formatIp(subnet.base)}/${subnet.prefixBits}` : this.#readZone(text, field);
    const names = subnet ? reverseZones(subnet) : [parseLowerName(spelling)];
    for (const zone of names) {
      const first = this.#fields.get(zone);
      if (first) throw new SpecError(field, `the zone ${formatName(zone)} is already listed in ${first}`);
      this.#fields.set(zone, field);
    }
    if (this.#fields.size > MAX_ZONES) throw new SpecError(field, `the spec has more than ${MAX_ZONES} zones`);
    return { text: spelling, names };
  }

  #readZone(text: string, field: string): string {
    if (text === ".") throw new SpecError(field, 'the zone "." cannot be listed; set spec.upstreamResolvers instead');
    const name = readName(text, field, "a zone; write a CIDR, or");
    if (name === IDENTITY_ZONE || isWithin(parseLowerName(name), this.clusterDomain)) {
      throw new SpecError(field, `${quote(text)} is answered by cluster DNS itself, and cannot be forwarded`);
    }
    return name;
  }
}

/** In lower case, without the final dot. Throws a SpecError. */
export function readName(text: string, field: string, wanted = "a domain name; write"): string {
  const written = withoutFinalDot(text);
  if (PLAIN_NAME.test(written)) return written.toLowerCase();
  const rule = "labels of 1 to 63 letters, digits, _ and -, at most 253 characters in all";
  throw new SpecError(field, `${quote(text)} is not ${wanted} ${rule}`);
}
