// What stands out in a census, and what to do about it.
import type { Census } from "../../admin/protocol.ts";
import { formatCount, formatShare } from "../../text/numbers.ts";
import { type Identity, podReference } from "../clients.ts";
import type { Identify } from "./ranking.ts";
import { findSearchMisses } from "./search-misses.ts";
import { subjectOf, titleOf } from "./subjects.ts";
import { type Group, groupRows, isFailure, total } from "./tally.ts";

export interface Highlight {
  readonly kind: "search-list" | "missing-name" | "dominant" | "failures";
  readonly text: string;
  readonly fix?: string;
  /** The command that shows more. */
  readonly next: string;
}

type NameRow = Census["clientNames"][number];

/** Fewer queries, or a smaller share, show no pattern that is worth anyone's time. */
const MIN_QUERIES = 20;
const MIN_FAILURES = 5;
const MIN_SHARE = 0.01;
const MAX_OF_A_KIND = 3;

/** Failures come first, as they hurt now. */
export function findHighlights(census: Census, identify: Identify): Highlight[] {
  const all = total(census.outcomes);
  const senders = groupRows(census.clientNames, ({ client }) => titleOf(subjectOf(identify(client), "workload")));
  const notable = senders.filter(({ rows }) => total(rows) >= Math.max(MIN_QUERIES, all * MIN_SHARE));
  const aboutSenders = notable.flatMap((sender) => {
    const identity = identify(sender.rows[0].client);
    return wasted(sender, identity) ?? (senders.length > 1 ? dominant(sender, identity, all) : undefined) ?? [];
  });
  return [...failures(census).slice(0, MAX_OF_A_KIND), ...aboutSenders.slice(0, MAX_OF_A_KIND)];
}

function wasted({ key, rows }: Group<NameRow>, identity: Identity): Highlight | undefined {
  const misses = findSearchMisses(rows);
  const share = (some: readonly NameRow[]): string => formatShare(total(some), total(rows));
  const [meant] = groupRows(misses, (miss) => miss.meant);
  if (meant && total(misses) > total(rows) / 2) {
    // With 2, `service.namespace` still goes to the search list first, as musl needs.
    const ndots = Math.max(1, Math.min(2, meant.key.split(".").length - 1));
    return {
      kind: "search-list",
      text: `${key}: ${share(misses)} of its queries are search-list misses, such as ${meant.rows[0].name}`,
      fix: `end the name with a dot ("${meant.key}."), or set ndots to "${ndots}" in the Pod's dnsConfig.options`,
      next: `portolan top ${filterFor(identity)}`,
    };
  }
  const missNames = new Set(misses.map(({ name }) => name));
  const denied = rows.filter(({ rcode }) => rcode === "NXDOMAIN");
  const [example] = groupRows(
    denied.filter(({ name }) => !missNames.has(name)),
    ({ name }) => name,
  );
  if (!example || total(denied) <= total(rows) / 2) return undefined;
  return {
    kind: "missing-name",
    text: `${key}: ${share(denied)} of its queries are for names that do not exist, such as ${example.key}`,
    fix: "correct the name in its settings, or create what it looks for",
    next: `portolan top ${filterFor(identity)}`,
  };
}

function dominant({ key, rows }: Group<NameRow>, identity: Identity, all: number): Highlight | undefined {
  const [name] = groupRows(rows, (row) => row.name);
  if (total(rows) <= all / 2) return undefined;
  const repeats = name && total(name.rows, "queries") > total(rows) / 2;
  return {
    kind: "dominant",
    text: `${key} sends ${formatShare(total(rows), all)} of all queries${repeats ? `, mostly for ${name.key}` : ""}`,
    ...(repeats && { fix: "have it keep its connections open, or remember addresses for their TTL" }),
    next: `portolan ${repeats ? "tail" : "top"} ${filterFor(identity)}`,
  };
}

function failures({ outcomes, names }: Census): Highlight[] {
  const failedNames = names.filter(isFailure);
  const failedUpstream = new Set(failedNames.filter(({ upstream }) => upstream).map(({ name }) => name));
  return groupRows(outcomes.filter(isFailure), ({ upstream }) => upstream).flatMap(({ key: upstream, rows }) => {
    const asked = total(outcomes.filter((row) => upstream === "" || row.upstream === upstream));
    const [rcode] = groupRows(rows, (row) => row.rcode);
    const [name] = groupRows(
      failedNames.filter((row) => row.upstream === upstream && row.name !== ""),
      (row) => row.name,
    );
    const isSlight = total(rows) < Math.max(MIN_FAILURES, asked * MIN_SHARE) && total(rows) < asked;
    // A failure that is repeated from the cache has no upstream, and is told of with the one that had.
    const isEcho = upstream === "" && failedUpstream.has(name?.key ?? "");
    if (!rcode || isSlight || isEcho) return [];
    const howMany = `${formatCount(total(rows))} of ${formatCount(asked)} queries`;
    const how = `${rcode.key}${name ? `, as for ${name.key}` : ""}`;
    return {
      kind: "failures",
      text: upstream ? `Upstream ${upstream} failed ${howMany}: ${how}` : `${howMany} failed in the server: ${how}`,
      ...(upstream && { fix: "see that it is up and can be reached from the DNS Pods, or take it out of `forward`" }),
      next: `portolan tail --rcode ${rcode.key}`,
    };
  });
}

/** The kinds that `--pod` takes. */
const SELECTABLE = ["Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"];

export function filterFor({ address, pod }: Identity): string {
  if (!pod) return `--client ${address}`;
  return `--pod ${SELECTABLE.includes(pod.workload.kind) ? podReference(pod.workload) : pod.name} -n ${pod.namespace}`;
}
