import { isImport } from "../../cluster/manifest-entries.ts";
import { SERVICE_NAME_LABEL } from "../../kube/endpoint-slices.ts";
import type { Labels } from "../../kube/selector.ts";
import { hasLabels } from "../../kube/selector.ts";
import { fieldAt, isBuiltIn, type Manifest, podSpecPath, validate } from "../../manifests/manifest.ts";
import { InputError } from "../../text/input-error.ts";
import { printable, quote } from "../../text/printable.ts";
import { closest } from "../../text/suggest.ts";
import { LABELS } from "../fields.ts";
import type { Kubelet } from "../kubelet.ts";
import { readPodFacts } from "../pod-facts.ts";
import { labelOf, type ServiceName } from "../service.ts";
import { type ClusterReader, parseReference, referenceTo } from "./reader.ts";

const MAX_LISTED = 5;

/** A cluster as `kubectl apply` would make it of these manifests. */
export class ManifestReader implements ClusterReader {
  readonly namespace: string;
  readonly warnings: string[] = [];
  readonly manifests: readonly Manifest[];
  private readonly chosenNamespace: string | undefined;
  /** Of network plugins, or misspelt. */
  private readonly unreadPolicies: readonly Manifest[];

  constructor(manifests: readonly Manifest[], namespace: string | undefined) {
    this.chosenNamespace = namespace;
    this.namespace = namespace ?? "default";
    const placed = manifests
      .filter((one) => isBuiltIn(one) || isImport(one))
      .map((manifest) => placedIn(this.namespace, manifest));
    // Of two objects with one name, the later is applied over the earlier.
    const latest = new Map(placed.map((one, at) => [`${one.kind}/${one.namespace}/${one.name || at}`, one]));
    this.manifests = [...latest.values()];
    this.unreadPolicies = manifests.filter(
      (one) => /network_?polic(y|ies)$/i.test(one.kind) && !(one.kind === "NetworkPolicy" && isBuiltIn(one)),
    );
  }

  async pod(reference: string): Promise<Manifest> {
    const { name, resource } = parseReference(reference);
    const all = this.manifests.filter((one) => podSpecPath(one) && (!resource || one.kind === resource.kind));
    const local = all.filter(({ namespace }) => namespace === this.namespace);
    const named = local.filter((one) => one.name === name);
    const found = named.length === 1 ? named[0] : named.find(({ kind }) => kind === "Pod");
    if (found) return found;
    if (named.length > 1) throw this.ambiguity(named);
    const elsewhere = all.find((one) => one.name === name)?.namespace;
    const names = local.map((one) => one.name);
    const guess = closest(name, names);
    const problem = `the manifests have no ${resource?.kind ?? "Pod"} ${quote(name)} in namespace "${this.namespace}"`;
    const advice = elsewhere ? `; try -n ${elsewhere}` : guess ? `; did you mean "${guess}"?` : "";
    throw new InputError(printable(problem + advice));
  }

  /** The Pods and workloads that could be meant when none is named. */
  candidates(): Manifest[] {
    const chosen = this.chosenNamespace;
    return this.manifests.filter((one) => podSpecPath(one) && (chosen === undefined || one.namespace === chosen));
  }

  onlyPod(): Manifest {
    const [first, ...others] = this.candidates();
    if (first && others.length > 0) throw this.ambiguity([first, ...others]);
    if (first) return first;
    const where = this.chosenNamespace === undefined ? "" : ` in namespace "${this.namespace}"`;
    const kinds = [...new Set(this.manifests.flatMap(({ kind }) => (kind ? quote(kind) : [])))].slice(0, MAX_LISTED);
    const seen = where || (kinds.length > 0 ? `, only the kinds ${kinds.join(", ")}` : "; they are empty");
    throw new InputError(`the manifests have no Pod, and no workload with a Pod template${seen}`);
  }

  async instanceOf(pod: Manifest): Promise<Manifest> {
    return pod;
  }

  async pods(namespace: string, labels: Labels = {}): Promise<Manifest[]> {
    const local = this.manifests.filter((one) => podSpecPath(one) && one.namespace === namespace);
    return local.filter((pod) => hasLabels(readPodFacts(pod).labels, labels));
  }

  async networkPolicies(namespace: string): Promise<Manifest[]> {
    for (const { kind, apiVersion } of this.unreadPolicies) {
      this.warnings.push(
        `kind ${quote(kind)} of ${quote(apiVersion)} is not read, and may close the way to DNS; ` +
          "only NetworkPolicy of networking.k8s.io is",
      );
    }
    return this.manifests.filter((one) => one.kind === "NetworkPolicy" && one.namespace === namespace);
  }

  async namespaceLabels(name: string): Promise<Labels> {
    const namespace = this.manifests.find((one) => one.kind === "Namespace" && one.name === name);
    return namespace ? validate(namespace, LABELS, ["metadata", "labels"]) : {};
  }

  async services(namespace?: string): Promise<Manifest[]> {
    return this.manifests.filter((one) => one.kind === "Service" && (!namespace || one.namespace === namespace));
  }

  dnsServices(): Promise<Manifest[]> {
    return this.services();
  }

  /** Manifests that people write have no slices, which says nothing about the Service's Pods. */
  async endpointSlices({ name, namespace }: ServiceName): Promise<Manifest[] | undefined> {
    const all = this.manifests.filter(({ kind }) => kind === "EndpointSlice");
    if (all.length === 0) return undefined;
    return all.filter((slice) => slice.namespace === namespace && labelOf(slice, SERVICE_NAME_LABEL) === name);
  }

  async kubelet(): Promise<Partial<Kubelet>> {
    return {};
  }

  private ambiguity(pods: readonly Manifest[]): InputError {
    const listed = pods.slice(0, MAX_LISTED).map((pod) => `--pod ${referenceTo(pod)} -n ${pod.namespace}`);
    const more = pods.length > listed.length ? ", ..." : "";
    return new InputError(printable(`${pods.length} Pods could be meant; choose one: ${listed.join(", ")}${more}`));
  }
}

function placedIn(namespace: string, manifest: Manifest): Manifest {
  const { object } = manifest;
  // A namespace that is not a string stays, to be refused by whoever reads it.
  if (fieldAt(object, ["metadata", "namespace"])) return { ...manifest, namespace: manifest.namespace ?? namespace };
  return { ...manifest, namespace, object: { ...object, metadata: { ...(object.metadata as object), namespace } } };
}
