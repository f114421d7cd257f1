import { type Ip, parseIp, unmapIp } from "../../dns/ip.ts";
import { type LowerName, lowerName, tryParseName } from "../../dns/name.ts";
import { quote } from "../../text/printable.ts";

export interface HostEntry {
  readonly name: LowerName;
  readonly address: Ip;
}

export interface HostsLine {
  readonly entries: readonly HostEntry[];
  /** Why the line, or a name on it, was skipped. */
  readonly problem: string | undefined;
}

/** Reads `ADDRESS NAME…`. */
export function readHostsLine([first = "", ...words]: readonly string[]): HostsLine {
  const parsed = parseIp(first.replace(/%.*/s, ""));
  if (!parsed) return { entries: [], problem: `${quote(first)} is not an IP address` };
  const address = unmapIp(parsed);
  const entries: HostEntry[] = [];
  let problem = words.length === 0 ? `${quote(first)} has no name after it` : undefined;
  for (const word of words) {
    const name = tryParseName(word);
    if (name) entries.push({ name: lowerName(name), address });
    else problem = `${quote(word)} is not a domain name`;
  }
  return { entries, problem };
}

export interface HostsText {
  readonly entries: readonly HostEntry[];
  readonly faults: readonly { readonly line: number; readonly problem: string }[];
}

/**
 * Skips bad lines, as every reader of hosts files does. But a slip must not take a name away from a running server:
 * a name that only a bad line mentions keeps its `previous` entries, and all do if the file has only bad lines.
 */
export function parseHosts(text: string, previous: readonly HostEntry[]): HostsText {
  const entries: HostEntry[] = [];
  const faults: HostsText["faults"][number][] = [];
  const spoiled = new Set<LowerName>();
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const words = line.replace(/#.*/s, "").match(/\S+/g);
    if (!words) continue;
    const read = readHostsLine(words);
    for (const entry of read.entries) entries.push(entry);
    if (read.problem === undefined) continue;
    faults.push({ line: index + 1, problem: read.problem });
    for (const word of words) {
      const name = tryParseName(word);
      if (name) spoiled.add(lowerName(name));
    }
  }
  if (faults.length === 0) return { entries, faults };
  if (entries.length === 0) return { entries: previous, faults };
  for (const { name } of entries) spoiled.delete(name);
  return { entries: entries.concat(previous.filter(({ name }) => spoiled.has(name))), faults };
}
