import type { Complaint, Token } from "../../corefile/syntax.ts";
import {
  ANY_IPV4,
  ANY_IPV6,
  formatScopedIp,
  formatSocketAddress,
  type Ip,
  isLoopback,
  parseScopedIp,
  type ScopedIp,
  type SocketAddress,
} from "../../dns/ip.ts";
import { DNS_PORT } from "../../dns/message.ts";
import { type LowerName, ROOT } from "../../dns/name.ts";
import type { ForwardRule } from "../../plugins/forward/index.ts";
import type { Steps } from "../../scheduling/turns.ts";
import { listenAddressesOf } from "../../server/block-settings.ts";
import { SYSTEM_RESOLV_CONF } from "../../server/host.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import type { RuleSearch } from "./block.ts";
import { forwardedZones, forwardsOf } from "./forwarding.ts";
import { mayRewriteNames } from "./rewriting.ts";
import { covers, lineage, ZoneIndex } from "./zones.ts";

/** What is known of the network in which the server runs. */
export interface Network {
  /** Those of the server's own resolv.conf. */
  readonly nameservers: readonly ScopedIp[];
  /** Its addresses, besides the loopback ones. */
  readonly addresses: readonly Ip[];
  /** Where the Services in front of it lead. */
  readonly servicePorts?: readonly ServicePort[];
}

export interface ServicePort {
  readonly address: Ip;
  readonly port: number;
  readonly target: number;
}

export interface UpstreamTarget extends SocketAddress {
  readonly token: Token;
  readonly scheme: string;
}

const LOCALHOST = parseScopedIp("127.0.0.1") as ScopedIp;

export function* forwardLoop(blocks: readonly PlannedBlock[], network: Network): RuleSearch {
  const routes = new OwnRoutes(network);
  for (const block of blocks) yield* routes.add(block);
  for (const block of blocks) {
    for (const forward of forwardsOf(block)) {
      const target = yield* routes.targetLeadingBack(forward, block);
      yield target && loopThrough(target, network);
    }
  }
}

/** What a block does with a query that comes back to the server. */
interface BlockForwarding {
  /** The places of its `forward` directives in their list. */
  readonly byZone: ZoneIndex<number>;
  readonly rewritesNames: boolean;
}

/** Follows a forwarded query for as long as it stays within this server. */
class OwnRoutes {
  /** By `listenerKey`. */
  private readonly listeners = new Map<string, Map<LowerName, PlannedBlock>>();
  private readonly forwardings = new Map<PlannedBlock, BlockForwarding>();

  constructor(private readonly network: Network) {}

  *add(block: PlannedBlock): Steps {
    // A view may well turn the forwarded query away.
    if (block.settings.view !== undefined) return;
    for (const key of block.keys) {
      for (const { scheme, port, host } of listenAddressesOf(key, block.settings)) {
        const id = listenerKey(scheme, port, host === "" ? undefined : parseScopedIp(host));
        this.listeners.set(id, (this.listeners.get(id) ?? new Map()).set(key.zone, block));
      }
      yield;
    }
  }

  *targetLeadingBack(forward: ForwardRule, block: PlannedBlock): Steps<UpstreamTarget | undefined> {
    for (const target of targetsOf(forward, this.network).filter((each) => this.listenerAt(each))) {
      for (const zone of yield* forwardedZones(forward, block)) {
        if (yield* this.leadsTo(block, target, zone)) return target;
      }
    }
    return undefined;
  }

  private *leadsTo(goal: PlannedBlock, first: UpstreamTarget, zone: LowerName): Steps<boolean> {
    // A Set's iterator also visits what is added on the way.
    const reached = new Set([this.receiverOf(first, zone)]);
    for (const block of reached) {
      yield;
      if (!block) continue;
      const { byZone, rewritesNames } = yield* this.forwardingOf(block);
      // A new name may belong to another block.
      if (zone !== ROOT && rewritesNames) continue;
      if (block === goal) return true;
      const forward = yield* firstToTake(zone, forwardsOf(block), byZone);
      for (const target of forward ? targetsOf(forward, this.network) : []) reached.add(this.receiverOf(target, zone));
    }
    return false;
  }

  private listenerAt(target: UpstreamTarget): ReadonlyMap<LowerName, PlannedBlock> | undefined {
    const { scheme, address, port } = target;
    const behindService = servicePortAt(target, this.network)?.target;
    if (behindService) return this.listeners.get(listenerKey(scheme, behindService));
    const isOwn = isLoopback(address) || isWildcard(address) || this.network.addresses.includes(address);
    const bound = this.listeners.get(listenerKey(scheme, port, target));
    return bound ?? (isOwn ? this.listeners.get(listenerKey(scheme, port)) : undefined);
  }

  private receiverOf(target: UpstreamTarget, name: LowerName): PlannedBlock | undefined {
    const blocks = this.listenerAt(target);
    const zone = blocks && lineage(name).findLast((each) => blocks.has(each));
    return zone && blocks.get(zone);
  }

  private *forwardingOf(block: PlannedBlock): Steps<BlockForwarding> {
    const known = this.forwardings.get(block);
    if (known) return known;
    const forwarding = { byZone: new ZoneIndex<number>(), rewritesNames: mayRewriteNames(block) };
    for (const [place, { from }] of forwardsOf(block).entries()) {
      forwarding.byZone.add(from, place);
      yield;
    }
    this.forwardings.set(block, forwarding);
    return forwarding;
  }
}

function* firstToTake(
  name: LowerName,
  forwards: readonly ForwardRule[],
  byZone: ZoneIndex<number>,
): Steps<ForwardRule | undefined> {
  let first = forwards.length;
  for (const places of byZone.covering(name)) {
    for (const place of places) {
      if (place >= first) break;
      if (!(yield* covers((forwards[place] as ForwardRule).except, name))) first = place;
    }
  }
  return forwards[first];
}

function servicePortAt({ address, port }: UpstreamTarget, { servicePorts }: Network): ServicePort | undefined {
  return servicePorts?.find((each) => each.address === address && each.port === port);
}

function loopThrough(target: UpstreamTarget, network: Network): Complaint {
  const otherFile = servicePortAt(target, network)
    ? "give the Pod the node's resolv.conf with dnsPolicy: Default"
    : "point the kubelet's resolvConf past the local stub, as at /run/systemd/resolve/resolv.conf";
  const isFromFile = target.token.text === SYSTEM_RESOLV_CONF;
  return {
    at: target.token,
    rule: "forward-loop",
    problem: `${formatSocketAddress(target)}${isFromFile ? `, from ${SYSTEM_RESOLV_CONF},` : ""} leads back to this block, so queries circle, and with "loop" the server exits`,
    suggestion: isFromFile ? `name a real upstream, or ${otherFile}` : "name a real upstream",
  };
}

export function targetsOf({ to }: ForwardRule, { nameservers }: Network): UpstreamTarget[] {
  return to.flatMap((upstream) => {
    const { token } = upstream;
    if (token.text === SYSTEM_RESOLV_CONF)
      return nameservers.map((server) => ({ token, scheme: "dns", ...server, port: DNS_PORT }));
    if (upstream.kind === "address") return upstream;
    const isLocalhost = upstream.kind === "host" && /^localhost\.?$/i.test(upstream.host);
    return isLocalhost ? { ...upstream, ...LOCALHOST } : [];
  });
}

/** Without `host`, the key of a listener on every address. */
function listenerKey(scheme: string, port: number, host?: ScopedIp): string {
  return `${scheme} ${port} ${!host || isWildcard(host.address) ? "" : formatScopedIp(host)}`;
}

function isWildcard(address: string): boolean {
  return address === ANY_IPV4 || address === ANY_IPV6;
}
