// Renders the chart, for the tests beside this file.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { parse } from "yaml";
import { describeWith, findProgram } from "../support/programs.ts";

export const describeWithHelm = describeWith(["helm"], "install conda-forge's kubernetes-helm");
export const CHART = fileURLToPath(new URL("../../deploy/chart", import.meta.url));
export const image = { repository: "registry.example/portolan", tag: "1.0" };

export const EVERYTHING = {
  image: { ...image, digest: `sha256:${"0".repeat(64)}` },
  imagePullSecrets: [{ name: "pull" }],
  replaces: "kube-dns",
  clusterDomain: "k8s.example",
  pods: "verified",
  isolate: {
    enabled: true,
    label: "example.com/tenant",
    shared: ["kube-system", "infra"],
    trusted: ["192.0.2.0/24", "2001:db8::/32", "192.0.2.8"],
  },
  upstreams: ["192.0.2.1", "[2001:db8::1]:5300"],
  forward: {
    policy: "sequential",
    forceTcp: false,
    preferUdp: true,
    maxConcurrent: 2_000_000,
    maxFails: 0,
    healthCheck: "1s",
    readTimeout: "1.5s",
    expire: "20s",
    failover: ["SERVFAIL", "REFUSED"],
    failfastAllUnhealthyUpstreams: true,
  },
  stubDomains: {
    "lab.example": ["192.0.2.4"],
    "safe.lab.example": { upstreams: ["tls://192.0.2.5"], tlsServername: "dns.example" },
  },
  hosts: [{ ip: "192.0.2.6", hostnames: ["git.corp.example", "git.example"] }],
  cacheSeconds: 2_000_000,
  cache: {
    successCapacity: 2_000_000,
    denialCapacity: 5000,
    disableSuccess: ["lab.example"],
    disableDenial: ["."],
    servfail: "0",
    prefetch: 10,
    keepttl: true,
    serveStale: "1h",
  },
  lameduckSeconds: 25,
  extraDirectives: "log {\n  class error\n}\nmultisocket 2\nforward old.example 192.0.2.7\n",
  extraServerBlocks: "corp.example:53 {\n  forward . 192.0.2.2\n}\n",
  extraFiles: { "extra.hosts": "  192.0.2.3 odd\n---\nkind: Secret\n" },
  trial: { probes: ["git.example"], timeoutSeconds: 30, podLabels: { egress: "api" } },
  serviceType: "LoadBalancer",
  service: {
    clusterIPs: ["10.96.0.53", "fd00:96::53"],
    ipFamilyPolicy: "RequireDualStack",
    externalTrafficPolicy: "Local",
    loadBalancerSourceRanges: ["192.0.2.0/24"],
    labels: { a: "b" },
    annotations: { c: "d" },
  },
  serviceAccount: { name: "resolver", annotations: { role: "dns" } },
  autoscaling: { enabled: true },
  rollingUpdate: { maxSurge: 1 },
  podDisruptionBudget: { maxUnavailable: "25%" },
  serviceMonitor: { enabled: true, relabelings: [{ targetLabel: "cluster", replacement: "a" }] },
  prometheusRule: { enabled: true, labels: { release: "prometheus" } },
  dashboard: { enabled: true, annotations: { grafana_folder: "DNS" } },
  terminationGracePeriodSeconds: 45,
  podSecurityContext: { runAsUser: 1000 },
  securityContext: { capabilities: { add: ["NET_BIND_SERVICE"] } },
  livenessProbe: { initialDelaySeconds: 0 },
  readinessProbe: { periodSeconds: 2 },
  customLabels: { team: "platform" },
  customAnnotations: { owner: "platform" },
  podLabels: { "app.kubernetes.io/name": "other", e: "true" },
  podAnnotations: { f: "1" },
  extraArgs: ["-quiet"],
  extraEnv: [{ name: "ZONE", value: "a" }],
  extraVolumes: [{ name: "more", emptyDir: {} }],
  extraVolumeMounts: [{ name: "more", mountPath: "/more" }],
  initContainers: [restrictedContainer("prepare")],
  extraContainers: [restrictedContainer("sidecar")],
};

function restrictedContainer(name) {
  const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };
  return { name, image: "registry.example/tool:1", securityContext };
}

export function helm(args, values, kubeconfig = "/dev/null") {
  const all = [...args, "--kubeconfig", kubeconfig, ...(values ? ["--values", "-"] : [])];
  const { status, stdout, stderr } = spawnSync(findProgram("helm"), all, {
    input: JSON.stringify(values),
    encoding: "utf8",
  });
  if (status !== 0) throw new Error(stdout + stderr);
  return stdout;
}

/** With a `kubeconfig`, the chart can look at that cluster. */
export function template(values, { namespace = "dns", chart = CHART, kubeconfig = undefined } = {}) {
  const args = ["template", "test", chart, "-n", namespace, ...(kubeconfig ? ["--dry-run=server"] : [])];
  return helm(args, { image, ...values }, kubeconfig);
}

/**
 * The release's objects by kind, the server's where several have one; `pod` and `container`, which are the server's;
 * `hooks`, by the name of their template and their kind; and `all`.
 */
export function render(values = {}, options = {}) {
  const result = { all: [], hooks: {} };
  for (const text of template(values, options).split(/^---$/m).slice(1)) {
    const [, source] = /^# Source: .*\/(.*)\.yaml$/m.exec(text);
    const object = parse(text);
    result.all.push(object);
    const events = object.metadata.annotations?.["helm.sh/hook"];
    if (events) {
      const purpose = events === "pre-delete" ? "uninstall" : source;
      result.hooks[purpose] = { ...result.hooks[purpose], [object.kind]: object };
    } else if (!/[-:](autoscaler|dashboard|metrics)$/.test(object.metadata.name)) result[object.kind] = object;
  }
  const pod = result.Deployment.spec.template.spec;
  return { ...result, pod, container: pod.containers[0], corefile: result.ConfigMap.data.Corefile };
}
