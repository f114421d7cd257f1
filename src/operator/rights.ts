// What the DNS Pods may watch. It is read from the Corefile, which is all that a new leader finds of an earlier spec.
import { isDeepStrictEqual } from "node:util";
import type { ClusterRole, PolicyRule } from "./resources.ts";
import type { Configuration } from "./spec/review.ts";

const BASIC_RULES = [watching("", "services", "namespaces"), watching("discovery.k8s.io", "endpointslices")];

/** For options of `kubernetes`. The operator's own role must hold each of these. */
const FURTHER_RULES = [
  { option: optionPattern("isolate"), rule: watching("", "pods") },
  { option: optionPattern("multicluster"), rule: watching("multicluster.x-k8s.io", "serviceimports") },
];

/** The rules under which each of these can run. */
export function rulesFor(configurations: readonly (Configuration | undefined)[]): PolicyRule[] {
  return [...BASIC_RULES, ...furtherRulesFor(configurations)];
}

/** Whether it needs a further rule that the role does not have yet. */
export function lacksRights(role: ClusterRole | undefined, configuration: Configuration): boolean {
  const isGranted = (rule: PolicyRule): boolean => role?.rules?.some((each) => isDeepStrictEqual(each, rule)) ?? false;
  return !furtherRulesFor([configuration]).every(isGranted);
}

function furtherRulesFor(configurations: readonly (Configuration | undefined)[]): PolicyRule[] {
  const corefiles = configurations.flatMap((each) => each?.files.Corefile ?? []);
  return FURTHER_RULES.flatMap(({ option, rule }) => (corefiles.some((text) => option.test(text)) ? rule : []));
}

/** An option begins a line or follows a brace, and may be in quotes. Parsing would cost too much in every pass. */
function optionPattern(name: string): RegExp {
  return new RegExp(String.raw`(?:^|\{)[ \t]*"?${name}["#\s]`, "m");
}

function watching(group: string, ...resources: string[]): PolicyRule {
  return { apiGroups: [group], resources, verbs: ["list", "watch"] };
}
