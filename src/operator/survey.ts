import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Session } from "../controller/session.ts";
import { WorkQueue } from "../controller/work-queue.ts";
import type { Ip } from "../dns/ip.ts";
import { fetchText } from "../net/fetch-text.ts";
import type { WorkloadState } from "./cluster-state.ts";
import { METRICS_PORT } from "./names.ts";
import type { ConfigMap } from "./resources.ts";

/** What the DNS Pods say of themselves. Those that could not be asked are left out. */
export interface SurveyResult {
  readonly asked: number;
  /** Some have yet to be heard, so good news may be ignorance. */
  readonly isPartial: boolean;
  /** How many run another Corefile than that of their ConfigMap. */
  readonly behind: number;
  /** For each zone and its upstreams, how many Pods find them all down. */
  readonly outages: ReadonlyMap<string, number>;
}

interface PodReport {
  readonly sha256: string;
  readonly outages: readonly string[];
}

interface SurveyedPod {
  readonly address: Ip;
  wantedSha256: string | undefined;
  askedAtMs: number;
  report: PodReport | undefined;
  /** How often in a row it could not be asked. */
  silences: number;
}

const ROUND_MS = 1000;
/** Bounds the cost in a large cluster, where a Pod's turn then comes less often. */
const PODS_PER_ROUND = 25;
const TIMEOUT_MS = 2000;
/** A scrape that times out once is no news. */
const MAX_SILENCES = 3;
const INTERVAL_MS = { awaited: 2000, settled: 10_000 };
const HASHES = new WeakMap<ConfigMap, string>();

/** Reads the metrics of the DNS Pods. They are the one thing here that cannot be watched. */
export class Survey {
  readonly #queue: WorkQueue;
  #pods = new Map<string, SurveyedPod>();

  constructor(
    session: Session,
    private readonly onChange: () => void,
  ) {
    this.#queue = new WorkQueue(session, { name: "survey", restMs: ROUND_MS, work: () => this.#round() });
  }

  of(workloads: readonly WorkloadState[]): SurveyResult {
    const known = this.#pods;
    this.#pods = new Map();
    for (const { pods, configMap } of workloads) {
      const wantedSha256 = configMap && hashOf(configMap);
      for (const { metadata, servingAddress: address } of pods) {
        if (!address) continue;
        const key = `${metadata.uid} ${address}`;
        const pod = known.get(key) ?? { address, askedAtMs: -Infinity, report: undefined, silences: 0 };
        this.#pods.set(key, Object.assign(pod, { wantedSha256 }));
      }
    }
    if (this.#pods.size > 0) this.#queue.add("pods");

    const asked = [...this.#pods.values()].filter(({ report }) => report);
    const outages = new Map<string, number>();
    for (const outage of asked.flatMap(({ report }) => report?.outages ?? []).sort()) {
      outages.set(outage, (outages.get(outage) ?? 0) + 1);
    }
    const isPartial = [...this.#pods.values()].some(isUnheard);
    return { asked: asked.length, isPartial, behind: asked.filter(isBehind).length, outages };
  }

  async #round(): Promise<void> {
    const pods = [...this.#pods.values()];
    const due = pods.filter((pod) => dueAtMs(pod) <= performance.now()).sort((a, b) => dueAtMs(a) - dueAtMs(b));
    await Promise.all(due.slice(0, PODS_PER_ROUND).map((pod) => this.#ask(pod)));
    if (pods.length > 0) this.#queue.add("pods", Math.max(0, Math.min(...pods.map(dueAtMs)) - performance.now()));
  }

  async #ask(pod: SurveyedPod): Promise<void> {
    const server = { address: pod.address, port: METRICS_PORT };
    const answer = await fetchText(server, "/metrics", AbortSignal.timeout(TIMEOUT_MS));
    const heard = answer && readReport(answer.text);
    pod.askedAtMs = performance.now();
    pod.silences = heard ? 0 : pod.silences + 1;
    const isNews = heard ? !isDeepStrictEqual(heard, pod.report) : pod.silences === MAX_SILENCES;
    if (!isNews) return;
    pod.report = heard;
    this.onChange();
  }
}

function readReport(metrics: string): PodReport | undefined {
  const sha256 = /^portolan_corefile_info\{sha256="(\w+)"\}/m.exec(metrics)?.[1];
  const down = metrics.matchAll(/^portolan_forward_all_upstreams_down\{to="([^"]{1,999})",zone="(.{1,999})"\}/gm);
  // Copies, since a piece of a string keeps all of it in memory.
  return sha256
    ? structuredClone({ sha256, outages: Array.from(down, ([, to, zone]) => `${zone} (${to})`) })
    : undefined;
}

/** It has neither answered nor been given up. */
function isUnheard({ report, silences }: SurveyedPod): boolean {
  return report === undefined && silences < MAX_SILENCES;
}

function isBehind({ report, wantedSha256 }: SurveyedPod): boolean {
  return report !== undefined && wantedSha256 !== undefined && report.sha256 !== wantedSha256;
}

function dueAtMs(pod: SurveyedPod): number {
  return Math.max(0, pod.askedAtMs + (isUnheard(pod) || isBehind(pod) ? INTERVAL_MS.awaited : INTERVAL_MS.settled));
}

function hashOf(configMap: ConfigMap): string {
  // As the server reads it, without a byte order mark.
  const text = configMap.data?.Corefile?.replace(/^\uFEFF/, "") ?? "";
  const hash = HASHES.get(configMap) ?? createHash("sha256").update(text).digest("hex");
  HASHES.set(configMap, hash);
  return hash;
}
