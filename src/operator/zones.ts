import { formatIp, parseSubnet } from "../dns/ip.ts";
import { formatName, isWithin, type LowerName, parseLowerName } from "../dns/name.ts";
import { reverseZones } from "../dns/reverse.ts";
import { quote } from "../text/printable.ts";
import { CLUSTER_DOMAIN, IDENTITY_ZONE } from "./names.ts";
import { SpecError } from "./spec-shape.ts";

/** In the whole spec, counting each reverse zone of a CIDR. */
const MAX_ZONES = 20_000;
const DNS_NAME = /^(?=.{1,253}$)[\w-]{1,63}(?:\.[\w-]{1,63})*$/;
const CLUSTER_ZONE = parseLowerName(CLUSTER_DOMAIN);

/** Gives each zone to one field of the spec. */
export class ZoneClaims {
  readonly #fields = new Map<LowerName, string>();

  /** Returns the zone as the Corefile spells it. Throws a SpecError. */
  claim(text: string, field: string): string {
    const subnet = parseSubnet(text);
    const spelling = subnet ? `${formatIp(subnet.base)}/${subnet.prefixBits}` : readName(text, field);
    for (const zone of subnet ? reverseZones(subnet) : [parseLowerName(spelling)]) {
      const first = this.#fields.get(zone);
      if (first) throw new SpecError(field, `the zone ${formatName(zone)} is already listed in ${first}`);
      this.#fields.set(zone, field);
    }
    if (this.#fields.size > MAX_ZONES) throw new SpecError(field, `the spec has more than ${MAX_ZONES} zones`);
    return spelling;
  }
}

function readName(text: string, field: string): string {
  if (text === ".") throw new SpecError(field, 'the zone "." cannot be listed; set spec.upstreamResolvers instead');
  const written = text.replace(/\.$/, "");
  if (!DNS_NAME.test(written)) {
    const rule = "write a CIDR, or labels of 1 to 63 letters, digits, _ and -, at most 253 characters in all";
    throw new SpecError(field, `${quote(text)} is not a zone; ${rule}`);
  }
  const name = written.toLowerCase();
  if (name === IDENTITY_ZONE || isWithin(parseLowerName(name), CLUSTER_ZONE)) {
    throw new SpecError(field, `${quote(text)} is answered by cluster DNS itself, and cannot be forwarded`);
  }
  return name;
}
