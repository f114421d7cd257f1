import { withoutFinalDot } from "../../dns/name.ts";
import { counted } from "../../text/numbers.ts";
import { glibc } from "../lookup/glibc.ts";
import { areAddresses, countDots } from "../lookup/resolver.ts";
import { countQueries, type WalkStep } from "../lookup/walk.ts";
import { answeringStep, type Evidence, type Judge } from "./evidence.ts";

// Verdicts that need nothing but the walk.

const TOP_LEVEL = /\.(com|net|org|edu|gov|info|biz|io|ai|co|cloud|example|test|invalid|arpa|local|internal|svc)$/i;
const UNDER_COUNTRY = /\..+\.[a-z]{2}$/i;

/** Whether the name seems to be meant as it stands, unlike `db.prod`. */
function looksComplete(name: string): boolean {
  return TOP_LEVEL.test(name) || UNDER_COUNTRY.test(name);
}

/** The step that found an address under a search domain other than the cluster's three. */
export function foreignAnswer({ walk, config }: Pick<Evidence, "walk" | "config">): WalkStep | undefined {
  const step = answeringStep(walk);
  const domain = config.searches.find((search) => search.startsWith("svc."))?.slice("svc.".length);
  const isClusters = domain !== undefined && `.${step?.suffix}`.endsWith(`.${domain}`);
  return step?.suffix && !isClusters ? step : undefined;
}

export const searchCapture: Judge = (evidence) => {
  const { walk, isWildcard } = evidence;
  const step = foreignAnswer(evidence);
  // A short name may be meant to resolve under a search domain. A full one never is, nor one that a wildcard caught.
  if (!step || !(isWildcard || looksComplete(walk.name))) return undefined;
  const cause = isWildcard
    ? "A made-up name resolves there too, so that domain has a wildcard."
    : isWildcard === undefined
      ? `A wildcard is the usual cause; if a made-up name under ${step.suffix} resolves too, there is one.`
      : "A made-up name does not resolve there, so the record is a narrower one.";
  const write = walk.name.includes(".") ? `Write "${walk.name}." with its final dot` : "Write the name in full";
  return {
    id: "search-capture",
    text: `The search domain ${step.suffix} captured the name: the address is that of ${step.name} ${cause}`,
    fix: `${write}, or take ${step.suffix} off the search list.`,
  };
};

export const wastedQueries: Judge = (evidence) => {
  const { walk, config } = evidence;
  const { name, steps } = walk;
  const last = steps.at(-1);
  const dots = countDots(name);
  const endsWell = walk.result === "found" || last?.outcome === "NOT_SENT";
  if (!last || !endsWell || dots === 0 || dots >= config.ndots || searchCapture(evidence)) return undefined;
  // A name like `web.typo` needs the search list, so those queries were not wasted.
  if (walk.result !== "found" && last.aliases.length === 0 && !looksComplete(name)) return undefined;
  const wasted = countQueries(steps.slice(0, -1));
  if (wasted === 0) return undefined;
  const lower = last.suffix === undefined ? `, or set ndots to "${dots}" in the Pod's dnsConfig.options` : "";
  return {
    id: "wasted-queries",
    text:
      `ndots:${config.ndots} wasted ${wasted} of ${countQueries(steps)} queries: ` +
      `the name has only ${counted(dots, "dot")}, so the search list came first.`,
    fix: `Write "${last.name}" with its final dot${lower}.`,
  };
};

export const muslStopped: Judge = ({ resolver, config, types, walk, cluster }) => {
  const { name, steps } = walk;
  const last = steps.at(-1);
  if (resolver.name !== "musl" || walk.result === "found" || !last) return undefined;
  const verdict = (text: string, fix: string) => ({ id: "musl-stopped", text, fix });

  const spoiled = steps.find(({ queries }) => queries.some(({ outcome }) => outcome === "ADDRESS"));
  if (spoiled) {
    return verdict(
      `${spoiled.name} has an address, which glibc would use. musl dropped it, since the query for the other ` +
        `address type ended in ${spoiled.outcome}.`,
      "Make the server answer NOERROR for a type that the name lacks.",
    );
  }
  // Only a manifest gives this NODATA; a cluster would have an address.
  if (last.outcome === "NODATA" && cluster?.target?.service.kind === "unallocated") return undefined;
  const rest = glibc.order(name, config, types).filter((suffix) => !steps.some((step) => step.suffix === suffix));
  // After a refusal or silence glibc gives up the search list too, and only tries the name as it is.
  const goesOn = last.suffix === undefined || last.outcome === "NODATA" || last.outcome === "SERVFAIL";
  const untried = rest.filter((suffix) => goesOn || suffix === undefined);
  if (untried.length === 0 || last.aliases.length > 0) return undefined;
  const next = `${withoutFinalDot([name, untried[0]].filter(Boolean).join("."))}.`;
  if (!areAddresses(types)) {
    return verdict(
      `musl never uses the search list for ${types.join()} records. It stopped where glibc would try ${next}`,
      "Write the name in full.",
    );
  }
  if (last.suffix === undefined) {
    return verdict(
      `musl never uses the search list for a name with ${counted(config.ndots, "dot")} or more (ndots:${config.ndots}). ` +
        `It stopped where glibc would go on to ${next}`,
      `Write the name in full, or raise ndots to ${countDots(name) + 1}.`,
    );
  }
  return verdict(
    `musl stopped at the ${last.outcome} for ${last.name} It goes on only after NXDOMAIN; glibc would go on to ${next}`,
    `Write the name in full with its final dot, or make ${last.suffix} answer NXDOMAIN for names that it lacks.`,
  );
};
