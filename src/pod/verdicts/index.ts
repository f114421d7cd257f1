import { danglingAlias, externalNameIsAddress, hostAlias } from "./aliases.ts";
import { type Ending, ending } from "./ending.ts";
import { noReadyEndpoints, podsNotReady, selectorMatchesNoPod } from "./endpoints.ts";
import type { Evidence, Judge, Verdict } from "./evidence.ts";
import { notImported } from "./imports.ts";
import { hiddenByIsolate } from "./isolation.ts";
import { madeUpAddress } from "./made-up.ts";
import { dnsNotReady, networkPolicy } from "./policies.ts";
import { noSuchPort, noSuchType } from "./records.ts";
import { replicasDisagree } from "./replicas.ts";
import { muslStopped, searchCapture, wastedQueries } from "./search-list.ts";
import { mixedNameservers, notSent, serverFailed, serverSilent } from "./servers.ts";
import {
  bypassesClusterDns,
  misshapenName,
  misspeltNamespace,
  noSuchService,
  otherNamespace,
  serviceNotServed,
} from "./services.ts";
import { aclDenied, upstreamFailed } from "./traces.ts";

/** Causes come before their symptoms, and costs last. */
const JUDGES: readonly Judge[] = [
  networkPolicy,
  dnsNotReady,
  replicasDisagree,
  bypassesClusterDns,
  hiddenByIsolate,
  misspeltNamespace,
  otherNamespace,
  misshapenName,
  noSuchService,
  notImported,
  noSuchPort,
  noSuchType,
  searchCapture,
  aclDenied,
  upstreamFailed,
  externalNameIsAddress,
  danglingAlias,
  serverSilent,
  serverFailed,
  selectorMatchesNoPod,
  podsNotReady,
  noReadyEndpoints,
  muslStopped,
  serviceNotServed,
  mixedNameservers,
  wastedQueries,
  notSent,
  madeUpAddress,
];

/** These blame a denial on the Service or the server, which is wrong if `isolate` hid the name. */
const JUDGES_OF_DENIALS = [notImported, danglingAlias, noReadyEndpoints, serviceNotServed];

export type Verdicts = readonly [Ending, ...Verdict[]];

/** How the lookup ended, and then every reason that the evidence supports. */
export function verdictsOn(evidence: Evidence): Verdicts {
  if (evidence.cluster?.isHostAlias) return [ending(evidence), hostAlias(evidence.cluster)];
  const result = ending(evidence);
  // A Pod that cannot reach DNS pays for no search list, and the last word should be on what stops it.
  const isCutOff = result.id === "failed" && evidence.walk.result === "found";
  const moot = [...(isCutOff ? [wastedQueries] : []), ...(hiddenByIsolate(evidence) ? JUDGES_OF_DENIALS : [])];
  const judges = JUDGES.filter((judge) => !moot.includes(judge));
  return [result, ...judges.flatMap((judge) => judge(evidence) ?? [])];
}
