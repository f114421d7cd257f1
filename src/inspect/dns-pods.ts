import { isFault } from "../kube/api-error.ts";
import type { KubeClient } from "../kube/client.ts";
import { ANY_VERSION } from "../kube/resource-version.ts";
import { type KubeObject, keyOf, PODS, type Resource, type Scope, SERVICES } from "../kube/resources.ts";
import type { Labels } from "../kube/selector.ts";
import { formatSelector } from "../kube/selector.ts";
import { ADOPTED_POD_LABELS } from "../operator/names.ts";
import { InputError } from "../text/input-error.ts";
import { quote } from "../text/printable.ts";
import { hasFinished, type Pod } from "./pod.ts";
import { DNS_LABEL_SCOPES, DNS_NAMESPACES, DNS_SERVICE_SCOPES, dnsRankOf } from "./usual-dns.ts";

export interface DnsPodChoice {
  readonly dnsNamespace?: string | undefined;
  readonly dnsSelector?: string | undefined;
}

interface Service extends KubeObject {
  readonly spec?: { readonly selector?: Labels };
}

/** Goes by the Services' selectors, as their endpoints would leave out Pods in trouble. Throws if there is none. */
export async function findDnsPods(client: KubeClient, { dnsNamespace, dnsSelector }: DnsPodChoice): Promise<Pod[]> {
  const search = new Search(client, dnsNamespace);
  const scopes = dnsSelector ? [{ labelSelector: dnsSelector }] : await usualScopes(search);
  const pods = (await search.list<Pod>(PODS, scopes)).filter((pod) => !hasFinished(pod));
  if (pods.length > 0) return pods;
  const where = dnsNamespace ? `namespace ${quote(dnsNamespace)}` : "the cluster";
  const advice = "say where they are with --dns-namespace and --dns-selector";
  if (search.barredFrom.size === 0) {
    if (dnsSelector) throw new InputError(`no running Pod in ${where} has the labels ${quote(dnsSelector)}`);
    throw new InputError(`found no DNS Pods in ${where}; ${advice}`);
  }
  const barred = `found no DNS Pods: you may not list the Pods in ${[...search.barredFrom].join(", ")}`;
  throw new InputError(`${barred}; get that right, or ${dnsNamespace ? "use --admin" : "try --dns-namespace"}`);
}

async function usualScopes(search: Search): Promise<Scope[]> {
  const services = await usualServices(search);
  const behind = services.flatMap(({ metadata: { namespace }, spec: { selector = {} } = {} }) =>
    Object.keys(selector).length > 0 ? { namespace, labelSelector: formatSelector(selector) } : [],
  );
  // A role for port forwarding need not show Services.
  const byLabels = behind.length > 0 ? [] : DNS_LABEL_SCOPES;
  return [...behind, ...byLabels, { labelSelector: formatSelector(ADOPTED_POD_LABELS) }];
}

/** Those that may be the cluster's DNS, as far as the user may see them. */
export function findDnsServices(client: KubeClient): Promise<KubeObject[]> {
  return usualServices(new Search(client, undefined));
}

async function usualServices(search: Search): Promise<Service[]> {
  const services = await search.list<Service>(SERVICES, DNS_SERVICE_SCOPES);
  return services.filter(({ metadata }) => dnsRankOf(metadata) !== undefined);
}

/** Lists in the whole cluster. If the user may not, it tries the namespaces where DNS usually is, and their own. */
class Search {
  /** The namespaces whose Pods the user may not list. */
  readonly barredFrom = new Set<string>();

  constructor(
    private readonly client: KubeClient,
    private readonly namespace: string | undefined,
  ) {}

  /** Each object once, by name. */
  async list<T extends KubeObject>(resource: Resource, scopes: readonly Scope[]): Promise<T[]> {
    const found = new Map<string, T>();
    const listIn = async (scope: Scope): Promise<void> => {
      try {
        const options = { ...scope, notOlderThan: ANY_VERSION };
        await this.client.list<T>(resource, options, (object) => found.set(keyOf(object.metadata), object));
      } catch (error) {
        if (!isFault(error, "forbidden")) throw error;
        if (!scope.namespace) await Promise.all(this.#likely().map((namespace) => listIn({ ...scope, namespace })));
        else if (resource === PODS) this.barredFrom.add(scope.namespace);
      }
    };
    await Promise.all(scopes.map((scope) => listIn({ namespace: this.namespace, ...scope })));
    return [...found].sort(([one], [other]) => (one < other ? -1 : 1)).map(([, object]) => object);
  }

  #likely(): string[] {
    return [...new Set([...DNS_NAMESPACES, this.client.credentials.namespace ?? "kube-system"])];
  }
}
