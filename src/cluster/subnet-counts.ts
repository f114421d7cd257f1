import { type Bytes, uint8 } from "../dns/bytes.ts";
import { type Ip, isIpv4, maskIp, type Subnet } from "../dns/ip.ts";

/** For each length in bytes, the prefixes in use. The longest count their addresses, and the others their children. */
type Levels = readonly Map<Bytes, number>[];

const IPV4_BYTES = 3;
const IPV6_BYTES = 8;

/** One that is smaller than a /24, or an IPv6 /64, is judged by the one around it. */
export function countedSubnet({ base, prefixBits }: Subnet): Subnet {
  const bits = Math.min(prefixBits, 8 * (isIpv4(base) ? IPV4_BYTES : IPV6_BYTES));
  return { base: maskIp(base, bits), prefixBits: bits };
}

/** Knows which subnets hold an address. */
export class SubnetCounts {
  private readonly ipv4 = levelsUpTo(IPV4_BYTES);
  private readonly ipv6 = levelsUpTo(IPV6_BYTES);

  count(address: Ip, step: 1 | -1): void {
    const levels = isIpv4(address) ? this.ipv4 : this.ipv6;
    for (let bytes = levels.length - 1; bytes >= 0; bytes--) {
      const counts = levels[bytes] as Map<Bytes, number>;
      const prefix = address.slice(0, bytes);
      const before = counts.get(prefix) ?? 0;
      if (before + step === 0) counts.delete(prefix);
      else counts.set(prefix, before + step);
      if (before !== 0 && before + step !== 0) return;
    }
  }

  /** The prefix must be a multiple of four bits long, as that of a reverse name is. */
  isInUse(subnet: Subnet): boolean {
    const { base, prefixBits: bits } = countedSubnet(subnet);
    const levels = isIpv4(base) ? this.ipv4 : this.ipv6;
    const has = (prefix: Bytes): boolean => levels[prefix.length]?.has(prefix) === true;
    const whole = base.slice(0, bits >> 3);
    if (bits % 8 === 0) return has(whole);
    for (let low = 0; low < 16; low++) if (has(whole + uint8(base.charCodeAt(whole.length) | low))) return true;
    return false;
  }
}

function levelsUpTo(maxBytes: number): Levels {
  return Array.from({ length: maxBytes + 1 }, () => new Map());
}
