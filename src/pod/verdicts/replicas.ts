import { groupBy } from "../../collections/groups.ts";
import { formatData } from "../../dns/record-text.ts";
import { listNames } from "../../text/list-names.ts";
import { counted } from "../../text/numbers.ts";
import { isAnswer } from "../lookup/nameserver.ts";
import type { WalkStep } from "../lookup/walk.ts";
import type { Judge } from "./evidence.ts";

/** Tells the first name for which they differ. */
export const replicasDisagree: Judge = ({ walk, replicas }) => {
  if (!replicas || replicas.length < 2) return undefined;
  for (const [at, { name }] of walk.steps.entries()) {
    const groups = groupBy(
      replicas.map(({ replica, walk }) => ({ replica, step: walk.steps[at] })),
      ({ step }) => JSON.stringify([step?.outcome, step?.aliases, dataOf(step)]),
    );
    if (groups.size === 1) continue;
    const sides = [...groups.values()].map(
      (group) => `${listNames(group.map(({ replica }) => replica))} gave ${describe(group[0].step)}`,
    );
    return {
      id: "replicas-disagree",
      text: `The replicas disagree about ${name} ${sides.join("; ")}.`,
      fix: "Check that they run the same Corefile, and compare their caches:",
      command: `portolan cache show ${name}`,
    };
  }
  return { id: "replicas-agree", text: `The ${counted(replicas.length, "replica")} that answered agree.` };
};

/** Without their order and TTLs, which differ between healthy replicas. */
function dataOf(step: WalkStep | undefined): string[] {
  return [...new Set(step?.records.map(formatData))].sort();
}

function describe(step: WalkStep | undefined): string {
  if (!step) return "nothing";
  const alias = step.aliases.length > 0 ? ` by way of ${step.aliases.join(" ")}` : "";
  return (isAnswer(step) ? listNames(dataOf(step)) : step.outcome) + alias;
}
