import { uint8 } from "../dns/bytes.ts";
import { type Ip, parseSubnet } from "../dns/ip.ts";
import { Reflector } from "../kube/reflector.ts";
import { CONFIG_MAPS, type KubeObject, type Resource, SERVICES } from "../kube/resources.ts";
import { Mirror } from "./mirror.ts";
import { ACCOUNT_NAME, DNS_NAME, ROLE_NAME, WORKLOAD_NAME } from "./names.ts";
import * as api from "./resources.ts";
import type { Session } from "./session.ts";
import { nodeFacts } from "./spec/placement.ts";

export const DEFAULT_SERVICE_CIDR = "kubernetes";

export type ClusterView = ReturnType<typeof watchCluster>;

/** Watches all that the operator's decisions depend on, until the session ends. */
export function watchCluster({ client, namespace, log, signal }: Session, onChange: () => void) {
  // Objects are chosen by name, since a label can be removed.
  function watch<T extends KubeObject, Kept>(
    resource: Resource,
    scope: { readonly namespace?: string; readonly name?: string },
    keep: (object: T) => Kept,
  ): Mirror<T, Kept> {
    const mirror = new Mirror(keep, onChange);
    const fieldSelector = scope.name && `metadata.name=${scope.name}`;
    void new Reflector(client, resource, mirror, { namespace: scope.namespace, fieldSelector, log, signal }).run();
    return mirror;
  }

  return {
    dnses: watch(api.DNSES, { name: DNS_NAME }, whole<api.Dns>),
    configMaps: watch(CONFIG_MAPS, { namespace }, whole<api.ConfigMap>),
    daemonSets: watch(api.DAEMON_SETS, { namespace, name: WORKLOAD_NAME }, whole<api.DaemonSet>),
    services: watch(SERVICES, { namespace, name: WORKLOAD_NAME }, whole<api.Service>),
    serviceAccounts: watch(api.SERVICE_ACCOUNTS, { namespace, name: ACCOUNT_NAME }, whole<KubeObject>),
    clusterRoles: watch(api.CLUSTER_ROLES, { name: ROLE_NAME }, whole<KubeObject>),
    clusterRoleBindings: watch(api.CLUSTER_ROLE_BINDINGS, { name: ROLE_NAME }, whole<KubeObject>),
    nodes: watch(api.NODES, {}, nodeFacts),
    tenthAddresses: watch(api.SERVICE_CIDRS, { name: DEFAULT_SERVICE_CIDR }, tenthAddress),
    addressHolders: watch(api.IP_ADDRESSES, {}, holder),
  };
}

function whole<T>(object: T): T {
  return object;
}

function tenthAddress({ spec }: api.ServiceCidr): Ip | undefined {
  const base = parseSubnet(spec.cidrs[0] ?? "")?.base;
  // A range that can hold the address has its last four bits free, so nothing carries.
  return base && ((base.slice(0, -1) + uint8(base.charCodeAt(base.length - 1) + 10)) as Ip);
}

function holder({ spec: { parentRef } }: api.IpAddress): string {
  return parentRef.namespace ? `${parentRef.namespace}/${parentRef.name}` : parentRef.name;
}
