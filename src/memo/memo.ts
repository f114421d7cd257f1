import { performance } from "node:perf_hooks";
import { type Ip, isIpv4 } from "../dns/ip.ts";
import { type Addon, loadAddon } from "../native/addon.ts";
import { type Packet, Sighting } from "../net/packet.ts";
import { Footprint, setFootprint } from "./footprint.ts";
import { type EncodedReply, Recipe } from "./recipe.ts";
import { tallies } from "./tallies.ts";
import { Variant, variantOfGroup, variantOfListener } from "./variants.ts";
import { versions } from "./versions.ts";

/** These two are as in native/memo.h. */
export const MAX_REMEMBERED_BYTES = 1232;
export const PLACES = 2 ** 16;
/**
 * At a cluster's usual load a reply is remembered at once, which saves its first repeat a pass through the chain.
 * In a flood of new names, only those that come again are.
 */
const STRANGERS_A_SECOND = 1000;
/** A client's entry, as native/repeats.c reads it: an id and an address for a query, an id and a variant for a reply. */
const ID_BYTES = 2;
const clientKey = Buffer.alloc(ID_BYTES + 16);
const clientVariant = Buffer.alloc(ID_BYTES + 4);

/** Clients for which this gives the same text get the same replies. It notes what it reads, as a plugin would. */
export type Grouping = (address: Ip) => string;

export interface Recalled {
  readonly length: number;
  readonly place: number;
}

let table: { readonly addon: Addon; readonly recipe: Recipe } | undefined;

/**
 * One listener's part of this thread's table of encoded replies, which the addon holds. It changes nothing but the
 * cost: a reply is given again only while all that its footprint read is as it was.
 */
export class Memo {
  private strangersLeft = 0;
  private refillAtMs = 0;

  private constructor(
    private readonly addon: Addon,
    private readonly recipe: Recipe,
    private readonly firstVariant: number,
    private readonly groupOf: Grouping | undefined,
  ) {}

  /** Undefined without the addon. */
  static of(listener: string, groupOf?: Grouping): Memo | undefined {
    const { addon } = loadAddon();
    const firstVariant = addon && variantOfListener(listener);
    if (!addon || !firstVariant) return undefined;
    table ??= attach(addon);
    return new Memo(addon, table.recipe, firstVariant, groupOf);
  }

  /** For IPv4 and IPv6. */
  get udpVariants(): [number, number] {
    const first = this.firstVariant + (this.groupOf ? Variant.ByGroup : 0);
    return [first, first + Variant.OverIpv6];
  }

  /** Writes the reply at `at`, with room for MAX_REMEMBERED_BYTES, and moves its metrics. */
  recall(packet: Packet, reply: Buffer, at: number): Recalled | Sighting {
    const { buffer, start, end, receivedAtMs } = packet;
    const found = this.addon.recall(this.variantOf(packet), buffer, start, end, receivedAtMs, reply, at);
    return found > 0 ? { length: found >> 16, place: found & 0xffff } : found;
  }

  /** Whether the reply to a query that `recall` did not know is worth remembering. */
  wants(sighting: Sighting, nowMs: number): boolean {
    if (sighting === Sighting.Familiar) return true;
    if (nowMs >= this.refillAtMs) {
      this.strangersLeft = STRANGERS_A_SECOND;
      this.refillAtMs = nowMs + 1000;
    }
    return this.strangersLeft-- > 0;
  }

  /** Returns the reply's place, or undefined if it cannot be repeated. */
  remember(packet: Packet, footprint: Footprint, reply: EncodedReply): number | undefined {
    const length = reply.end - reply.start;
    if (!footprint.isRepeatable || length > MAX_REMEMBERED_BYTES) return undefined;
    if (this.groupOf && packet.client.transport === "udp") this.rememberGroup(packet);
    if (!this.recipe.write(footprint, reply)) return undefined;
    const { buffer, start, end } = packet;
    const place = this.addon.remember(this.variantOf(packet), buffer, start, end, reply.buffer, reply.start, length);
    return place < 0 ? undefined : place;
  }

  /** The addon cannot work out a client's group, so it finds that in the table too. */
  private rememberGroup(packet: Packet): void {
    const { address } = packet.client;
    const footprint = new Footprint(false);
    setFootprint(footprint);
    clientVariant.writeInt32BE(this.variantOf(packet), ID_BYTES);
    setFootprint(undefined);
    const { length } = clientVariant;
    if (!this.recipe.write(footprint, { reply: undefined, buffer: clientVariant, start: 0, end: length })) return;
    clientKey.fill(0).write(address, ID_BYTES, "latin1");
    const variant = this.udpVariants[isIpv4(address) ? 0 : 1];
    this.addon.remember(variant, clientKey, 0, clientKey.length, clientVariant, 0, length);
  }

  /** All that a plugin can learn of the client and still be repeatable. */
  private variantOf({ client: { address, transport } }: Packet): number {
    const first = this.groupOf ? variantOfGroup(this.firstVariant, this.groupOf(address)) : this.firstVariant;
    return first + (transport === "udp" ? 0 : Variant.OverTcp) + (isIpv4(address) ? 0 : Variant.OverIpv6);
  }
}

function attach(addon: Addon): typeof table & object {
  const recipe = new Recipe();
  // Read in this order, the addon's clock is never behind ours. The best of several is ahead by under a microsecond.
  const origins = Array.from({ length: 8 }, () => Number(process.hrtime.bigint()) / 1e6 - performance.now());
  addon.attachMemo(versions, tallies, recipe.bytes, Math.max(...origins));
  return { addon, recipe };
}
