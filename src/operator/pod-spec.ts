// The Pod that runs the server, and the canary that runs it once.
import { ABSENT } from "./drift.ts";
import { CONFIG_FOLDER, DNS_PORT, HEALTH_PORT, METRICS_PORT, READY_PORT, SNAPSHOT_FOLDER } from "./names.ts";
import type { ContainerResources, Placement } from "./resources.ts";

export interface PodPorts {
  readonly dns: number;
  readonly udpName: string;
  readonly tcpName: string;
  readonly metricsName: string;
}

interface PodSettings {
  readonly image: string;
  readonly pullSecrets: readonly string[];
  readonly account: string;
  readonly configMap: string;
  readonly placement: Placement;
  readonly resources: ContainerResources;
  readonly hasSnapshot: boolean;
}

export const SERVER_PORTS: PodPorts = { dns: DNS_PORT, udpName: "dns", tcpName: "dns-tcp", metricsName: "metrics" };
export const SNAPSHOT_VOLUME = "snapshot";
const IMAGE_USER = 65532;
const FIRST_UNPRIVILEGED_PORT = 1024;
const SERVER_ARGS = ["-conf", `${CONFIG_FOLDER}/Corefile`];

export function serverPodSpec(settings: PodSettings & { readonly ports: PodPorts }): object {
  const { ports, resources } = settings;
  const probe = (path: string, port: number): object => ({ path, port, scheme: "HTTP", host: ABSENT });
  const container = {
    // One Corefile then serves behind every Service, whichever port that leads to.
    args: [...SERVER_ARGS, ...(ports.dns === DNS_PORT ? [] : ["-dns.remap", `${DNS_PORT}:${ports.dns}`])],
    ports: [
      { name: ports.udpName, containerPort: ports.dns, protocol: "UDP", hostPort: ABSENT },
      { name: ports.tcpName, containerPort: ports.dns, protocol: "TCP", hostPort: ABSENT },
      { name: ports.metricsName, containerPort: METRICS_PORT, protocol: "TCP", hostPort: ABSENT },
    ],
    readinessProbe: { httpGet: probe("/ready", READY_PORT), periodSeconds: 3, timeoutSeconds: 3, failureThreshold: 3 },
    livenessProbe: {
      httpGet: probe("/health", HEALTH_PORT),
      initialDelaySeconds: 60,
      timeoutSeconds: 5,
      failureThreshold: 5,
    },
    resources,
  };
  return {
    ...podSpec(settings, container, { dnsPort: ports.dns, items: ABSENT }),
    priorityClassName: "system-node-critical",
    // Longer than the Corefile's lameduck.
    terminationGracePeriodSeconds: 30,
  };
}

/** It judges itself, so the operator need not be able to reach it. The kubelet waits until the ConfigMap has `keys`. */
export function canaryPodSpec(settings: PodSettings, keys: readonly string[], probes: readonly string[]): object {
  const ports = [`--port=${DNS_PORT}`, `--ready=${READY_PORT}`, `--health=${HEALTH_PORT}`];
  const { limits = {} } = settings.resources;
  const container = {
    args: ["trial", ...ports, ...probes.map((name) => `--probe=${name}`), "--", ...SERVER_ARGS],
    // It lasts for seconds, and a full cluster must not keep it from running.
    resources: { limits, requests: Object.fromEntries(Object.keys(limits).map((name) => [name, "0"])) },
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
  return {
    ...podSpec(settings, container, { dnsPort: DNS_PORT, items: keys.map((key) => ({ key, path: key })) }),
    restartPolicy: "Never",
    terminationGracePeriodSeconds: 1,
  };
}

function podSpec(
  { image, pullSecrets, account, configMap, placement, hasSnapshot }: PodSettings,
  container: object,
  { dnsPort, items }: { readonly dnsPort: number; readonly items: readonly object[] | undefined },
): object {
  // Allowed under `restricted`, and it works whatever became of the image's file capability.
  const sysctls = [{ name: "net.ipv4.ip_unprivileged_port_start", value: String(dnsPort) }];
  return {
    nodeSelector: placement.nodeSelector,
    tolerations: placement.tolerations,
    ...(pullSecrets.length > 0 && { imagePullSecrets: pullSecrets.map((name) => ({ name })) }),
    // The node's resolv.conf, so that the server does not forward to itself.
    dnsPolicy: "Default",
    serviceAccountName: account,
    hostNetwork: ABSENT,
    hostPID: ABSENT,
    hostIPC: ABSENT,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: IMAGE_USER,
      runAsGroup: IMAGE_USER,
      seccompProfile: { type: "RuntimeDefault" },
      ...(dnsPort < FIRST_UNPRIVILEGED_PORT && { sysctls }),
    },
    initContainers: ABSENT,
    containers: [
      {
        name: "dns",
        image,
        command: ABSENT,
        ...container,
        volumeMounts: [
          // The kubelet never updates a file that is mounted by `subPath`.
          { name: "config", mountPath: CONFIG_FOLDER, readOnly: true, subPath: ABSENT, subPathExpr: ABSENT },
          ...(hasSnapshot ? [{ name: SNAPSHOT_VOLUME, mountPath: SNAPSHOT_FOLDER, readOnly: ABSENT }] : []),
        ],
        securityContext: {
          allowPrivilegeEscalation: false,
          readOnlyRootFilesystem: true,
          capabilities: { drop: ["ALL"] },
        },
      },
    ],
    volumes: [
      { name: "config", configMap: { name: configMap, items } },
      ...(hasSnapshot ? [{ name: SNAPSHOT_VOLUME, emptyDir: {} }] : []),
    ],
  };
}
