// The way that a lookup's queries take. It is seldom the Pod's own, so every report tells it.

import { formatScopedIp, type SocketAddress } from "../dns/ip.ts";
import type { Isolation } from "./isolation.ts";
import type { Nameserver } from "./lookup/nameserver.ts";
import { socketNameserver } from "./lookup/socket-nameserver.ts";
import type { TracingServer } from "./lookup/traced-nameserver.ts";
import { queriesOf, serversOf, type Walk } from "./lookup/walk.ts";
import type { ServiceName } from "./service.ts";

export interface Walks {
  readonly nameservers: readonly string[];
  readonly walk: Walk;
  /** The lookup of a made-up name, if one was needed to tell a wildcard. */
  readonly probe?: Walk | undefined;
  readonly isolation?: Isolation | undefined;
}

/** A lookup whose route has yet to be chosen. It may be run more than once, as on each replica. */
export interface PendingLookup {
  /** The address that a server is to answer for. Undefined if the Pod has none. */
  readonly client: string | undefined;
  /** The nameservers, with `server` in place of the cluster's DNS. */
  serversWith(server: TracingServer, name: string): Nameserver[];
  run(servers: readonly Nameserver[]): Promise<Walks>;
}

export interface Route {
  readonly via: "network" | "admin-port" | "embedded" | "none";
  /** Completes "The queries were sent …". */
  readonly text: string;
  readonly replica?: string;
  readonly client?: string | undefined;
  /** For the embedded server: the file or the ConfigMap that its Corefile came from. */
  readonly corefile?: string | undefined;
}

export interface ReplicaWalk {
  readonly replica: string;
  readonly walk: Walk;
}

export interface Lookup extends Walks {
  readonly route: Route;
  readonly replicas?: readonly ReplicaWalk[];
  /** Whether another server answered in place of the Pod's own. */
  readonly isRedirected?: boolean;
  /** The DNS Service, if the route went round it and it has no ready endpoint. */
  readonly idleDnsService?: ServiceName | undefined;
}

/** Stands for a client whose address is not known. No Pod has it, so no Pod's rules apply by mistake. */
export const NO_CLIENT = "0.0.0.0";

/** Corrects the route by what was sent. Nameservers outside the cluster are asked from this machine, or not at all. */
export function asTaken({ route, walk }: Lookup): Route {
  const queries = queriesOf(walk);
  const direct = queries.filter(({ trace, outcome }) => !trace && outcome !== "NOT_SENT");
  if (queries.length > 0 && direct.length === 0 && !queries.some(({ trace }) => trace)) {
    return { via: "none", text: "nowhere: the Pod's nameservers are out of reach" };
  }
  if (route.via !== "admin-port" || direct.length === 0) return route;
  return { ...route, text: `${route.text}; but from this machine to ${serversOf(direct)}` };
}

export function describeClient(client: string | undefined): string {
  return client ? `as for ${client}` : "as for an unknown address";
}

export function serverAt(server: SocketAddress): Nameserver {
  return socketNameserver(formatScopedIp(server), server.port);
}
