// What rules know of a block.
import type { Complaint, Directive, Line, Position } from "../../corefile/syntax.ts";
import { type PluginName, pluginOf } from "../../installation/parsed-plugins.ts";
import type { PlannedBlock } from "../../server/plan.ts";

/** A rule at work. It yields what it finds, and nothing after each small piece of work, so that it can be paused. */
// biome-ignore lint/suspicious/noConfusingVoidType: it delegates to Steps, which yield void
export type RuleSearch = Generator<Complaint | void, void, void>;

/** The block's first directive of that name, even if it was refused. */
export function directiveOf({ source }: PlannedBlock, name: string): Directive | undefined {
  return source.directives.find((directive) => directive.name.text === name);
}

/** Whether the block has a plugin whose options are unknown. Nothing then follows from their absence. */
export function isRefused(block: PlannedBlock, name: PluginName): boolean {
  return !pluginOf(block, name) && directiveOf(block, name) !== undefined;
}

/** The last line that sets it. */
export function optionOf({ options }: Directive, option: string): Line | undefined {
  return options.findLast(({ name }) => name.text === option);
}

/** The line to point at for an option: the last that sets it, or else the directive. */
export function lineOf(directives: readonly [Directive, ...Directive[]], option: string): Line {
  return directives.flatMap(({ options }) => options).findLast(({ name }) => name.text === option) ?? directives[0];
}

export function where({ file, line }: Position): string {
  return `${file}:${line}`;
}
