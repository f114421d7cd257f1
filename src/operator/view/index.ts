import type { Session } from "../../controller/session.ts";
import { uint8 } from "../../dns/bytes.ts";
import { formatIp, type Ip, parseIp, parseSubnet } from "../../dns/ip.ts";
import { CONFIG_MAPS, DAEMON_SETS, type KubeObject, keyOf, NODES, PODS, SERVICES } from "../../kube/resources.ts";
import { formatSelector } from "../../kube/selector.ts";
import type { ClusterState } from "../cluster-state.ts";
import { ACCOUNT_NAME, CANARY_NAME, DNS_NAME, MANAGED_LABELS, ROLE_NAME, WORKLOAD_NAME } from "../names.ts";
import * as api from "../resources.ts";
import { nodeFacts } from "../spec/placement.ts";
import { adoptionInformers, adoptionState, endpointsInformer } from "./adoption.ts";
import { podFacts } from "./pod-facts.ts";
import { Following, type Inform, informing, whole } from "./watching.ts";

const DEFAULT_SERVICE_CIDR = "kubernetes";

/** Watches all that the operator's decisions depend on, until the session ends. */
export class ClusterView {
  readonly adoption: Following<ReturnType<typeof adoptionInformers>>;
  /** The Service that has the address which the operator's own should have. */
  readonly holder: Following<ReturnType<typeof endpointsInformer>>;
  readonly #namespace: string;
  readonly #informers: ReturnType<typeof ownInformers>;

  constructor(session: Session, namespace: string, onChange: () => void) {
    this.adoption = new Following(session, onChange, adoptionInformers);
    this.holder = new Following(session, onChange, endpointsInformer);
    this.#namespace = namespace;
    this.#informers = ownInformers(informing(session, onChange), namespace);
  }

  /** DNS can be kept running without the Pods or the other Services, so of those a refusal is answer enough. */
  get isSynced(): boolean {
    const { pods, ...needed } = this.#informers;
    const optional = [pods, this.holder.current?.informers, ...Object.values(this.adoption.current?.informers ?? {})];
    return (
      Object.values(needed).every(({ isSynced }) => isSynced) &&
      optional.every((each) => !each || each.isSynced || each.failure)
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

  state(): ClusterState {
    const informers = this.#informers;
    const named = (name: string) => ({ namespace: this.#namespace, name });
    const service = informers.services.get(named(WORKLOAD_NAME));
    const ip = informers.tenthAddresses.get({ name: DEFAULT_SERVICE_CIDR }) ?? parseIp(service?.spec.clusterIP ?? "");
    const address = ip && formatIp(ip);
    const holder = address && informers.addressHolders.get({ name: address });
    const isForeign = holder && keyOf(holder) !== keyOf(named(WORKLOAD_NAME));
    const holderSlices = this.holder.current?.informers.all() ?? [];
    const adoption = this.adoption.current;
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
      canary: { pod: informers.pods.get(named(CANARY_NAME)), configMap: this.configMap(CANARY_NAME) },
      adoption: adoption && adoptionState(adoption.reference, adoption.informers),
      address,
      addressHolder: isForeign ? holder : undefined,
      isHolderEmpty: holderSlices.length > 0 && holderSlices.flat().length === 0,
      canSeePods: informers.pods.isSynced,
      nodes: () => informers.nodes.all(),
    };
  }
}

/** Objects are chosen by name, since a label can be removed. */
function ownInformers(inform: Inform, namespace: string) {
  return {
    dnses: inform(api.DNSES, { name: DNS_NAME }, whole<api.Dns>),
    configMaps: inform(CONFIG_MAPS, { namespace }, whole<api.ConfigMap>),
    daemonSets: inform(DAEMON_SETS, { namespace, name: WORKLOAD_NAME }, whole<api.DaemonSet>),
    services: inform(SERVICES, { namespace, name: WORKLOAD_NAME }, whole<api.Service>),
    accounts: inform(api.SERVICE_ACCOUNTS, { namespace, name: ACCOUNT_NAME }, whole<KubeObject>),
    pods: inform(PODS, { namespace, labelSelector: formatSelector(MANAGED_LABELS) }, podFacts),
    roles: inform(api.CLUSTER_ROLES, { name: ROLE_NAME }, whole<api.ClusterRole>),
    bindings: inform(api.CLUSTER_ROLE_BINDINGS, { name: ROLE_NAME }, whole<KubeObject>),
    nodes: inform(NODES, {}, nodeFacts),
    tenthAddresses: inform(api.SERVICE_CIDRS, { name: DEFAULT_SERVICE_CIDR }, tenthAddress),
    addressHolders: inform(api.IP_ADDRESSES, {}, holderOf),
  };
}

function tenthAddress({ spec }: api.ServiceCidr): Ip | undefined {
  const base = parseSubnet(spec.cidrs[0] ?? "")?.base;
  // A range that can hold the address has its last four bits free, so nothing carries.
  return base && ((base.slice(0, -1) + uint8(base.charCodeAt(base.length - 1) + 10)) as Ip);
}

function holderOf({ spec: { parentRef } }: api.IpAddress): api.ServiceReference {
  return { namespace: parentRef.namespace ?? "", name: parentRef.name };
}
