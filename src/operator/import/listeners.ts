// Which blocks the Service reaches, and where they listen in the operator's Pods.
import { directiveOf } from "../../check/rules/block.ts";
import type { Directive, Token } from "../../corefile/syntax.ts";
import { ANY_IPV4, ANY_IPV6, isLoopback, parseIp, parseScopedIp } from "../../dns/ip.ts";
import { ROOT } from "../../dns/name.ts";
import type { Installation } from "../../installation/installation.ts";
import type { Plan, PlannedBlock } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import { DNS_PORT } from "../names.ts";
import { quoteLine, type Remarks } from "./remarks.ts";
import { spellZone, wordAt } from "./syntax.ts";

/** The old Pods, for the steps that move a Corefile out of them. */
export interface Origin {
  readonly installation: Installation;
  readonly plan: Plan;
  /** The port on which they got the cluster's queries. */
  readonly servedPort: number;
  readonly remarks: Remarks;
}

export function findServedPort({ blocks }: Plan, { services }: Installation): number {
  const portsOf = (some: readonly PlannedBlock[]): number[] =>
    some.flatMap(({ keys }) => keys.filter(({ scheme }) => scheme === "dns").map(({ port }) => port));
  const target = services[0]?.dnsTarget;
  if (target !== undefined && portsOf(blocks).includes(target)) return target;
  const likely = [
    blocks.filter((block) => directiveOf(block, "kubernetes")),
    blocks.filter(({ zones }) => zones.includes(ROOT)),
    blocks,
  ].map(portsOf);
  const ports = likely.find((each) => each.length > 0) ?? [];
  return ports.includes(53) ? 53 : (ports[0] ?? 53);
}

/** The block's keys in the operator's Pods, which have one port. With none, the block is left out. */
export function moveKeys(block: PlannedBlock, { servedPort, remarks }: Origin): Token[] {
  return block.keys.flatMap(({ token, scheme, zone, port }) => {
    const leaveOut = (reason: string, suggestion: string): [] => {
      remarks.gap(token, `${quote(token.text)} is left out: ${reason}`, suggestion);
      return [];
    };
    const ifWanted = "add its block to extraServerBlocks, with no port, if all clients should get it";
    if (scheme !== "dns") return leaveOut(`the operator does not serve ${scheme}://`, "serve it with the chart");
    if (port !== servedPort) return leaveOut(`it is on port ${port}, and the cluster asks ${servedPort}`, ifWanted);
    if (isPrivate(block)) return leaveOut("only its own Pod could ask it", ifWanted);
    return wordAt(token, `${spellZone(zone)}:${DNS_PORT}`);
  });
}

export function moveBind(bind: Directive, { remarks }: Origin): [] {
  // An interface, or every address, takes in the one to which a Service sends.
  const isGeneral = ({ text }: Token): boolean => {
    const address = parseScopedIp(text)?.address;
    return !address || address === ANY_IPV4 || address === ANY_IPV6 || isLoopback(address);
  };
  if (bind.args.every(isGeneral)) remarks.harmless(bind);
  else {
    const problem = `${quoteLine(bind)} is left out: the operator's Pods listen only on their own addresses`;
    remarks.gap(bind.name, problem, "point its clients at the DNS Service, or keep this server for them");
  }
  return [];
}

function isPrivate({ settings }: PlannedBlock): boolean {
  return settings.addresses?.map(parseIp).every((address) => address && isLoopback(address)) ?? false;
}
