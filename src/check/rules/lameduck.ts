import type { Complaint } from "../../corefile/syntax.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import { isTrial, type ServerContainer } from "../../installation/servers.ts";
import type { Plan } from "../../server/plan.ts";
import { formatDuration } from "../../text/duration.ts";
import { quote } from "../../text/printable.ts";
import { lineOf } from "./block.ts";

export function* lameduckOverGrace(plan: Plan, { workload, pod, container }: ServerContainer): Iterable<Complaint> {
  if (isTrial(container)) return;
  const lameducks = plan.blocks
    .flatMap((block) => pluginOf(block, "health") ?? [])
    .filter(({ options }) => options.lameduckMs > 0);
  const lameduckMs = lameducks.reduce((sum, { options }) => sum + options.lameduckMs, 0);
  // The grace period runs from before the hook.
  const hookSeconds = container.lifecycle.preStop?.sleep?.seconds ?? 0;
  const neededSeconds = hookSeconds + lameduckMs / 1000;
  const graceSeconds = pod.terminationGracePeriodSeconds;
  if (!lameducks[0] || neededSeconds < graceSeconds) return;
  const lasts = `${formatDuration(lameduckMs)}${lameducks.length > 1 ? " over all blocks" : ""}`;
  yield {
    at: lineOf(lameducks[0].directives, "lameduck").name,
    rule: "lameduck-over-grace",
    problem: `lameduck lasts ${lasts}${hookSeconds > 0 ? ` after a preStop hook of ${hookSeconds}s` : ""}, but the Pods of ${workload.kind} ${quote(workload.name)} are killed after ${graceSeconds}s, before they have drained`,
    suggestion: `set terminationGracePeriodSeconds to ${Math.ceil(neededSeconds) + 10} or more, or shorten lameduck`,
  };
}
