import { formatScopedIp, isLoopback, parseScopedIp } from "../dns/ip.ts";
import { withoutFinalDot } from "../dns/name.ts";
import { readText } from "../files/read.ts";
import { InputError } from "../text/input-error.ts";
import { MIB } from "../text/numbers.ts";
import { printable } from "../text/printable.ts";
import { entries, type Notes, optionName, type ResolvSettings, type ResolvValue, valuesOf } from "./settings.ts";

// Three programs read the node's resolv.conf, and no two agree on what it says.

export interface NodeFile {
  readonly name: string;
  readonly text: string;
}

interface NodeFileLine {
  readonly keyword: string;
  readonly values: readonly ResolvValue[];
  readonly origin: string;
}

/** An empty name is how a kubelet is told to read no file. */
export function readNodeFile(name: string): NodeFile | "none" {
  return name === "" ? "none" : { name, text: readText(name, MIB) };
}

function linesOf({ name, text }: NodeFile, notes: Notes): NodeFileLine[] {
  if (/\r[^\r\n]/.test(text)) notes.warnings.push(`${name} has lines that end in CR alone, which are read as one line`);
  return text.split("\n").map((line, index) => {
    const [keyword = "", ...values] = line.trim().split(/\s+/);
    const origin = `${name}:${index + 1}`;
    return { keyword, values: entries(values, origin), origin };
  });
}

function withKeyword(lines: readonly NodeFileLine[], ...keywords: string[]): NodeFileLine[] {
  return lines.filter(({ keyword }) => keywords.includes(keyword));
}

function allValues(lines: readonly NodeFileLine[]): ResolvValue[] {
  return lines.flatMap(({ values }) => values);
}

function lastLine(list: "searches" | "options", lines: readonly NodeFileLine[], notes: Notes): readonly ResolvValue[] {
  notes.drop(list, allValues(lines.slice(0, -1)), "a later line replaces it");
  return lines.at(-1)?.values ?? [];
}

export function readAsKubelet(file: NodeFile, notes: Notes): ResolvSettings {
  const lines = linesOf(file, notes);
  const nameservers = withKeyword(lines, "nameserver").map(({ values: [first], origin }) => {
    if (first) return first;
    throw new InputError(
      printable(`${origin}: "nameserver" has no address, so the kubelet starts no Pod; add one, or delete the line`),
    );
  });
  notes.drop("searches", allValues(withKeyword(lines, "domain")), 'the kubelet ignores "domain" lines');
  const written = lastLine("searches", withKeyword(lines, "search"), notes);
  const searches = notes
    .keep("searches", written, "the kubelet skips the root", ({ value }) => value !== ".")
    .map(({ value, origin }) => ({ value: withoutFinalDot(value), origin }));
  const options = allValues(withKeyword(lines, "options"));
  const latest = new Map(options.map((option) => [optionName(option), option]));
  const isLatest = (option: ResolvValue): boolean => latest.get(optionName(option)) === option;
  return { nameservers, searches, options: notes.keep("options", options, "a later value replaces it", isLatest) };
}

export function readAsDocker(file: NodeFile, notes: Notes): ResolvSettings {
  const lines = linesOf(file, notes).filter(({ values }) => values.length > 0);
  const written = withKeyword(lines, "nameserver").flatMap(({ values }) => values.slice(0, 1));
  return {
    nameservers: onlyAddresses(written, notes).map(({ value, origin }) => {
      const ip = /^[^%]*\./.test(value) ? undefined : parseScopedIp(value);
      return { value: ip ? formatScopedIp(ip) : value, origin };
    }),
    searches: lastLine("searches", withKeyword(lines, "search", "domain"), notes),
    options: allValues(withKeyword(lines, "options")),
  };
}

export function readAsLegacyDocker({ name, text }: NodeFile, notes: Notes): ResolvSettings {
  const lines = linesOf({ name, text: text.replace(/#.*/g, "") }, notes);
  // The rest of the line counts as the address, so a line with two gives none.
  const written = withKeyword(lines, "nameserver").map(({ values, origin }) => ({
    value: valuesOf(values).join(" "),
    origin,
  }));
  notes.drop("searches", allValues(withKeyword(lines, "domain")), 'this Docker ignores "domain" lines');
  return {
    nameservers: onlyAddresses(written, notes),
    searches: lastLine("searches", withKeyword(lines, "search"), notes),
    options: lastLine("options", withKeyword(lines, "options"), notes),
  };
}

function onlyAddresses(servers: readonly ResolvValue[], notes: Notes): ResolvValue[] {
  return notes.keep("nameservers", servers, "it is not an IP address", ({ value }) => Boolean(parseScopedIp(value)));
}

/** For a nameserver as it is written, which need not be an address. */
export function isLoopbackServer({ value }: ResolvValue): boolean {
  const ip = parseScopedIp(value);
  return ip !== undefined && isLoopback(ip.address);
}
