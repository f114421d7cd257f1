// The commands that an output ends in. They must work when pasted.
import { basename } from "node:path";
import type { ReplicaOptions } from "../inspect/replicas.ts";
import { printable } from "../text/printable.ts";
import { shellWord } from "../text/shell-word.ts";
import { COLUMNS, widthOf } from "./output.ts";

/** Completes a bare `portolan …` or `kubectl …`. */
export type Suggest = (command: string) => string;

/** A word as a shell reads it, with the option that it is the value of. */
const SHELL_WORDS = /(?:--?[\w-]+ (?!-))?(?:\\.|'[^']*'|\S)+/g;
const CONTINUED = " \\";

/** The suggestions go to the cluster and the servers that the user chose, by the program that they ran. */
export function suggestionsFor(options: ReplicaOptions, program = process.argv[1] ?? ""): Suggest {
  const { admin = [], dnsNamespace, dnsSelector, kubeconfig, context } = options;
  const cluster = [...flag("kubeconfig", kubeconfig), ...flag("context", context)];
  const servers = [
    ...admin.flatMap(({ text }) => flag("admin", text)),
    ...flag("dns-namespace", dnsNamespace),
    ...flag("dns-selector", dnsSelector),
  ];
  const launcher = basename(program).startsWith("kubectl-") ? ["kubectl"] : [];
  return (command) =>
    (command.startsWith("kubectl ") ? [command, ...cluster] : [...launcher, command, ...servers, ...cluster]).join(" ");
}

function flag(name: string, value: string | undefined): string[] {
  return value === undefined ? [] : [`--${name}`, shellWord(value)];
}

/** Breaks it with backslashes, and never within a word. */
export function commandLines(command: string, lead: string, columns = COLUMNS): string[] {
  const whole = lead + printable(command);
  if (widthOf(whole) <= columns) return [whole];
  const [first = "", ...words] = printable(command).match(SHELL_WORDS) ?? [];
  const lines: string[] = [];
  let line = lead + first;
  for (const word of words) {
    if (widthOf(`${line} ${word}${CONTINUED}`) <= columns) line += ` ${word}`;
    else {
      lines.push(line + CONTINUED);
      line = `${" ".repeat(widthOf(lead) + 2)}${word}`;
    }
  }
  return [...lines, line];
}

/** Ends the last of some lines in a command, which gets lines of its own if it does not fit there. */
export function endingIn(lines: readonly string[], command: string, indent = "  ", columns = COLUMNS): string[] {
  const last = `${lines.at(-1)} ${printable(command)}`;
  if (widthOf(last) <= columns) return [...lines.slice(0, -1), last];
  return [...lines, ...commandLines(command, indent, columns)];
}
