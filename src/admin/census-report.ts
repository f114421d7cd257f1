// From each thread's spans to the JSON of a `Census`.
import { RCODES } from "../dns/codes.ts";
import { formatIp, type Ip } from "../dns/ip.ts";
import { formatName } from "../dns/name.ts";
import { isTurnOver, nextTurn } from "../scheduling/turns.ts";
import { NO_RCODE } from "../server/sampler.ts";
import type { ThreadCensus } from "./census.ts";
import { Counts, clientAt, type PackedCounts, readEntries, VIEWS, type View } from "./counts.ts";
import { type CensusRow, NO_REPLY } from "./protocol.ts";
import type { Entries } from "./sketch.ts";

export interface ThreadReport {
  readonly seconds: number;
  readonly parts: readonly PackedCounts[];
  readonly upstreams: readonly string[];
}

const NONE = new Int32Array();
const NO_COUNTS: PackedCounts = { outcomes: NONE, clients: NONE, names: NONE, clientNames: NONE };

/** Under a filter only the views by client are filled. */
export async function addUp(
  census: ThreadCensus,
  seconds: number,
  clients: ReadonlySet<Ip> | undefined,
): Promise<ThreadReport> {
  const nowMs = performance.now();
  const sinceMs = nowMs - 1000 * seconds;
  const spans = census.spansSince(sinceMs);
  const sum = new Counts();
  const parts: PackedCounts[] = [];
  for (const { counts } of spans) {
    // Thinning would leave few of a large workload's Pods, and so a rough sum. Rows may repeat instead.
    if (sum.clients.room < counts.clients.length) {
      parts.push({ ...NO_COUNTS, clients: sum.clients.pack() });
      sum.clients.clear();
    }
    for (const view of clients ? (["clients", "clientNames"] as const) : VIEWS) {
      const entries = counts[view];
      sum[view].addAll(entries, clients && ((at) => clients.has(clientAt(entries, at))));
      if (isTurnOver()) await nextTurn();
    }
  }
  parts.push(sum.pack());
  const startMs = Math.max(census.startedAtMs, Math.min(sinceMs, spans[0]?.startMs ?? sinceMs));
  return { seconds: Math.ceil((nowMs - startMs) / 1000 - 1e-6), parts, upstreams: census.upstreams };
}

/** In pieces, so that the rows never exist all at once. */
export function* censusJson(reports: readonly ThreadReport[], isFiltered: boolean): Generator<string> {
  const sources: Record<View, View> = {
    outcomes: isFiltered ? "clients" : "outcomes",
    clients: "clients",
    names: isFiltered ? "clientNames" : "names",
    clientNames: "clientNames",
  };
  const parts = reports.flatMap(({ parts, upstreams }) => parts.map((counts) => ({ counts, upstreams })));
  yield `{"seconds":${Math.max(...reports.map(({ seconds }) => seconds))}`;
  for (const view of VIEWS) {
    let separator = "";
    yield `,"${view}":[`;
    for (const { counts, upstreams } of parts) {
      for (const row of rowsOf(counts[sources[view]], upstreams, view)) {
        yield separator + JSON.stringify(row);
        separator = ",";
      }
    }
    yield "]";
  }
  yield "}";
}

function* rowsOf(entries: Entries, upstreams: readonly string[], view: View): Generator<CensusRow> {
  for (const { client, name, rcode, upstream, queries, estimate } of readEntries(entries)) {
    yield {
      ...((view === "clients" || view === "clientNames") && { client: formatIp(client) }),
      ...((view === "names" || view === "clientNames") && { name: name && formatName(name) }),
      rcode: rcode === NO_RCODE ? NO_REPLY : RCODES.format(rcode),
      upstream: upstreams[upstream] as string,
      queries,
      estimate: Math.round(estimate * 10) / 10,
    };
  }
}
