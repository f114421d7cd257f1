import { toBuffer, toBytes } from "./bytes.ts";
import { type Ip, isIpv4, type Subnet } from "./ip.ts";
import { isWithin, joinLabels, type LowerName, parseLowerName, splitLabels } from "./name.ts";

/** How one family spells addresses as names (RFC 1035 §3.5, RFC 3596 §2.5). */
interface ReverseTree {
  readonly root: LowerName;
  readonly addressBytes: number;
  readonly bitsPerLabel: number;
  readonly radix: number;
  readonly label: RegExp;
}

export const IN_ADDR_ARPA = parseLowerName("in-addr.arpa");
export const IP6_ARPA = parseLowerName("ip6.arpa");

const OCTET = /^(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)$/;
const IPV4: ReverseTree = { root: IN_ADDR_ARPA, addressBytes: 4, bitsPerLabel: 8, radix: 10, label: OCTET };
const IPV6: ReverseTree = { root: IP6_ARPA, addressBytes: 16, bitsPerLabel: 4, radix: 16, label: /^[\da-f]$/ };

function digitsOf(ip: Ip): number[] {
  const bytes = [...toBuffer(ip)];
  return isIpv4(ip) ? bytes : bytes.flatMap((byte) => [byte >> 4, byte & 15]);
}

function nameOf(digits: readonly number[], { root, radix }: ReverseTree): LowerName {
  return joinLabels(digits.map((digit) => digit.toString(radix)).reverse(), root) as LowerName;
}

export function reverseName(ip: Ip): LowerName {
  return nameOf(digitsOf(ip), isIpv4(ip) ? IPV4 : IPV6);
}

/** The zones that together cover a subnet: one if its prefix ends between labels, else all at the next label. */
export function reverseZones({ base, prefixBits }: Subnet): LowerName[] {
  const tree = isIpv4(base) ? IPV4 : IPV6;
  const labelCount = Math.ceil(prefixBits / tree.bitsPerLabel);
  const digits = digitsOf(base).slice(0, labelCount);
  return Array.from({ length: 2 ** (labelCount * tree.bitsPerLabel - prefixBits) }, (_, step) =>
    nameOf(
      digits.map((digit, at) => (at === labelCount - 1 ? digit + step : digit)),
      tree,
    ),
  );
}

/** The addresses whose reverse names are `name` or lie below it. */
export function subnetOfReverseName(name: LowerName): Subnet | undefined {
  const tree = [IPV4, IPV6].find(({ root }) => isWithin(name, root));
  if (!tree) return undefined;
  const labels = splitLabels(name).slice(0, -2).reverse();
  const prefixBits = labels.length * tree.bitsPerLabel;
  if (prefixBits > tree.addressBytes * 8 || !labels.every((label) => tree.label.test(label))) return undefined;
  const base = Buffer.alloc(tree.addressBytes);
  if (tree === IPV4) base.set(labels.map(Number));
  else base.write(labels.join("").padEnd(32, "0"), "hex");
  return { base: toBytes(base) as Ip, prefixBits };
}

export function ipOfReverseName(name: LowerName): Ip | undefined {
  const subnet = subnetOfReverseName(name);
  return subnet && subnet.prefixBits === subnet.base.length * 8 ? subnet.base : undefined;
}

export function isForwardZone(zone: LowerName): boolean {
  return !isWithin(zone, IN_ADDR_ARPA) && !isWithin(zone, IP6_ARPA);
}
