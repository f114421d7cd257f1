// From each thread's spans to the JSON of a `Census`.
import { RCODES } from "../dns/codes.ts";
import { formatIp, type Ip } from "../dns/ip.ts";
import { formatName } from "../dns/name.ts";
import { isTurnOver, nextTurn } from "../scheduling/turns.ts";
import { NO_RCODE } from "../server/sampler.ts";
import type { ThreadCensus } from "./census.ts";
import { Counts, clientAt, type PackedCounts, readEntries, VIEWS, type View } from "./counts.ts";
import { type CensusRow, NO_REPLY } from "./protocol.ts";

export interface ThreadReport {
  readonly seconds: number;
  readonly counts: PackedCounts;
  readonly upstreams: readonly string[];
}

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
  for (const view of clients ? (["clients", "clientNames"] as const) : VIEWS) {
    for (const { counts } of spans) {
      const entries = counts[view];
      sum[view].addAll(entries, clients && ((at) => clients.has(clientAt(entries, at))));
      if (isTurnOver()) await nextTurn();
    }
  }
  const startMs = Math.max(census.startedAtMs, Math.min(sinceMs, spans[0]?.startMs ?? sinceMs));
  return { seconds: Math.ceil((nowMs - startMs) / 1000 - 1e-6), counts: sum.pack(), upstreams: census.upstreams };
}

/** In pieces, so that the rows never exist all at once. */
export function* censusJson(reports: readonly ThreadReport[], isFiltered: boolean): Generator<string> {
  const sources: Record<View, View> = {
    outcomes: isFiltered ? "clients" : "outcomes",
    clients: "clients",
    names: isFiltered ? "clientNames" : "names",
    clientNames: "clientNames",
  };
  yield `{"seconds":${Math.max(...reports.map(({ seconds }) => seconds))}`;
  for (const view of VIEWS) {
    let separator = "";
    yield `,"${view}":[`;
    for (const report of reports) {
      for (const row of rowsOf(report, sources[view], view)) {
        yield separator + JSON.stringify(row);
        separator = ",";
      }
    }
    yield "]";
  }
  yield "}";
}

function* rowsOf({ counts, upstreams }: ThreadReport, source: View, view: View): Generator<CensusRow> {
  for (const { client, name, rcode, upstream, queries, estimate } of readEntries(counts[source])) {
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
