import { isTurnOver, nextTurn } from "../scheduling/turns.ts";
import type { Awaitable } from "../scheduling/waiting.ts";
import { InputError } from "../text/input-error.ts";
import { printable } from "../text/printable.ts";
import { type Complaint, formatPosition, type Position } from "./syntax.ts";

/** Nobody reads more, and each costs a stack trace and a line of the log. */
const MAX_COMPLAINTS = 1000;

export function formatComplaint({ at, problem, suggestion }: Complaint): string {
  return printable(`${formatPosition(at)}: ${problem}; ${suggestion}`);
}

/** One or more faults in a configuration, a line of the message for each. */
export class ConfigErrors extends InputError {
  override readonly name: string = "ConfigErrors";

  constructor(readonly complaints: readonly Complaint[]) {
    const lines = complaints.slice(0, MAX_COMPLAINTS).map(formatComplaint);
    if (complaints.length > lines.length) lines.push(`and ${complaints.length - lines.length} more`);
    super(lines.join("\n"));
  }
}

export class ConfigError extends ConfigErrors {
  override readonly name: string = "ConfigError";

  constructor({ file, line }: Position, problem: string, suggestion: string, rule = "syntax") {
    super([{ at: { file, line }, problem, suggestion, rule }]);
  }
}

export function complaintsOf(error: unknown): readonly Complaint[] {
  if (error instanceof ConfigErrors) return error.complaints;
  throw error;
}

/** Like `items.map(read)`, but goes on after a ConfigError, so that the user hears of all faults at once. */
export function readEach<Item, Value>(items: readonly Item[], read: (item: Item) => Value): Value[] {
  const complaints: Complaint[] = [];
  const values: Value[] = [];
  for (const item of items) {
    try {
      values.push(read(item));
    } catch (error) {
      if (complaints.push(...complaintsOf(error)) >= MAX_COMPLAINTS) break;
    }
  }
  if (complaints.length > 0) throw new ConfigErrors(complaints);
  return values;
}

/** `readEach` for a list that may be long: queries are answered between its items. */
export async function readEachInTurns<Item, Value>(
  items: readonly Item[],
  read: (item: Item) => Awaitable<Value>,
  signal?: AbortSignal,
): Promise<Value[]> {
  const complaints: Complaint[] = [];
  const values: Value[] = [];
  for (const item of items) {
    try {
      values.push(await read(item));
    } catch (error) {
      if (complaints.push(...complaintsOf(error)) >= MAX_COMPLAINTS) break;
    }
    if (isTurnOver()) await nextTurn(signal);
  }
  if (complaints.length > 0) throw new ConfigErrors(complaints);
  return values;
}
