// `log`, `errors` and `bufsize`, which the operator writes in each of its blocks.
import type { Directive } from "../../corefile/syntax.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { quoteLine, type Remarks } from "./remarks.ts";
import type { LogLevel } from "./spec.ts";

export const REPORTING = ["log", "errors", "bufsize", "prometheus"];
const OPERATORS_BUFSIZE = "1232";
const LEVELS: Readonly<Record<string, LogLevel>> = { error: "Normal", "denial error": "Debug", all: "Trace" };

/** The lowest level that logs all that the block's `log` of every name does. */
export function logLevelOf({ source }: PlannedBlock): LogLevel {
  const log = source.directives.find((each) => each.name.text === "log" && isForEveryName(each));
  const classes = log ? classesOf(log) : "error";
  return /all|success/.test(classes) ? "Trace" : classes.includes("denial") ? "Debug" : "Normal";
}

export function remarkOnReporting({ source }: PlannedBlock, level: LogLevel, remarks: Remarks): void {
  for (const directive of source.directives.filter(({ name }) => REPORTING.includes(name.text))) {
    const { name, args, options } = directive;
    if (name.text === "log") {
      const isSame = args.every(({ text }) => text === ".") && LEVELS[classesOf(directive)] === level;
      if (!isSame) remarks.note(name, `${quoteLine(directive)} gives way to logLevel ${level}, in the usual format`);
    } else if (name.text === "bufsize" && args[0] && args[0].text !== OPERATORS_BUFSIZE) {
      remarks.note(name, `${quoteLine(directive)} becomes ${OPERATORS_BUFSIZE}`, "larger replies go over TCP");
    } else {
      remarks.replaced.add(name.text);
      for (const option of options) remarks.harmless(option);
    }
  }
}

function isForEveryName({ args }: Directive): boolean {
  return args.length === 0 || args.some(({ text }) => text === ".");
}

function classesOf({ options }: Directive): string {
  const classes = new Set(options.flatMap(({ args }) => args.map(({ text }) => text)));
  return classes.size === 0 || classes.has("all") ? "all" : [...classes].sort().join(" ");
}
