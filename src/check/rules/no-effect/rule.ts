import type { Complaint, Directive, Token } from "../../../corefile/syntax.ts";
import type { PlannedBlock } from "../../../server/plan.ts";
import { optionOf } from "../block.ts";
import type { Survey } from "../survey.ts";

export type NoEffectRule = (block: PlannedBlock, survey: Survey) => Iterable<Complaint>;

export function noEffect(at: Token, problem: string, suggestion: string): Complaint {
  return { at, rule: "no-effect", problem, suggestion };
}

/** Of an option that is written, and that something else keeps from counting. */
export function* idleOption(directive: Directive, option: string, reason: string, remedy: string): Iterable<Complaint> {
  const line = optionOf(directive, option);
  if (line) yield noEffect(line.name, `${option} has no effect, since ${reason}`, `${remedy}, or remove ${option}`);
}
