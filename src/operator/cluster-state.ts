// All that the operator's decisions depend on, as plain values.
import type { Ip } from "../dns/ip.ts";
import type { KubeObject, ObjectReference, Resource } from "../kube/resources.ts";
import type { Manifest } from "./manifests.ts";
import type { ClusterRole, ConfigMap, DaemonSet, Service, ServiceReference } from "./resources.ts";
import type { NodeFacts } from "./spec/placement.ts";

export interface PodFacts extends KubeObject {
  readonly phase: string | undefined;
  /** Set while it is ready and not ending. */
  readonly servingAddress: Ip | undefined;
  /** Why it has not started, or how it ended. */
  readonly explanation: string;
}

export interface WorkloadState {
  readonly account: KubeObject | undefined;
  readonly configMap: ConfigMap | undefined;
  readonly daemonSet: DaemonSet | undefined;
  readonly pods: readonly PodFacts[];
}

export interface AdoptionState extends WorkloadState {
  readonly reference: ServiceReference;
  /** Why its namespace cannot be read. Nothing else here means anything then. */
  readonly unreadable: string | undefined;
  readonly service: Service | undefined;
  /** How many of the Service's ready endpoints are our Pods, and how many are not. */
  readonly endpoints: { readonly ours: number; readonly others: number };
}

export interface ClusterState {
  readonly own: WorkloadState;
  readonly service: Service | undefined;
  readonly role: ClusterRole | undefined;
  readonly binding: KubeObject | undefined;
  readonly canary: { readonly pod: PodFacts | undefined; readonly configMap: ConfigMap | undefined };
  /** The Service that is adopted, or is to be. */
  readonly adoption: AdoptionState | undefined;
  /** The address that the operator's own Service should have. */
  readonly address: string | undefined;
  /** The other Service that has it, if one does. */
  readonly addressHolder: ServiceReference | undefined;
  /** It is known to have no ready endpoint. */
  readonly isHolderEmpty: boolean;
  /** If not, `own.pods` and the canary's are missing. */
  readonly canSeePods: boolean;
  /** Asked only when the placement changes. */
  nodes(): readonly NodeFacts[];
}

/** What is to become of one object. An object without one is let be. */
export type Intent = { readonly resource: Resource; readonly live: KubeObject | undefined } & (
  | { readonly action: "keep" | "create"; readonly manifest: Manifest }
  | { readonly action: "delete"; readonly manifest: { readonly metadata: ObjectReference } }
);

export function keep(resource: Resource, manifest: Manifest, live: KubeObject | undefined): Intent {
  return { action: "keep", resource, manifest, live };
}

export function remove(resource: Resource, live: KubeObject | undefined): Intent[] {
  return live ? [{ action: "delete", resource, manifest: live, live }] : [];
}

/** Whether a subject has been in a state for so long. See `Stopwatches`. */
export type HasLasted = (subject: string, state: unknown, forMs: number) => boolean;
