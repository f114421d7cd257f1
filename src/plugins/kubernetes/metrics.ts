import type { ApiSourceOptions } from "../../cluster/api-source.ts";
import { serviceKeyOf } from "../../cluster/objects.ts";
import type { RequestReport } from "../../kube/client.ts";
import type { Registry } from "../../metrics/registry.ts";
import { exponentialBuckets } from "../../metrics/series.ts";
import type { BuiltInContext } from "../../server/context.ts";
import { CLUSTER } from "./cluster.ts";

const REQUEST_BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
const TRIGGER_TIME = "endpoints.kubernetes.io/last-change-trigger-time";

export function requestObserver(metrics: Registry): (report: RequestReport) => void {
  const timing = { labels: ["verb", "host"], buckets: REQUEST_BUCKETS };
  const duration = metrics.histogram({
    name: "coredns_kubernetes_rest_client_request_duration_seconds",
    help: "Time until the API server began to respond.",
    ...timing,
  });
  const throttled = metrics.histogram({
    name: "coredns_kubernetes_rest_client_rate_limiter_duration_seconds",
    help: "Time that requests to the API server waited for the client's own limits.",
    ...timing,
  });
  const requests = metrics.counter({
    name: "coredns_kubernetes_rest_client_requests_total",
    help: "Requests to the API server.",
    labels: ["code", "method", "host"],
  });
  return ({ verb, host, code, seconds, throttledSeconds }) => {
    duration.with(verb, host).observe(seconds);
    throttled.with(verb, host).observe(throttledSeconds);
    requests.with(code, verb, host).add();
  };
}

export function programmingObserver(metrics: Registry): ApiSourceOptions["onSliceEvent"] {
  const duration = metrics.histogram({
    name: "coredns_kubernetes_dns_programming_duration_seconds",
    help: "Time from a change to a Pod or Service until its endpoints were served.",
    labels: ["service_kind"],
    buckets: exponentialBuckets(0.001, 2, 20),
  });
  const [clusterIp, headless] = [duration.with("cluster_ip"), duration.with("headless_with_selector")];
  return (slice, index) => {
    const service = index.service(serviceKeyOf(slice) ?? "");
    const triggeredAtMs = Date.parse(slice.metadata.annotations?.[TRIGGER_TIME] ?? "");
    if (!service || Number.isNaN(triggeredAtMs)) return;
    (service.entry.type === "headless" ? headless : clusterIp).observe(Math.max(0, Date.now() - triggeredAtMs) / 1000);
  };
}

/** The gauges show the worst of all blocks, so every block sets them alike. */
export function reportFreshness(context: BuiltInContext): void {
  const { metrics } = context;
  const age = metrics.gauge({
    name: "portolan_kubernetes_data_age_seconds",
    help: "Seconds since all of the cluster's data was last known to be current.",
  });
  const snapshot = metrics.gauge({
    name: "portolan_kubernetes_serving_snapshot",
    help: "1 while answers come from a snapshot, because the API server has not been reached since the start.",
  });
  const failing = metrics.gauge({
    name: "portolan_kubernetes_watch_failing",
    help: "1 from a failed list or watch until the resource is known to be current again.",
    labels: ["resource"],
  });
  const collect = (): void => {
    const sources = context.findEverywhere(CLUSTER).map(({ source }) => source);
    age.with().set(Math.max(0, ...sources.map((source) => performance.now() - source.confirmedAtMs())) / 1000);
    snapshot.with().set(Number(sources.some(({ index }) => index.state === "snapshot")));
    failing.clear();
    for (const { resource, isFailing } of sources.flatMap((source) => source.watches?.() ?? [])) {
      failing.with(resource).value ||= Number(isFailing);
    }
  };
  let stopCollecting = (): void => {};
  context.onServing(() => {
    stopCollecting = metrics.onCollect(collect);
  });
  context.onStop(() => {
    stopCollecting();
    for (const gauge of [age, snapshot, failing]) gauge.clear();
  });
}
