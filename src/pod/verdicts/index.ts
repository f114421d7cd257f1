import { countQueries, type Walk } from "../lookup/walk.ts";
import { counted, type Evidence, type Judge, type Verdict } from "./evidence.ts";
import { muslStopped, searchCapture, wastedQueries } from "./search-list.ts";
import { mixedNameservers, notSent, serverFailed, serverSilent } from "./servers.ts";
import {
  bypassesClusterDns,
  danglingAlias,
  misshapenName,
  noReadyEndpoints,
  noSuchService,
  otherNamespace,
  serviceNotServed,
} from "./services.ts";

/** Causes come before their symptoms, and costs last. */
const JUDGES: readonly Judge[] = [
  bypassesClusterDns,
  otherNamespace,
  misshapenName,
  noSuchService,
  searchCapture,
  danglingAlias,
  serverSilent,
  serverFailed,
  noReadyEndpoints,
  muslStopped,
  serviceNotServed,
  mixedNameservers,
  wastedQueries,
  notSent,
];

/** How the lookup ended, and then every reason that the evidence supports. */
export function verdictsOn(evidence: Evidence): Verdict[] {
  return [ending(evidence.walk), ...JUDGES.flatMap((judge) => judge(evidence) ?? [])];
}

function ending({ name, result, addresses, steps }: Walk): Verdict {
  const queries = counted(countQueries(steps), "query", "queries");
  const last = steps.at(-1);
  const target = last?.aliases.at(-1);
  if (result === "found") {
    const alias = target ? `, as an alias of ${target}` : ".";
    return { id: result, text: `${name} resolves to ${addresses.join(", ")} after ${queries}${alias}` };
  }
  if (result === "unknown") {
    const known = target ? `is an alias of ${target}` : "gets no address from the cluster.";
    return { id: result, text: `${name} ${known}` };
  }
  const isDenied = steps.every(({ outcome }) => outcome === "NXDOMAIN");
  const denial = steps.length === 1 ? "there is no such name" : `none of the ${steps.length} names tried exists`;
  return { id: result, text: `${name} does not resolve after ${queries}${isDenied ? `: ${denial}` : ""}.` };
}
