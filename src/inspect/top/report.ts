import { askAll } from "../ask-all.ts";
import type { Inspection } from "../inspection.ts";
import type { ReplicaError } from "../replica.ts";
import { filterFor, findHighlights, type Highlight } from "./highlights.ts";
import { type Grouping, type Identify, mergeCensuses, type RankedRow, rank } from "./ranking.ts";
import { groupRows, total } from "./tally.ts";

export interface TopQuestion {
  readonly by: Grouping;
  /** How far back the counts go. */
  readonly seconds: number;
  /** Whether a filter has chosen one Pod, workload or address. */
  readonly isOfOneSender: boolean;
}

export interface TopReport extends TopQuestion {
  readonly total: number;
  readonly rows: readonly RankedRow[];
  readonly highlights: readonly Highlight[];
  /** The options that choose the sender of the most queries. */
  readonly busiest: string | undefined;
  /** Those that answered. */
  readonly replicas: readonly string[];
  readonly failures: readonly ReplicaError[];
}

export async function takeReport(inspection: Inspection, question: TopQuestion): Promise<TopReport> {
  const { by, seconds, isOfOneSender } = question;
  const request = { seconds, clients: await inspection.addresses() };
  const { answers, failures } = await askAll(await inspection.replicas(), (replica) => replica.call("census", request));
  const census = mergeCensuses(answers.map(({ value }) => value));
  const addresses = new Set([...census.clients, ...census.clientNames].map(({ client }) => client));
  const sinceMs = Date.now() - census.seconds * 1000;
  const identities = await Promise.all([...addresses].map((address) => inspection.clients?.identify(address, sinceMs)));
  const byAddress = new Map(identities.map((identity) => [identity?.address, identity]));
  const identify: Identify = (address) => byAddress.get(address) ?? { address };
  return {
    ...question,
    seconds: census.seconds,
    total: Math.round(total(census.outcomes)),
    rows: rank(census, by, identify),
    highlights: findHighlights(census, identify, isOfOneSender),
    busiest: groupRows(census.clients, ({ client }) => filterFor(identify(client)))[0]?.key,
    replicas: answers.map(({ replica }) => replica.name),
    failures,
  };
}
