import { InputError } from "../text/input-error.ts";
import { quote } from "../text/printable.ts";

export type Labels = Readonly<Record<string, string>>;

interface Requirement {
  readonly key: string;
  /** Undefined if any value will do. */
  readonly values: readonly string[] | undefined;
  readonly negated: boolean;
}

export type Selector = readonly Requirement[];

const WORD = /^[a-z\d](?:[\w.-]{0,61}[a-z\d])?$/i;
const PREFIX = /^[a-z\d](?:[a-z\d.-]{0,251}[a-z\d])?\//;
const EXISTENCE = /^(!?)\s*([^\s!=()]+)$/;
const EQUALITY = /^([^\s!=()]+)\s*(==?|!=)\s*(\S*)$/;
const MEMBERSHIP = /^([^\s!=()]+)\s+(in|notin)\s*\(([^()]*)\)$/;

/** Reads a label selector as `kubectl -l` takes it. Throws an InputError. */
export function parseSelector(text: string): Selector {
  if (text.trim() === "") return [];
  return text.split(/,(?![^(]*\))/).map((part) => parseRequirement(part.trim()));
}

export function isLabelKey(text: string): boolean {
  return WORD.test(text.replace(PREFIX, ""));
}

function parseRequirement(text: string): Requirement {
  const [, not, bareKey] = EXISTENCE.exec(text) ?? [];
  const [, key = bareKey, operator, list] = EQUALITY.exec(text) ?? MEMBERSHIP.exec(text) ?? [];
  if (key === undefined) throw new InputError(`${quote(text)} is not a requirement on a label`);
  if (!isLabelKey(key)) throw new InputError(`${quote(key)} is not the key of a label`);
  const values = list?.split(",").map((value) => value.trim());
  const wrong = values?.find((value) => value !== "" && !WORD.test(value));
  if (wrong) throw new InputError(`${quote(wrong)} is not the value of a label`);
  return { key, values, negated: not === "!" || operator === "!=" || operator === "notin" };
}

export const OPERATORS = ["In", "NotIn", "Exists", "DoesNotExist"] as const;

/** A selector as an object's field holds it. */
interface LabelSelector {
  readonly matchLabels: Labels;
  readonly matchExpressions: readonly {
    readonly key: string;
    readonly operator: (typeof OPERATORS)[number];
    readonly values: readonly string[];
  }[];
}

export function selectorOf({ matchLabels, matchExpressions }: LabelSelector): Selector {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => ({ key, values: [value], negated: false })),
    ...matchExpressions.map(({ key, operator, values }) => ({
      key,
      values: operator.endsWith("In") ? values : undefined,
      negated: operator.includes("Not"),
    })),
  ];
}

export function matchesSelector(selector: Selector, labels: Labels): boolean {
  return selector.every(({ key, values, negated }) => {
    const holds = Object.hasOwn(labels, key) && (values?.includes(labels[key] as string) ?? true);
    return holds !== negated;
  });
}

/** The selector that matches these labels, as `kubectl -l` takes it. */
export function formatSelector(labels: Labels): string {
  return Object.entries(labels)
    .map((pair) => pair.join("="))
    .join();
}

export function hasLabels(labels: Labels, wanted: Labels): boolean {
  return Object.entries(wanted).every(([key, value]) => labels[key] === value);
}
