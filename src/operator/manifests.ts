// The managed objects. Equal input gives equal output, so applying it again changes nothing in the cluster.

import type { KubeObject, ObjectMetadata } from "../kube/resources.ts";
import type { Labels } from "../kube/selector.ts";
import { type AdoptionRecord, annotationsOf } from "./adoption-record.ts";
import { ABSENT } from "./drift.ts";
import {
  ACCOUNT_NAME,
  ADOPTED_NAME,
  MANAGED_LABELS,
  METRICS_PORT,
  ROLE_NAME,
  SERVICE_PORT,
  WORKLOAD_NAME,
} from "./names.ts";
import { type PodPorts, SERVER_PORTS, serverPodSpec } from "./pod-spec.ts";
import type { Files, PolicyRule } from "./resources.ts";
import type { Configuration } from "./spec/review.ts";

export type Manifest = KubeObject & Readonly<Record<string, unknown>>;

/** What the operator's flags decide. */
export interface Installation {
  readonly namespace: string;
  /** Of the DNS Pods. */
  readonly image: string;
  readonly pullSecrets: readonly string[];
}

/** A ServiceAccount, a ConfigMap and the DaemonSet that uses them, behind one Service. */
export interface Workload {
  readonly namespace: string;
  readonly name: string;
  readonly account: string;
  /** A DaemonSet's selector is immutable, so these can never change. */
  readonly selector: Labels;
  readonly moreLabels: Labels;
  readonly ports: PodPorts;
}

export const OWN_POD_LABELS = { "app.kubernetes.io/name": "portolan", "app.kubernetes.io/instance": WORKLOAD_NAME };
const RBAC_GROUP = "rbac.authorization.k8s.io";

/** The Pods behind the operator's own Service. */
export function ownWorkload(namespace: string): Workload {
  const names = { namespace, name: WORKLOAD_NAME, account: ACCOUNT_NAME };
  return { ...names, selector: OWN_POD_LABELS, moreLabels: {}, ports: SERVER_PORTS };
}

export function metadata(name: string, namespace?: string): ObjectMetadata {
  return { name, ...(namespace && { namespace }), labels: MANAGED_LABELS };
}

export function serviceAccount({ namespace, account }: Workload): Manifest {
  return { metadata: metadata(account, namespace) };
}

export function clusterRole(rules: readonly PolicyRule[]): Manifest {
  return { metadata: metadata(ROLE_NAME), aggregationRule: ABSENT, rules };
}

export function clusterRoleBinding(namespace: string, record: AdoptionRecord | undefined): Manifest {
  const account = (name: string, namespace: string): object => ({ kind: "ServiceAccount", name, namespace });
  return {
    metadata: { ...metadata(ROLE_NAME), annotations: annotationsOf(record) },
    roleRef: { apiGroup: RBAC_GROUP, kind: "ClusterRole", name: ROLE_NAME },
    subjects: [account(ACCOUNT_NAME, namespace), ...(record ? [account(ADOPTED_NAME, record.service.namespace)] : [])],
  };
}

export function configMap({ namespace, name }: Pick<Workload, "namespace" | "name">, files: Files): Manifest {
  return { metadata: metadata(name, namespace), data: files };
}

export function service(namespace: string, clusterIP: string): Manifest {
  return {
    metadata: metadata(WORKLOAD_NAME, namespace),
    spec: {
      type: "ClusterIP",
      // The API server refuses a return to ClusterIP while these remain.
      externalName: ABSENT,
      loadBalancerSourceRanges: ABSENT,
      clusterIP,
      ipFamilyPolicy: "SingleStack",
      selector: OWN_POD_LABELS,
      publishNotReadyAddresses: ABSENT,
      trafficDistribution: "PreferSameNode",
      // `Local` would leave a node without DNS while its Pod is not ready.
      internalTrafficPolicy: "Cluster",
      ports: [
        { name: "dns", port: SERVICE_PORT, protocol: "UDP", targetPort: SERVER_PORTS.udpName },
        { name: "dns-tcp", port: SERVICE_PORT, protocol: "TCP", targetPort: SERVER_PORTS.tcpName },
        { name: "metrics", port: METRICS_PORT, protocol: "TCP", targetPort: SERVER_PORTS.metricsName },
      ],
    },
  };
}

export function daemonSet(workload: Workload, configuration: Configuration, installation: Installation): Manifest {
  const { namespace, name, selector, moreLabels } = workload;
  return {
    metadata: metadata(name, namespace),
    spec: {
      selector: { matchLabels: selector },
      // A node keeps its old Pod until the new one serves. The two run side by side, so neither may use host ports.
      updateStrategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: "10%", maxUnavailable: 0 } },
      minReadySeconds: 9,
      template: {
        metadata: {
          labels: { ...MANAGED_LABELS, ...moreLabels, ...selector },
          annotations: {
            "cluster-autoscaler.kubernetes.io/enable-ds-eviction": "true",
            // Shows when ours are to go. Pull secrets that someone else has added stay.
            "operator.portolan.dev/pull-secrets": installation.pullSecrets.join() || ABSENT,
          },
        },
        spec: serverPodSpec({ ...workload, ...configuration, ...installation, configMap: name }),
      },
    },
  };
}
