// A query stays in the block of the name that was asked, even after a rewrite. So each block needs the static names
// that lie in its zones, and whatever answers the names that its rewrites lead to.
import { append } from "../collections/groups.ts";
import { formatName, isWithin, type LowerName, parseLowerName, ROOT } from "../dns/name.ts";
import { reverseName } from "../dns/reverse.ts";
import { ZoneMap } from "../dns/zone-map.ts";
import { quote } from "../text/printable.ts";
import { IDENTITY_ZONE } from "./names.ts";
import type { Server, Settings } from "./spec/settings.ts";
import { SpecError } from "./spec/shape.ts";
import type { HostEntry, Rewrite } from "./spec/static-names.ts";

export interface StubZone {
  readonly zone: LowerName;
  readonly server: Server;
}

export interface BlockContent {
  readonly hosts: readonly HostEntry[];
  readonly rewrites: readonly Rewrite[];
  /** The zones of other servers that its rewrites lead to. */
  readonly stubZones: readonly StubZone[];
  readonly leadsToCluster: boolean;
  readonly leadsToDefault: boolean;
}

/** A server's block, the default one, or one whose text is not ours to add to. */
type Owner = Server | "default" | "foreign";

interface Claim {
  readonly zone: LowerName;
  readonly owner: Owner;
}

export class Blocks {
  readonly #settings: Settings;
  readonly #clusterZone: LowerName;
  readonly #claims: readonly Claim[];
  readonly #byZone: ZoneMap<Claim>;
  readonly #hosts = new Map<Owner, HostEntry[]>();
  readonly #rewrites = new Map<Owner, Rewrite[]>();

  /** Throws a SpecError for a name that would never be answered. */
  constructor(settings: Settings) {
    const claims = (owner: Owner, zones: readonly LowerName[]): Claim[] => zones.map((zone) => ({ zone, owner }));
    this.#settings = settings;
    this.#clusterZone = parseLowerName(settings.clusterDomain);
    const written = [
      ...settings.servers.flatMap((server) => server.zones.flatMap(({ names }) => claims(server, names))),
      ...claims("default", [ROOT]),
    ];
    refuseHidden(settings.extraServerBlocks.zones, written);
    this.#claims = [
      ...claims("default", [this.#clusterZone]),
      ...written,
      ...claims("foreign", [parseLowerName(IDENTITY_ZONE), ...settings.extraServerBlocks.zones]),
    ];
    this.#byZone = new ZoneMap(this.#claims.map((claim) => [claim.zone, claim]));
    for (const host of settings.hosts) {
      const owners = [this.#ownClaim(host.name, host.field).owner, this.#claimOf(reverseName(host.address)).owner];
      for (const owner of new Set(owners)) append(this.#hosts, owner, host);
    }
    for (const rewrite of settings.rewrites) {
      append(this.#rewrites, this.#ownClaim(rewrite.from, `${rewrite.field}.from`).owner, rewrite);
    }
  }

  /** The longest match wins, so a block for `local` would be sent the cluster's names unless they have a key too. */
  get clusterNeedsKey(): boolean {
    const isAbove = ({ zone, owner }: Claim): boolean =>
      owner !== "default" && zone !== ROOT && isWithin(this.#clusterZone, zone);
    return this.#claimOf(this.#clusterZone).owner === "default" && this.#claims.some(isAbove);
  }

  contentOf(block: Server | "default"): BlockContent {
    const rewrites = this.#rewrites.get(block) ?? [];
    if (block !== "default") for (const rewrite of rewrites) this.#refuseIfForwardedByText(rewrite);
    const reached = new Set(rewrites.flatMap((rewrite) => this.#claimsReachedBy(rewrite)));
    const targets = rewrites.flatMap((rewrite) => this.#settings.hosts.filter(({ name }) => leadsTo(rewrite, name)));
    return {
      hosts: [...new Set([...(this.#hosts.get(block) ?? []), ...targets])],
      rewrites,
      stubZones: [...reached].flatMap(({ zone, owner }) =>
        typeof owner === "string" || owner === block ? [] : { zone, server: owner },
      ),
      leadsToCluster: reached.has(this.#claimOf(this.#clusterZone)),
      leadsToDefault: reached.has(this.#claimOf(ROOT)),
    };
  }

  #claimsReachedBy({ field, isWildcard, to }: Rewrite): Claim[] {
    const below = isWildcard ? this.#claims.filter(({ zone }) => isWithin(zone, to)) : [];
    return [to, ...below.map(({ zone }) => zone)].map((name) => this.#ownClaim(name, `${field}.to`));
  }

  /** Only the default block has the directives that would take the target. */
  #refuseIfForwardedByText({ field, isWildcard, to }: Rewrite): void {
    const takes = (zone: LowerName): boolean =>
      (isWithin(to, zone) && this.#claimOf(to).zone === ROOT) || (isWildcard && isWithin(zone, to));
    if (!this.#settings.extraDirectives.forwarded.some(takes)) return;
    const problem = "a forward in spec.extraDirectives takes this name, and a server's block cannot reach that";
    throw new SpecError(`${field}.to`, `${problem}; list its zone in spec.servers`);
  }

  #claimOf(name: LowerName): Claim {
    return this.#byZone.match(name) as Claim;
  }

  #ownClaim(name: LowerName, field: string): Claim {
    const claim = this.#claimOf(name);
    if (claim.owner !== "foreign") return claim;
    throw new SpecError(field, "a block of spec.extraServerBlocks answers for this name; write it in that block");
  }
}

/** With a `view` such a block would load, and never be reached. */
function refuseHidden(zones: readonly LowerName[], earlier: readonly Claim[]): void {
  const taken = new Set(earlier.map(({ zone }) => zone));
  const hidden = zones.find((zone) => taken.has(zone));
  if (!hidden) return;
  const problem = `the operator's own block for ${quote(formatName(hidden))} comes first, and takes every query`;
  throw new SpecError("spec.extraServerBlocks", `${problem}; narrow the zone`);
}

function leadsTo({ isWildcard, to }: Rewrite, name: LowerName): boolean {
  return isWildcard ? isWithin(name, to) : name === to;
}
