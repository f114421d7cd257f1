import { setMaxListeners } from "node:events";
import { Informer, type InformerOptions } from "../controller/informer.ts";
import type { Session } from "../controller/session.ts";
import { uint8 } from "../dns/bytes.ts";
import { formatIp, type Ip, parseIp, parseSubnet } from "../dns/ip.ts";
import { type EndpointSlice, readyPods, slicesOf } from "../kube/endpoint-slices.ts";
import {
  CONFIG_MAPS,
  ENDPOINT_SLICES,
  type KubeObject,
  keyOf,
  PODS,
  type Resource,
  SERVICES,
} from "../kube/resources.ts";
import { messageOf } from "../text/printable.ts";
import type { AdoptionState, ClusterState, PodFacts } from "./cluster-state.ts";
import { ADOPTED_POD_LABELS } from "./manifests.ts";
import {
  ACCOUNT_NAME,
  ADOPTED_NAME,
  CANARY_NAME,
  DNS_NAME,
  MANAGED_LABELS,
  ROLE_NAME,
  WORKLOAD_NAME,
} from "./names.ts";
import * as api from "./resources.ts";
import { nodeFacts } from "./spec/placement.ts";

const DEFAULT_SERVICE_CIDR = "kubernetes";
/** As the DaemonSet controller names them. An endpoint may be seen before its Pod is. */
const ADOPTED_POD_NAME = new RegExp(`^${ADOPTED_NAME}-[a-z\\d]{5}$`);

type Selection = Pick<InformerOptions<never, never>, "namespace" | "name" | "labelSelector">;
type Inform = <T extends KubeObject, Kept>(
  resource: Resource,
  selection: Selection,
  keep: (object: T) => Kept,
) => Informer<T, Kept>;

/** Watches all that the operator's decisions depend on, until the session ends. */
export class ClusterView {
  readonly #session: Session;
  readonly #namespace: string;
  readonly #onChange: () => void;
  readonly #informers: ReturnType<typeof ownInformers>;
  #adoption: AdoptionView | undefined;

  constructor(session: Session, namespace: string, onChange: () => void) {
    this.#session = session;
    this.#namespace = namespace;
    this.#onChange = onChange;
    this.#informers = ownInformers(informing(session, onChange), namespace);
    session.signal.addEventListener("abort", () => this.#adoption?.close());
  }

  /** DNS can be kept running without the Pods or an adopted namespace, so of those a refusal is answer enough. */
  get isSynced(): boolean {
    const { pods, ...needed } = this.#informers;
    const optional = [pods, ...Object.values(this.#adoption?.informers ?? {})];
    return (
      Object.values(needed).every(({ isSynced }) => isSynced) && optional.every((each) => each.isSynced || each.failure)
    );
  }

  get dns(): api.Dns | undefined {
    return this.#informers.dnses.get({ name: DNS_NAME });
  }

  /** Grows when any ConfigMap beside the DNS Pods changes. */
  get configMapRevision(): number {
    return this.#informers.configMaps.revision;
  }

  configMap(name: string): api.ConfigMap | undefined {
    return this.#informers.configMaps.get({ namespace: this.#namespace, name });
  }

  /** Watches this Service and its namespace, in place of any other. Returns whether that is a change. */
  followAdoption(reference: api.ServiceReference | undefined): boolean {
    const followed = this.#adoption?.reference;
    if ((reference && keyOf(reference)) === (followed && keyOf(followed))) return false;
    this.#adoption?.close();
    this.#adoption = reference && new AdoptionView(this.#session, reference, this.#onChange);
    this.#onChange();
    return true;
  }

  state(): ClusterState {
    const informers = this.#informers;
    const named = (name: string) => ({ namespace: this.#namespace, name });
    const service = informers.services.get(named(WORKLOAD_NAME));
    const ip = informers.tenthAddresses.get({ name: DEFAULT_SERVICE_CIDR }) ?? parseIp(service?.spec.clusterIP ?? "");
    const address = ip && formatIp(ip);
    const holder = address && informers.addressHolders.get({ name: address });
    const canaryPod = informers.pods.get(named(CANARY_NAME));
    return {
      own: {
        account: informers.accounts.get(named(ACCOUNT_NAME)),
        configMap: this.configMap(WORKLOAD_NAME),
        daemonSet: informers.daemonSets.get(named(WORKLOAD_NAME)),
        pods: informers.pods.all().filter(({ metadata }) => metadata.name.startsWith(`${WORKLOAD_NAME}-`)),
      },
      service,
      role: informers.roles.get({ name: ROLE_NAME }),
      binding: informers.bindings.get({ name: ROLE_NAME }),
      canary: { pod: canaryPod, configMap: this.configMap(CANARY_NAME) },
      adoption: this.#adoption?.state(),
      address,
      addressHolder: holder && holder !== keyOf(named(WORKLOAD_NAME)) ? holder : undefined,
      nodes: () => informers.nodes.all(),
    };
  }
}

class AdoptionView {
  readonly informers;
  readonly #watching = new AbortController();

  constructor(
    session: Session,
    readonly reference: api.ServiceReference,
    onChange: () => void,
  ) {
    const { signal } = this.#watching;
    setMaxListeners(0, signal);
    const inform = informing({ ...session, signal }, onChange);
    const { namespace } = reference;
    const ours = { namespace, name: ADOPTED_NAME };
    this.informers = {
      services: inform(SERVICES, reference, whole<api.Service>),
      slices: inform(ENDPOINT_SLICES, { namespace, labelSelector: slicesOf(reference.name) }, readyPodsOf),
      accounts: inform(api.SERVICE_ACCOUNTS, ours, whole<KubeObject>),
      configMaps: inform(CONFIG_MAPS, ours, whole<api.ConfigMap>),
      daemonSets: inform(api.DAEMON_SETS, ours, whole<api.DaemonSet>),
      pods: inform(PODS, { namespace, labelSelector: selectorOf(ADOPTED_POD_LABELS) }, podFacts),
    };
  }

  state(): AdoptionState {
    const { reference, informers } = this;
    const unread = Object.values(informers).find(({ isSynced }) => !isSynced);
    const ready = [...new Set(informers.slices.all().flat())];
    const ours = ready.filter((name) => ADOPTED_POD_NAME.test(name)).length;
    return {
      reference,
      unreadable: unread && messageOf(unread.failure),
      service: informers.services.get(reference),
      endpoints: { ours, others: ready.length - ours },
      account: informers.accounts.all()[0],
      configMap: informers.configMaps.all()[0],
      daemonSet: informers.daemonSets.all()[0],
      pods: informers.pods.all(),
    };
  }

  close(): void {
    this.#watching.abort();
  }
}

function informing(session: Session, onChange: () => void): Inform {
  return (resource, selection, keep) => new Informer(session, resource, { ...selection, keep, onChange });
}

/** Objects are chosen by name, since a label can be removed. */
function ownInformers(inform: Inform, namespace: string) {
  return {
    dnses: inform(api.DNSES, { name: DNS_NAME }, whole<api.Dns>),
    configMaps: inform(CONFIG_MAPS, { namespace }, whole<api.ConfigMap>),
    daemonSets: inform(api.DAEMON_SETS, { namespace, name: WORKLOAD_NAME }, whole<api.DaemonSet>),
    services: inform(SERVICES, { namespace, name: WORKLOAD_NAME }, whole<api.Service>),
    accounts: inform(api.SERVICE_ACCOUNTS, { namespace, name: ACCOUNT_NAME }, whole<KubeObject>),
    pods: inform(PODS, { namespace, labelSelector: selectorOf(MANAGED_LABELS) }, podFacts),
    roles: inform(api.CLUSTER_ROLES, { name: ROLE_NAME }, whole<KubeObject>),
    bindings: inform(api.CLUSTER_ROLE_BINDINGS, { name: ROLE_NAME }, whole<KubeObject>),
    nodes: inform(api.NODES, {}, nodeFacts),
    tenthAddresses: inform(api.SERVICE_CIDRS, { name: DEFAULT_SERVICE_CIDR }, tenthAddress),
    addressHolders: inform(api.IP_ADDRESSES, {}, ({ spec }: api.IpAddress) => keyOf(spec.parentRef)),
  };
}

function selectorOf(labels: Readonly<Record<string, string>>): string {
  return Object.entries(labels)
    .map((label) => label.join("="))
    .join();
}

function whole<T>(object: T): T {
  return object;
}

function readyPodsOf(slice: EndpointSlice): string[] {
  return readyPods([slice]);
}

function tenthAddress({ spec }: api.ServiceCidr): Ip | undefined {
  const base = parseSubnet(spec.cidrs[0] ?? "")?.base;
  // A range that can hold the address has its last four bits free, so nothing carries.
  return base && ((base.slice(0, -1) + uint8(base.charCodeAt(base.length - 1) + 10)) as Ip);
}

function podFacts({
  metadata: { managedFields: _, resourceVersion: __, ...metadata },
  status = {},
}: api.Pod): PodFacts {
  const { phase, podIP = "", conditions = [], containerStatuses = [] } = status;
  const isReady = conditions.some(({ type, status }) => type === "Ready" && status === "True");
  const { terminated, waiting } = containerStatuses[0]?.state ?? {};
  const unscheduled = conditions.find(({ type, status }) => type === "PodScheduled" && status === "False");
  const { reason = "", message = "" } = (status.reason ? status : (terminated ?? waiting ?? unscheduled)) ?? {};
  // The message of a container that has failed is the end of its log, and its last line gives the cause.
  const lastLine = message.trim().split("\n").at(-1);
  return {
    metadata,
    phase,
    servingAddress: isReady && !metadata.deletionTimestamp ? parseIp(podIP) : undefined,
    explanation: (reason === "OOMKilled" ? "it ran out of memory" : lastLine) || reason,
  };
}
