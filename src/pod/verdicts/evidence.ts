import type { MadeUpAddress } from "../applied/address-pool.ts";
import type { Isolation } from "../isolation.ts";
import type { Client, Walk, WalkStep } from "../lookup/walk.ts";
import type { MeantService } from "../meant-service.ts";
import type { Pod } from "../pod.ts";
import type { Barrier } from "../policy/barriers.ts";
import type { Lookup, ReplicaWalk } from "../route.ts";
import type { ServiceName } from "../service.ts";

/** All that a verdict may rest on. */
export interface Evidence extends Pick<Client, "resolver" | "config" | "types"> {
  readonly walk: Walk;
  /** Whether a made-up name resolves under the search domain that answered. Undefined if none was tried. */
  readonly isWildcard?: boolean | undefined;
  /** What each replica gave, if all were asked. */
  readonly replicas?: readonly ReplicaWalk[] | undefined;
  readonly isolation?: Isolation | undefined;
  /** Absent when there is only a resolv.conf to go by. */
  readonly cluster?: ClusterEvidence | undefined;
}

export interface ClusterEvidence extends Pick<Lookup, "isRedirected" | "idleDnsService"> {
  readonly pod: Pod;
  /** That of the Pod or the workload, if one is named. */
  readonly podName: string | undefined;
  readonly domain: string;
  readonly nameservers: readonly string[];
  /** Whether any of the Pod's nameservers is the cluster's. */
  readonly asksClusterDns: boolean;
  /** Its nameservers that are not. */
  readonly otherNameservers: readonly string[];
  /** Undefined unless those of every namespace are known. */
  readonly services: readonly ServiceName[] | undefined;
  /** Those that are known, if only of the Pod's namespace. */
  readonly visibleServices: readonly ServiceName[];
  readonly target: MeantService | undefined;
  /** By address. Undefined unless the server answers from manifests. */
  readonly madeUp: ReadonlyMap<string, MadeUpAddress> | undefined;
  /** Whether the Pod's /etc/hosts had the name. */
  readonly isHostAlias: boolean;
  readonly barriers: readonly Barrier[];
}

export interface Verdict {
  /** Stable, for scripts. */
  readonly id: string;
  readonly text: string;
  readonly fix?: string | undefined;
  /** The command that the fix ends in, without the options that choose a cluster or a server. */
  readonly command?: string | undefined;
  /** What the fix says to add to a manifest. */
  readonly yaml?: string;
}

export type Remedy = Pick<Verdict, "fix" | "command">;

export type Judge = (evidence: Evidence) => Verdict | readonly Verdict[] | undefined;

export function answeringStep({ result, steps }: Walk): WalkStep | undefined {
  return result === "found" ? steps.at(-1) : undefined;
}

export function describeService({ name, namespace }: ServiceName): string {
  return `Service "${name}" in namespace "${namespace}"`;
}
