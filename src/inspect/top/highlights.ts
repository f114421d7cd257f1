// What stands out in a census, and what to do about it.
import type { Census } from "../../admin/protocol.ts";
import { formatCount, formatShare } from "../../text/numbers.ts";
import { type Identity, podReference } from "../clients.ts";
import type { Identify } from "./ranking.ts";
import { findSearchMisses, type SearchMiss } from "./search-misses.ts";
import { subjectOf, titleOf } from "./subjects.ts";
import { type Group, groupRows, isFailure, type NameRow, total } from "./tally.ts";

export interface Highlight {
  readonly kind: "search-list" | "missing-name" | "dominant" | "failures";
  readonly text: string;
  /** The name that it happens to most. */
  readonly example?: string | undefined;
  readonly fix?: string;
  /** The command that shows more. */
  readonly next: string;
}

/** Fewer queries, or a smaller share, show no pattern that is worth anyone's time. */
const MIN_QUERIES = 20;
const MIN_FAILURES = 5;
const MIN_SHARE = 0.01;
/** A lookup of `service.namespace` misses once and hits once, which is normal. So half is not enough. */
const MOST = 0.55;
const MAX_OF_A_KIND = 3;

/** Failures come first, as they hurt now. */
export function findHighlights(census: Census, identify: Identify, isOfOneSender = false): Highlight[] {
  const all = total(census.outcomes);
  const senders = groupRows(census.clientNames, ({ client }) => titleOf(subjectOf(identify(client), "workload")));
  const notable = senders.filter(({ rows }) => total(rows) >= Math.max(MIN_QUERIES, all * MIN_SHARE));
  const aboutSenders = notable.flatMap((sender) => {
    const identity = identify(sender.rows[0].client);
    const hasRivals = senders.length > 1 && !isOfOneSender;
    return wasted(sender, identity, isOfOneSender) ?? (hasRivals ? dominant(sender, identity, all) : undefined) ?? [];
  });
  return [...failures(census).slice(0, MAX_OF_A_KIND), ...aboutSenders.slice(0, MAX_OF_A_KIND)];
}

function wasted({ key, rows }: Group<NameRow>, identity: Identity, isShown: boolean): Highlight | undefined {
  const isMost = (some: readonly NameRow[]): boolean => total(some) > total(rows) * MOST;
  const share = (some: readonly NameRow[]): string => `${key}: ${formatShare(total(some), total(rows))} of its queries`;
  const next = (name: string | undefined): string =>
    isShown ? closerLook(identity, name) : `portolan top ${filterFor(identity)}`;
  const misses = findSearchMisses(rows);
  const [usual] = groupRows(misses, ({ target }) => target);
  if (usual && isMost(misses)) {
    const [miss] = usual.rows;
    const text = `${share(misses)} are search-list misses`;
    return {
      kind: "search-list",
      text,
      example: miss.name,
      fix: fixFor(miss, isMost(usual.rows)),
      next: next(miss.meant),
    };
  }
  const missNames = new Set(misses.map(({ name }) => name));
  const denied = rows.filter(({ rcode, name }) => rcode === "NXDOMAIN" && !missNames.has(name));
  if (!isMost(denied)) return undefined;
  const example = commonestName(denied);
  return {
    kind: "missing-name",
    text: `${share(denied)} are for names that do not exist`,
    example,
    fix: "correct the name in its settings, or create what it looks for",
    next: next(example),
  };
}

/** For a sender whose names are on the screen already. `explain` takes only host names, and a Pod. */
function closerLook(identity: Identity, name = ""): string {
  const filter = filterFor(identity);
  const isExplicable = identity.pod && /^\w[\w.-]*$/.test(name);
  return isExplicable ? `portolan explain ${name} ${filter}` : `portolan tail --rcode NXDOMAIN ${filter}`;
}

function fixFor({ meant, target }: SearchMiss, isTheOnlyCause: boolean): string {
  const inFull = isTheOnlyCause ? `write "${target}" with its final dot` : `end names such as "${target}" in a dot`;
  // A name that only the search list completes gains nothing from being tried as it is.
  if (target !== `${meant}.` || !meant.includes(".")) return inFull;
  // With 2, `service.namespace` still goes to the search list first, as musl needs.
  return `${inFull}, or set ndots to "${Math.min(2, meant.split(".").length - 1)}" in dnsConfig.options`;
}

function dominant({ key, rows }: Group<NameRow>, identity: Identity, all: number): Highlight | undefined {
  if (total(rows) <= all * MOST) return undefined;
  const text = `${key} sends ${formatShare(total(rows), all)} of all queries`;
  const example = commonestName(rows);
  const repeats =
    total(
      rows.filter(({ name }) => name === example),
      "queries",
    ) >
    total(rows) * MOST;
  if (!repeats) return { kind: "dominant", text, next: `portolan top ${filterFor(identity)}` };
  return {
    kind: "dominant",
    text: `${text}, mostly for one name`,
    example,
    fix: "have it keep its connections open, or remember addresses for their TTL",
    next: `portolan tail ${filterFor(identity)}`,
  };
}

function failures({ outcomes, names }: Census): Highlight[] {
  const failedNames = names.filter(isFailure);
  return groupRows(outcomes.filter(isFailure), ({ upstream }) => upstream).flatMap(({ key: upstream, rows }) => {
    const asked = total(outcomes.filter((row) => upstream === "" || row.upstream === upstream));
    const [rcode, other] = groupRows(rows, (row) => row.rcode).map(({ key }) => key);
    const example = commonestName(failedNames.filter((row) => row.upstream === upstream));
    const isSlight = total(rows) < Math.max(MIN_FAILURES, asked * MIN_SHARE) && total(rows) < asked;
    if (isSlight) return [];
    const howMany = `${formatCount(total(rows))} of ${formatCount(asked)} queries`;
    return {
      kind: "failures",
      text: `${upstream ? `Upstream ${upstream}` : "The server itself"} failed ${howMany}${other ? ", most often" : ""} with ${rcode}`,
      example,
      ...(upstream && { fix: "see that it is up and can be reached from the DNS Pods, or take it out of `forward`" }),
      next: `portolan tail --rcode ${rcode}`,
    };
  });
}

function commonestName(rows: Census["names"]): string | undefined {
  return groupRows(rows, ({ name }) => name)[0]?.key || undefined;
}

/** The kinds that `--pod` takes. */
const SELECTABLE = ["Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"];

export function filterFor({ address, pod }: Identity): string {
  if (!pod) return `--client ${address}`;
  return `--pod ${SELECTABLE.includes(pod.workload.kind) ? podReference(pod.workload) : pod.name} -n ${pod.namespace}`;
}
