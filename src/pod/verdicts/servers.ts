import { append } from "../../collections/groups.ts";
import { counted } from "../../text/numbers.ts";
import { isReply, type QueryOutcome } from "../lookup/nameserver.ts";
import type { LookupExchange } from "../lookup/resolver.ts";
import { queriesOf, serversOf } from "../lookup/walk.ts";
import type { Judge } from "./evidence.ts";
import { hasKnownCause, ownFailureIn } from "./traces.ts";

// Verdicts on the servers, whatever the name.

const ERRORS: readonly QueryOutcome[] = ["SERVFAIL", "REFUSED", "NOTIMP", "FORMERR", "REFERRAL"];

export const serverSilent: Judge = ({ walk, cluster }) => {
  const all = queriesOf(walk);
  const lost = all.filter(({ outcome }) => outcome === "TIMEOUT" || outcome === "UNREACHABLE");
  if (lost.length === 0) return undefined;
  if (lost.every(({ trace }) => trace)) {
    const text = `${serversOf(lost)} gave no reply in time to ${lost.length} of ${counted(all.length, "query", "queries")}.`;
    return { id: "server-silent", text, fix: lost.every(hasKnownCause) ? undefined : "See what it did with --trace." };
  }
  const mute = lost.filter(({ server }) => !all.some((query) => query.server === server && isReply(query)));
  if (mute.length === 0) {
    return {
      id: "server-silent",
      text: `${serversOf(lost)} gave no reply to ${lost.length} of ${counted(all.length, "query", "queries")}.`,
      fix: lost.every(({ transport }) => transport === "tcp")
        ? "Let TCP through to port 53, as well as UDP."
        : "Look for lost packets, or for a slow upstream in the server's log.",
    };
  }
  const how = mute.every(({ outcome }) => outcome === "UNREACHABLE")
    ? ": it cannot be reached, or nothing listens"
    : "";
  const outside =
    cluster && !cluster.isRedirected ? " From outside the cluster, name a reachable one with --server." : "";
  return {
    id: "server-silent",
    text: `${serversOf(mute)} did not answer at all${how}.`,
    fix: `Check that the server runs, and that no NetworkPolicy or firewall blocks its UDP and TCP port.${outside}`,
  };
};

export const serverFailed: Judge = ({ walk }) => {
  const step = walk.steps.find(({ outcome }) => ERRORS.includes(outcome as QueryOutcome));
  if (!step) return undefined;
  const failed = step.queries.filter(({ outcome }) => outcome === step.outcome);
  const abandoned = step.action === "abandon-search" ? " That made the resolver give up its search list." : "";
  const text = `${serversOf(failed)} answered ${step.outcome} for ${step.name}${abandoned}`;
  if (failed.some(hasKnownCause)) return { id: "server-failed", text };
  const own = failed.map(ownFailureIn).find(Boolean);
  if (own) return { id: "server-failed", text: `${text} ${own.text}`, fix: own.fix };
  return {
    id: "server-failed",
    text,
    fix:
      step.outcome === "SERVFAIL"
        ? "Read the server's log: usually an upstream is down, or no plugin took the name."
        : "Check that the server serves this zone, and serves this client.",
  };
};

export const mixedNameservers: Judge = ({ resolver, cluster }) => {
  if (resolver.name !== "musl" || !cluster?.target || !cluster.asksClusterDns) return undefined;
  if (cluster.otherNameservers.length === 0) return undefined;
  return {
    id: "mixed-nameservers",
    text:
      `musl asks ${cluster.otherNameservers.join(", ")} along with the cluster's DNS, and takes the first reply. ` +
      "Unless all of them know the cluster's names, this lookup fails at random.",
    fix: "Remove the others from dnsConfig.nameservers, and forward to them from the Corefile.",
  };
};

export const notSent: Judge = ({ walk, cluster }) => {
  const steps = walk.steps.filter(({ outcome }) => outcome === "NOT_SENT");
  if (steps.length === 0) return undefined;
  const namesByWay = new Map<string, string[]>();
  for (const { name, aliases, queries } of steps) {
    const way = cluster?.asksClusterDns ? wayUpstream(queries) : `to ${serversOf(queries)}`;
    append(namesByWay, way, aliases.at(-1) ?? name);
  }
  const ways = [...namesByWay].map(([way, names]) => `${way}: ${names.join(" ")}`);
  return { id: "not-sent", text: `Not sent, but would have gone ${ways.join("; and ")}` };
};

/** Only a Corefile names the upstream. */
function wayUpstream(queries: readonly LookupExchange[]): string {
  const step = queries.flatMap(({ trace = [] }) => trace).findLast(({ kind }) => kind === "upstream");
  if (step?.kind !== "upstream") return "upstream";
  return `upstream, to ${step.upstream.startsWith("/") ? "the nameservers in the server's " : ""}${step.upstream}`;
}
