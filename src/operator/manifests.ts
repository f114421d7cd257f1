// The managed objects. Equal input gives equal output, so applying it again changes nothing in the cluster.
import type { KubeObject, ObjectMetadata } from "../kube/resources.ts";
import { ABSENT } from "./drift.ts";
import {
  ACCOUNT_NAME,
  CONFIG_FOLDER,
  DNS_PORT,
  MANAGED_LABELS,
  METRICS_PORT,
  ROLE_NAME,
  WORKLOAD_NAME,
} from "./names.ts";
import type { Files, Placement } from "./resources.ts";

export type Manifest = KubeObject & Readonly<Record<string, unknown>>;

/** A DaemonSet's selector is immutable, so these can never change. */
const POD_LABELS = { "app.kubernetes.io/name": "portolan", "app.kubernetes.io/instance": WORKLOAD_NAME };
const IMAGE_USER = 65532;
const RBAC_GROUP = "rbac.authorization.k8s.io";

function metadata(name: string, namespace?: string): ObjectMetadata {
  return { name, ...(namespace && { namespace }), labels: MANAGED_LABELS };
}

export function serviceAccount(namespace: string): Manifest {
  return { metadata: metadata(ACCOUNT_NAME, namespace) };
}

export function clusterRole(): Manifest {
  const verbs = ["list", "watch"];
  return {
    metadata: metadata(ROLE_NAME),
    aggregationRule: ABSENT,
    rules: [
      { apiGroups: [""], resources: ["services", "namespaces"], verbs },
      { apiGroups: ["discovery.k8s.io"], resources: ["endpointslices"], verbs },
    ],
  };
}

export function clusterRoleBinding(namespace: string): Manifest {
  return {
    metadata: metadata(ROLE_NAME),
    roleRef: { apiGroup: RBAC_GROUP, kind: "ClusterRole", name: ROLE_NAME },
    subjects: [{ kind: "ServiceAccount", name: ACCOUNT_NAME, namespace }],
  };
}

export function configMap(namespace: string, files: Files): Manifest {
  return { metadata: metadata(WORKLOAD_NAME, namespace), data: files };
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
      selector: POD_LABELS,
      publishNotReadyAddresses: ABSENT,
      trafficDistribution: "PreferSameNode",
      // `Local` would leave a node without DNS while its Pod is not ready.
      internalTrafficPolicy: "Cluster",
      ports: [
        { name: "dns", port: 53, protocol: "UDP", targetPort: "dns" },
        { name: "dns-tcp", port: 53, protocol: "TCP", targetPort: "dns-tcp" },
        { name: "metrics", port: METRICS_PORT, protocol: "TCP", targetPort: "metrics" },
      ],
    },
  };
}

export function daemonSet(namespace: string, image: string, { nodeSelector, tolerations }: Placement): Manifest {
  return {
    metadata: metadata(WORKLOAD_NAME, namespace),
    spec: {
      selector: { matchLabels: POD_LABELS },
      // A node keeps its old Pod until the new one serves. The two run side by side, so neither may use host ports.
      updateStrategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: "10%", maxUnavailable: 0 } },
      minReadySeconds: 9,
      template: {
        metadata: {
          labels: { ...POD_LABELS, ...MANAGED_LABELS },
          annotations: { "cluster-autoscaler.kubernetes.io/enable-ds-eviction": "true" },
        },
        spec: {
          nodeSelector,
          tolerations,
          priorityClassName: "system-node-critical",
          // The node's resolv.conf, so that the server does not forward to itself.
          dnsPolicy: "Default",
          serviceAccountName: ACCOUNT_NAME,
          // Longer than the Corefile's lameduck.
          terminationGracePeriodSeconds: 30,
          hostNetwork: ABSENT,
          hostPID: ABSENT,
          hostIPC: ABSENT,
          securityContext: {
            runAsNonRoot: true,
            runAsUser: IMAGE_USER,
            runAsGroup: IMAGE_USER,
            seccompProfile: { type: "RuntimeDefault" },
          },
          initContainers: ABSENT,
          containers: [container(image)],
          volumes: [{ name: "config", configMap: { name: WORKLOAD_NAME, items: ABSENT } }],
        },
      },
    },
  };
}

function container(image: string): object {
  return {
    name: "dns",
    image,
    command: ABSENT,
    args: ["-conf", `${CONFIG_FOLDER}/Corefile`],
    // The kubelet never updates a file that is mounted by `subPath`.
    volumeMounts: [{ name: "config", mountPath: CONFIG_FOLDER, readOnly: true, subPath: ABSENT, subPathExpr: ABSENT }],
    ports: [
      { name: "dns", containerPort: DNS_PORT, protocol: "UDP", hostPort: ABSENT },
      { name: "dns-tcp", containerPort: DNS_PORT, protocol: "TCP", hostPort: ABSENT },
      { name: "metrics", containerPort: METRICS_PORT, protocol: "TCP", hostPort: ABSENT },
    ],
    readinessProbe: {
      httpGet: { path: "/ready", port: 8181, scheme: "HTTP", host: ABSENT },
      periodSeconds: 3,
      timeoutSeconds: 3,
      failureThreshold: 3,
    },
    livenessProbe: {
      httpGet: { path: "/health", port: 8080, scheme: "HTTP", host: ABSENT },
      initialDelaySeconds: 60,
      timeoutSeconds: 5,
      failureThreshold: 5,
    },
    resources: { requests: { cpu: "50m", memory: "70Mi" } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
  };
}
