// The same objects as the chart's, from the same two files. Kustomize cannot make a PrometheusRule of a rule file.

import { parse } from "yaml";
import alerts from "../../deploy/chart/files/alerts.yaml" with { type: "text" };
import dashboard from "../../deploy/chart/files/dashboard.json" with { type: "json" };
import type { Labels } from "../kube/selector.ts";
import { OWN_POD_LABELS } from "./manifests.ts";
import { ADOPTED_POD_LABELS, METRICS_PORT, OPERATOR } from "./names.ts";

export interface MonitoringOptions {
  readonly namespace: string;
  readonly adoptedNamespace: string | undefined;
  readonly labels: Labels;
}

const NAME = "portolan-dns";
const JOB_LABEL = "operator.portolan.dev/job";
const MONITORING = "monitoring.coreos.com/v1";

export function monitoringObjects({ namespace, adoptedNamespace, labels }: MonitoringOptions): object[] {
  const metadata = { name: NAME, namespace, labels };
  const services = [
    metricsService(namespace, NAME, "portolan", OWN_POD_LABELS, METRICS_PORT),
    metricsService(namespace, OPERATOR, OPERATOR, { "app.kubernetes.io/name": OPERATOR }, "metrics"),
  ];
  if (adoptedNamespace) {
    services.push(metricsService(adoptedNamespace, `${NAME}-adopted`, "portolan", ADOPTED_POD_LABELS, METRICS_PORT));
  }
  const monitor = {
    jobLabel: JOB_LABEL,
    namespaceSelector: { matchNames: [...new Set([namespace, adoptedNamespace ?? namespace])] },
    selector: { matchExpressions: [{ key: JOB_LABEL, operator: "Exists" }] },
    endpoints: [{ port: "metrics", interval: "30s" }],
  };
  return [
    ...services,
    { apiVersion: MONITORING, kind: "ServiceMonitor", metadata, spec: monitor },
    { apiVersion: MONITORING, kind: "PrometheusRule", metadata, spec: parse(alerts) },
    {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: `${NAME}-dashboard`, namespace, labels: { ...labels, grafana_dashboard: "1" } },
      data: { "portolan.json": JSON.stringify(dashboard, undefined, 2) },
    },
  ];
}

/** Headless, and apart from the Service that clients ask, which may be missing or be someone else's. */
function metricsService(namespace: string, name: string, job: string, selector: Labels, targetPort: unknown): object {
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: `${name}-metrics`, namespace, labels: { [JOB_LABEL]: job } },
    spec: { clusterIP: "None", selector, ports: [{ name: "metrics", port: METRICS_PORT, targetPort }] },
  };
}
