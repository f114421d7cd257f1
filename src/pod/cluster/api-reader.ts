import { existsSync } from "node:fs";
import * as v from "valibot";
import { parseIp } from "../../dns/ip.ts";
import { findDnsServices } from "../../inspect/dns-pods.ts";
import { isFault } from "../../kube/api-error.ts";
import type { KubeClient } from "../../kube/client.ts";
import { SERVICE_NAME_LABEL } from "../../kube/endpoint-slices.ts";
import type { KubeconfigChoice } from "../../kube/kubeconfig.ts";
import { ENDPOINT_SLICES, NAMESPACES, NODES, PODS, type Resource, type Scope, SERVICES } from "../../kube/resources.ts";
import { formatSelector, type Labels } from "../../kube/selector.ts";
import { withClient } from "../../kube/with-client.ts";
import { fieldAt, listOf, type Manifest, manifestOf, validate } from "../../manifests/manifest.ts";
import { thisHost } from "../../server/host.ts";
import { InputError } from "../../text/input-error.ts";
import { quote } from "../../text/printable.ts";
import { dnsServiceAddress } from "../dns-service.ts";
import { LABELS } from "../fields.ts";
import type { Kubelet } from "../kubelet.ts";
import { readNodeFile } from "../node-file.ts";
import { readPodFacts } from "../pod-facts.ts";
import type { ServiceName } from "../service.ts";
import { entries } from "../settings.ts";
import { type ClusterReader, parseReference } from "./reader.ts";

const NETWORK_POLICIES: Resource = {
  apiVersion: "networking.k8s.io/v1",
  kind: "NetworkPolicy",
  plural: "networkpolicies",
};
const KUBELET_TIMEOUT_MS = 3000;

const CONFIGZ = v.object({
  kubeletconfig: v.object({
    clusterDNS: listOf(v.string()),
    clusterDomain: v.nullish(v.string(), ""),
    resolvConf: v.nullish(v.string()),
  }),
});

/** Lends `use` the kubeconfig's cluster, which is only ever read. A failed request becomes an InputError. */
export function withCluster<Result>(
  choice: KubeconfigChoice & { readonly namespace: string | undefined },
  use: (reader: ClusterReader, client: KubeClient) => Promise<Result>,
): Promise<Result> {
  return withClient(choice, (client) =>
    use(new ApiReader(client, choice.namespace ?? client.credentials.namespace ?? "default"), client),
  );
}

class ApiReader implements ClusterReader {
  readonly warnings: string[] = [];
  #dnsServices: Promise<object[]> | undefined;

  constructor(
    private readonly client: KubeClient,
    readonly namespace: string,
  ) {}

  async pod(reference: string): Promise<Manifest> {
    const { name, resource = PODS } = parseReference(reference);
    try {
      return manifestOf(await this.client.get(resource, { name, namespace: this.namespace }), "the cluster");
    } catch (cause) {
      if (!isFault(cause, "not-found")) throw cause;
      throw new InputError(`the cluster has no ${resource.kind} ${quote(name)} in namespace ${quote(this.namespace)}`);
    }
  }

  async instanceOf(workload: Manifest): Promise<Manifest> {
    if (workload.kind === "Pod") return workload;
    // In a rollout, the Pods may lack some of the template's labels. A CronJob has no selector, and may have no labels.
    const chosen = validate(workload, LABELS, ["spec", "selector", "matchLabels"]);
    const labels = Object.keys(chosen).length > 0 ? chosen : readPodFacts(workload).labels;
    const pods = Object.keys(labels).length > 0 ? await this.pods(this.namespace, labels) : [];
    // Other workloads may use the same labels, but a controller begins its Pods' names with its own.
    const running = pods?.filter((pod) => readPodFacts(pod).isRunning);
    return running?.find(({ name }) => name.startsWith(`${workload.name}-`)) ?? running?.[0] ?? workload;
  }

  pods(namespace: string, labels: Labels = {}): Promise<Manifest[] | undefined> {
    return this.#listIfAllowed(PODS, { namespace, labelSelector: formatSelector(labels) || undefined });
  }

  networkPolicies(namespace: string): Promise<Manifest[] | undefined> {
    return this.#listIfAllowed(NETWORK_POLICIES, { namespace });
  }

  async namespaceLabels(name: string): Promise<Labels | undefined> {
    try {
      const namespace = manifestOf(await this.client.get(NAMESPACES, { name }), "the cluster");
      return validate(namespace, LABELS, ["metadata", "labels"]);
    } catch (error) {
      if (isFault(error, "not-found")) return {};
      if (!isFault(error, "forbidden")) throw error;
      this.warnings.push(`you may not get the Namespace ${quote(name)}`);
      return undefined;
    }
  }

  services(namespace?: string): Promise<Manifest[] | undefined> {
    return this.#listIfAllowed(SERVICES, { namespace });
  }

  async dnsServices(): Promise<Manifest[]> {
    this.#dnsServices ??= findDnsServices(this.client);
    return (await this.#dnsServices).map((service) => manifestOf(service, "the cluster", SERVICES));
  }

  endpointSlices({ name, namespace }: ServiceName): Promise<Manifest[] | undefined> {
    return this.#listIfAllowed(ENDPOINT_SLICES, { namespace, labelSelector: `${SERVICE_NAME_LABEL}=${name}` });
  }

  /** Asks the kubelet, as the address may be that of a cache on the node. If that is forbidden, takes the DNS Service's. */
  async kubelet(pod: Manifest | undefined): Promise<Partial<Kubelet>> {
    const node = fieldAt(pod?.object, ["spec", "nodeName"]);
    const nodeIp = parseIp(String(fieldAt(pod?.object, ["status", "hostIP"])));
    const config = typeof node === "string" ? await this.#kubeletConfig(node) : undefined;
    if (!config) return { nodeIp, clusterDns: dnsServiceAddress(await this.dnsServices()) };
    const { clusterDNS, clusterDomain, resolvConf } = config;
    const isAtHand = resolvConf && nodeIp && thisHost().addresses().includes(nodeIp) && existsSync(resolvConf);
    return {
      nodeIp,
      clusterDns: entries(clusterDNS, `the kubelet of ${node}`),
      clusterDomain,
      nodeFile: resolvConf === "" || isAtHand ? readNodeFile(resolvConf) : undefined,
    };
  }

  async #kubeletConfig(name: string): Promise<v.InferOutput<typeof CONFIGZ>["kubeletconfig"] | undefined> {
    const signal = AbortSignal.timeout(KUBELET_TIMEOUT_MS);
    const reply = await this.client.get(NODES, { name, subresource: "proxy/configz" }, { signal }).catch(() => {});
    return v.is(CONFIGZ, reply) ? v.parse(CONFIGZ, reply).kubeletconfig : undefined;
  }

  async #listIfAllowed(resource: Resource, scope: Scope): Promise<Manifest[] | undefined> {
    const found: Manifest[] = [];
    try {
      await this.client.list(resource, scope, (object) => found.push(manifestOf(object, "the cluster", resource)));
      return found;
    } catch (error) {
      // An API server need not serve every group.
      if (isFault(error, "not-found")) return undefined;
      if (!isFault(error, "forbidden")) throw error;
      const where = scope.namespace ? `namespace ${quote(scope.namespace)}` : "all namespaces";
      this.warnings.push(`you may not list the ${resource.kind.replace(/y$/, "ie")}s of ${where}`);
      return undefined;
    }
  }
}
