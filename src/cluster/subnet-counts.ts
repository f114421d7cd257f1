import { toBuffer } from "../dns/bytes.ts";
import { type Ip, isIpv4, type Subnet } from "../dns/ip.ts";

/** Knows which subnets hold an address, down to a /24 or an IPv6 /64. Smaller ones are judged by the one around them. */
export class SubnetCounts {
  /** Addresses in each of the smallest subnets, by its bytes. */
  private readonly addresses = new Map<string, number>();
  /** Smallest subnets in use in each subnet, by its family and hexadecimal digits. */
  private readonly subnets = new Map<string, number>();

  count(address: Ip, step: 1 | -1): void {
    const smallest = address.slice(0, isIpv4(address) ? 3 : 8);
    const after = addTo(this.addresses, smallest, step);
    if (after !== 0 && after !== step) return;
    for (let bits = 0; bits <= smallest.length * 8; bits += 4) addTo(this.subnets, keyOf(address, bits), step);
  }

  /** The prefix must be a multiple of four bits long, as that of a reverse name is. */
  isInUse({ base, prefixBits }: Subnet): boolean {
    return this.subnets.has(keyOf(base, Math.min(prefixBits, isIpv4(base) ? 24 : 64)));
  }
}

function keyOf(address: Ip, prefixBits: number): string {
  const digits = toBuffer(address).toString("hex");
  return [address.length, digits.slice(0, prefixBits / 4)].join();
}

function addTo(counts: Map<string, number>, key: string, step: number): number {
  const count = (counts.get(key) ?? 0) + step;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
  return count;
}
