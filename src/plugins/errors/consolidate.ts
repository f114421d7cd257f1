import { readArguments, readChoice } from "../../corefile/arguments.ts";
import { readClampedDuration } from "../../corefile/leniency.ts";
import type { Line, Token } from "../../corefile/syntax.ts";
import type { BlockInfo } from "../../corefile/zones.ts";
import type { Logger } from "../../log/logger.ts";
import { formatDuration } from "../../text/duration.ts";
import type { Regex } from "../../text/regex.ts";

export interface Consolidation {
  readonly periodMs: number;
  readonly pattern: Regex;
  readonly level: keyof Logger;
  readonly showFirst: boolean;
}

const LEVELS = ["warning", "error", "info", "debug"] as const;

export function readConsolidation(line: Line, readRegex: (token: Token) => Regex, block: BlockInfo): Consolidation {
  const [period, pattern, third, fourth] = readArguments(line, { min: 2, max: 4 });
  const word = third && readChoice(third, fourth ? LEVELS : [...LEVELS, "show_first"]);
  const lastWord = fourth ? readChoice(fourth, ["show_first"]) : word;
  return {
    periodMs: readClampedDuration(period, block),
    pattern: readRegex(pattern),
    level: LEVELS.find((level) => level === word) ?? "error",
    showFirst: lastWord === "show_first",
  };
}

/** Turns a burst of like errors into one line. */
export class Consolidator {
  private count = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly rule: Consolidation,
    private readonly log: Logger,
  ) {}

  /** Returns false if the error is not of this kind. */
  absorb(error: string, line: string): boolean {
    const { pattern, periodMs, level, showFirst } = this.rule;
    if (!pattern.test(error)) return false;
    if (this.count++ > 0) return true;
    if (showFirst) this.log[level](line);
    this.timer = setTimeout(() => this.summarize(), periodMs).unref();
    return true;
  }

  summarize(): void {
    const { pattern, periodMs, level, showFirst } = this.rule;
    clearTimeout(this.timer);
    if (this.count > (showFirst ? 1 : 0)) {
      this.log[level](`${this.count} errors like '${pattern.source}' occurred in last ${formatDuration(periodMs)}`);
    }
    this.count = 0;
  }
}
