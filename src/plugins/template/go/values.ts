import { TemplateError } from "./lexer.ts";

/** Numbers are whole, and as wide as Go's. Undefined is what a map gives for a key that it lacks. */
export type Value = string | bigint | boolean | readonly Value[] | ReadonlyMap<string, string> | Struct | undefined;

/** Fields are worked out when they are read. One that declares parameters is a method. */
export class Struct {
  constructor(readonly fields: Readonly<Record<string, (...args: Value[]) => Value>>) {}
}

/** Enough for the largest record, even if every byte of it is an escape. */
const MAX_TEXT_CHARACTERS = 1 << 18;

export function fail(problem: string): never {
  throw new TemplateError(problem);
}

export function bounded(text: string): string {
  return text.length <= MAX_TEXT_CHARACTERS ? text : fail(`a text is longer than ${MAX_TEXT_CHARACTERS} characters`);
}

export function isList(value: Value): value is readonly Value[] {
  return Array.isArray(value);
}

export function isMap(value: Value): value is ReadonlyMap<string, string> {
  return value instanceof Map;
}

export function isTrue(value: Value): boolean {
  if (isList(value)) return value.length > 0;
  return isMap(value) ? value.size > 0 : Boolean(value);
}

export function sortedEntries(map: ReadonlyMap<string, string>): [string, string][] {
  return [...map].sort(([a], [b]) => (a < b ? -1 : 1));
}

export function show(value: Value): string {
  if (isList(value)) return `[${value.map(show).join(" ")}]`;
  if (isMap(value))
    return `map[${sortedEntries(value)
      .map((entry) => entry.join(":"))
      .join(" ")}]`;
  if (value instanceof Struct) fail(`name one of the fields ${Object.keys(value.fields).join(", ")}`);
  return value === undefined ? "<no value>" : String(value);
}

export function asText(value: Value): string {
  return typeof value === "string" ? value : fail(`${show(value)} is not a text`);
}

export function asNumber(value: Value): bigint {
  return typeof value === "bigint" ? value : fail(`${show(value)} is not a number; parseInt makes one of a text`);
}

export function fieldOf(value: Value, name: string, args: readonly Value[]): Value {
  if (isMap(value) && args.length === 0) return value.get(name);
  const read = value instanceof Struct && Object.hasOwn(value.fields, name) ? value.fields[name] : undefined;
  if (!read) fail(`there is no field .${name}`);
  return read.length === args.length
    ? read(...args)
    : fail(`.${name} takes ${read.length} arguments, not ${args.length}`);
}
