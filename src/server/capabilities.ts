import type { TLSSocket, TlsOptions } from "node:tls";
import { append } from "../collections/groups.ts";
import type { LowerName } from "../dns/name.ts";
import type { ResourceRecord } from "../dns/record.ts";
import type { Grouping } from "../memo/memo.ts";
import type { Middleware } from "./handler.ts";
import type { Query } from "./query.ts";

/** A typed slot through which plugins, and the server, find one another without knowing any names. */
export interface Capability<Value> {
  readonly description: string;
  /** Never set: it only carries the type. */
  readonly valueType?: Value;
}

export function capability<Value>(description: string): Capability<Value> {
  return { description };
}

/** What the plugins of a block, or of a load, offer one another. */
export class Provided {
  private readonly values = new Map<Capability<unknown>, unknown[]>();

  add<Value>(capability: Capability<Value>, value: Value): void {
    append(this.values, capability, value);
  }

  find<Value>(capability: Capability<Value>): readonly Value[] {
    return (this.values.get(capability) ?? []) as Value[];
  }
}

/** Has a say in `/ready`. */
export const READINESS = capability<{ readonly name: string; isReady(): boolean }>("readiness");

/** Adds `plugin/label` entries to a query's metadata. Called only in a block that has `metadata`. */
export const METADATA = capability<(query: Query, labels: Map<string, () => string>) => void>("metadata");

/**
 * Gives a zone for a transfer: its SOA, then all its other records. They are read once and slowly, and must stay
 * those of the version that served at the call. Undefined if the zone is not this plugin's.
 */
export const ZONE_SOURCE =
  capability<(zone: LowerName, asker: Query) => Iterable<ResourceRecord> | undefined>("zone transfer");

/** Is told that a zone has been loaded, so that it can tell secondary servers. */
export const ZONE_NOTIFIER = capability<(zone: LowerName) => void>("zone change notice");

/** Gives the zone of a name, among those that a plugin finds while it runs. Metrics are labelled with it. */
export const FOUND_ZONES = capability<(name: LowerName) => LowerName | undefined>("zones found at run time");

/** Runs before the block's selectors, and before its chain. */
export const ANNOTATOR = capability<(query: Query) => void>("query annotation");

/** The block takes a query only if all of these agree. */
export const SELECTOR = capability<(query: Query) => boolean>("block selection");

/** Lets a plugin answer groups of clients differently, going by `query.peer`, and still be repeatable. */
export const CLIENT_GROUPING = capability<Grouping>("grouping of clients");

/** Runs around all else that the block's listeners do with a client's query, whichever block takes it. */
export const OUTERMOST = capability<Middleware>("the last word on a reply");

/** Sees the queries that the server refuses before they reach any block. The first of all blocks is used. */
export const REFUSAL_OBSERVER = capability<Middleware>("refusal observation");

/** Says who would be asked about a name, and how. Two loads give equal texts only if they would get the same answer. */
export const UPSTREAM_CHOICE = capability<(name: LowerName) => string>("choice of upstream");

export type TlsCredentials = TlsOptions & {
  /** Has the last word on a client whose handshake has succeeded. */
  readonly admits: (client: TLSSocket) => boolean;
  readonly onKeyLog?: (line: Buffer) => void;
};

/** What the block's `tls://` and `https://` listeners present and demand now. It is one object until that changes. */
export const TLS_CREDENTIALS = capability<() => TlsCredentials>("TLS");
