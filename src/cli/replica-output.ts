import { describeFailures } from "../inspect/ask-all.ts";
import type { ReplicaError } from "../inspect/replica.ts";
import { InputError } from "../text/input-error.ts";
import { counted } from "../text/numbers.ts";
import { printWarnings } from "./output.ts";

/** Names the replicas that failed. That is only a warning if others have answered, and else throws an InputError. */
export function reportFailures(failures: readonly ReplicaError[], answered: number): void {
  const lines = describeFailures(failures);
  if (answered === 0) throw new InputError(lines.join("\n"));
  printWarnings(lines);
}

/** As in `2 replicas`, or `2 of 3 replicas`. */
export function countReplicas(answered: number, failed: number): string {
  const all = answered + failed;
  return `${failed > 0 ? `${answered} of ` : ""}${counted(all, "replica")}`;
}

export function unreachedAsJson(failures: readonly ReplicaError[]): object[] {
  return failures.map(({ replica, problem }) => ({ replica, problem }));
}
