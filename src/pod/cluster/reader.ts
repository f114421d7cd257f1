import type { Resource } from "../../kube/resources.ts";
import type { Labels } from "../../kube/selector.ts";
import type { Manifest } from "../../manifests/manifest.ts";
import { InputError } from "../../text/input-error.ts";
import { quote } from "../../text/printable.ts";
import { suggest } from "../../text/suggest.ts";
import type { Kubelet } from "../kubelet.ts";
import type { ServiceName } from "../service.ts";

/** Where the Pod commands learn of a cluster: from manifests, or from its API server. */
export interface ClusterReader {
  /** Where the Pod is looked for, and where objects without a namespace belong. */
  readonly namespace: string;
  /** What could not be read. It grows as the reader is asked. */
  readonly warnings: string[];
  /** Takes `NAME` or `KIND/NAME`. Throws an InputError if there is no such Pod. */
  pod(reference: string): Promise<Manifest>;
  /** For a workload, one of its running Pods if it has any. Otherwise the same again. */
  instanceOf(pod: Manifest): Promise<Manifest>;
  /** Those that have all the `labels`. In manifests, workloads count too. Undefined if we may not see them. */
  pods(namespace: string, labels?: Labels): Promise<Manifest[] | undefined>;
  /** Undefined if we may not see them. */
  networkPolicies(namespace: string): Promise<Manifest[] | undefined>;
  /** Undefined if we may not see them. */
  namespaceLabels(name: string): Promise<Labels | undefined>;
  /** Without a namespace, those of the whole cluster. Undefined if we may not see them. */
  services(namespace?: string): Promise<Manifest[] | undefined>;
  /** Those that may be the cluster's DNS, from wherever we may look. */
  dnsServices(): Promise<Manifest[]>;
  /** Undefined if the reader cannot tell. */
  endpointSlices(service: ServiceName): Promise<Manifest[] | undefined>;
  /** As much as can be found out about the kubelet that runs the Pod. */
  kubelet(pod: Manifest | undefined): Promise<Partial<Kubelet>>;
}

const resource = (apiVersion: string, kind: string): Resource => ({
  apiVersion,
  kind,
  plural: `${kind.toLowerCase()}s`,
});

/** By kubectl's short names. */
const WORKLOADS: Readonly<Record<string, Resource>> = {
  po: resource("v1", "Pod"),
  deploy: resource("apps/v1", "Deployment"),
  sts: resource("apps/v1", "StatefulSet"),
  ds: resource("apps/v1", "DaemonSet"),
  rs: resource("apps/v1", "ReplicaSet"),
  rc: resource("v1", "ReplicationController"),
  job: resource("batch/v1", "Job"),
  cj: resource("batch/v1", "CronJob"),
};

/** Reads `web`, `deploy/web` or `deployment.apps/web`. */
export function parseReference(reference: string): { readonly name: string; readonly resource?: Resource } {
  const [, written, name] = /^(?:([^/]*)\/)?([^/]+)$/.exec(reference) ?? [];
  if (!name) throw new InputError(`--pod ${quote(reference)} names no Pod; write NAME or KIND/NAME`);
  if (written === undefined) return { name };
  const word = written.toLowerCase().replace(/\..*/, "");
  for (const [short, resource] of Object.entries(WORKLOADS)) {
    if ([short, resource.kind.toLowerCase(), resource.plural].includes(word)) return { name, resource };
  }
  const kinds = Object.values(WORKLOADS).map(({ kind }) => kind.toLowerCase());
  throw new InputError(`--pod: ${quote(written)} is not a kind that has Pods; ${suggest(word, kinds)}`);
}

export function referenceTo({ kind, name }: Manifest): string {
  return `${kind.toLowerCase()}/${name}`;
}
