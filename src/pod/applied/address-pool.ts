import { uint32 } from "../../dns/bytes.ts";
import { formatIp, type Ip, isIpv4, parseIp } from "../../dns/ip.ts";

export const FAMILIES = ["IPv4", "IPv6"] as const;
export type Family = (typeof FAMILIES)[number];

/** An address that no cluster has given out. */
export interface MadeUpAddress {
  readonly address: string;
  /** The object whose manifest it stands in for: a Service, a Pod, or the workload that will make the Pod. */
  readonly kind: string;
  readonly name: string;
  readonly namespace: string;
}

/** 240.0.0.0/4 is reserved (RFC 1112 §4), and 2001:db8::/32 is for examples (RFC 3849). Neither runs out. */
const FIRST_IPV4 = 0xf000_0000;
const IPV6_PREFIX = (parseIp("2001:db8:ffff::") as Ip).slice(0, -4);
const MAY_BE_OURS = /24\d\.\d+\.\d+\.\d+|2001:0?db8:ffff:[\da-f:]+/gi;

export class AddressPool {
  readonly madeUp = new Map<string, MadeUpAddress>();
  private readonly taken = new Set<Ip | undefined>();
  private readonly counts: Record<Family, number> = { IPv4: 0, IPv6: 0 };

  /** Keeps clear of every address that the text mentions, in whatever field. */
  avoid(text: string): void {
    for (const [written] of text.matchAll(MAY_BE_OURS)) this.taken.add(parseIp(written));
  }

  take(family: Family, { kind, name, namespace }: Omit<MadeUpAddress, "address">): string {
    for (;;) {
      const count = ++this.counts[family];
      const ip = (family === "IPv4" ? uint32(FIRST_IPV4 + count) : IPV6_PREFIX + uint32(count)) as Ip;
      if (this.taken.has(ip)) continue;
      const address = formatIp(ip);
      this.madeUp.set(address, { address, kind, name, namespace });
      return address;
    }
  }
}

export function familyOf(ip: Ip): Family {
  return isIpv4(ip) ? "IPv4" : "IPv6";
}
