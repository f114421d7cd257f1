import { readArguments, readDuration, readOptions } from "../../corefile/arguments.ts";
import { ConfigError, readEach } from "../../corefile/config-error.ts";
import { firstArgument } from "../../corefile/leniency.ts";
import { readRegex } from "../../corefile/regex.ts";
import type { Directive, Line } from "../../corefile/syntax.ts";
import { type BlockInfo, readZones } from "../../corefile/zones.ts";
import type { LowerName } from "../../dns/name.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import { eachInTurns } from "../../scheduling/turns.ts";
import { FOUND_ZONES, ZONE_NOTIFIER } from "../../server/capabilities.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { Followed } from "../../server/followed.ts";
import type { Plugin } from "../../server/plugin.ts";
import { quote } from "../../text/printable.ts";
import { Search } from "../file/search.ts";
import { notifySecondaries, offerTransfers, otherwise, turnAway } from "../file/serve.ts";
import type { Zone } from "../file/zone.ts";
import type { ZoneFolder } from "./folder.ts";
import { followFolder } from "./follow.ts";
import type { Directory } from "./scan.ts";

export interface AutoOptions {
  readonly zones: readonly LowerName[];
  readonly directory: Directory | undefined;
  readonly reloadMs: number;
}

export const auto: Plugin<AutoOptions> = {
  name: "auto",
  isRepeatable: true,
  parse(directives, block) {
    let directory: Directory | undefined;
    let reloadMs = 60_000;
    // As in CoreDNS, a second `auto` overrides the first.
    readEach(directives, (directive) =>
      readOptions(directive, {
        directory: (option) => (directory = readDirectory(option, block)),
        reload: (option) => (reloadMs = readDuration(firstArgument(option, block))),
        upstream: () => {},
      }),
    );
    const last = directives.at(-1) as Directive;
    if (!directory) {
      const suggestion = 'add "directory PATH" in its braces';
      block.warn({ at: last.name, problem: "auto has no directory, and serves no zone", suggestion, rule: "syntax" });
    }
    return { zones: readZones(last.args, block), directory, reloadMs };
  },
  async create({ zones: names, directory, reloadMs }, context) {
    const zones = new ZoneSet(names);
    const folder = directory && (await followFolder(directory, reloadMs, context));
    const zoneOf = (name: LowerName): Zone | undefined => (zones.covers(name) ? folder?.value.match(name) : undefined);
    context.provide(FOUND_ZONES, (name) => zoneOf(name)?.origin);
    offerTransfers(zoneOf, context);
    if (folder) notifyAfterSearches(folder, reloadMs, context);
    return (next) => {
      const notOurs = otherwise("auto", next, context);
      return (query) => {
        const { name, type, trace } = query;
        if (!zones.covers(name)) return next(query);
        const zone = folder?.value.match(name);
        if (folder) trace.assume(folder.still(isServedFrom, name, zone?.id));
        if (!zone) return notOurs(query);
        return turnAway(query, zone.origin, context) ?? new Search(zone, query).answer(name, zone.locate(name, type));
      };
    };
  },
};

/** A change to other zones leaves it true. */
function isServedFrom(zones: ZoneFolder, name: LowerName, id: number | undefined): boolean {
  return zones.match(name)?.id === id;
}

function notifyAfterSearches(folder: Followed<ZoneFolder>, reloadMs: number, context: BuiltInContext): void {
  const notifyAll = async (): Promise<void> => {
    if (context.find(ZONE_NOTIFIER).length === 0) return;
    await eachInTurns(folder.value.origins(), (origin) => context.signal.aborted || notifySecondaries(origin, context));
  };
  folder.onPublished(() => void notifyAll());
  if (reloadMs > 0 && context.role === "primary") context.every(reloadMs, notifyAll);
}

function readDirectory(option: Line, block: BlockInfo): Directory {
  const [path, ...naming] = readArguments(option, { min: 1, max: 3 });
  const [pattern = { ...path, text: "db\\.(.*)" }, template = { ...path, text: "{1}" }] = naming;
  if (naming.length === 1)
    throw new ConfigError(pattern, "this pattern has no template after it", 'add one, such as "{1}"');
  const regex = readRegex(pattern);
  if (regex.groupCount === 0) {
    throw new ConfigError(
      pattern,
      `${quote(pattern.text)} has no group`,
      "put the zone's part of the name in parentheses",
    );
  }
  const groupOf = (reference: string): number => regex.groupNames.get(reference) ?? Number(reference);
  for (const [written, reference = ""] of template.text.matchAll(REFERENCE)) {
    if (groupOf(reference) <= regex.groupCount) continue;
    const problem = `${written} is not a group of the pattern, and stands for nothing`;
    block.warn({ at: template, problem, suggestion: `use {0} to {${regex.groupCount}}`, rule: "syntax" });
  }
  return {
    path: path.text,
    key: JSON.stringify([pattern.text, template.text]),
    zoneOf(fileName) {
      const groups = regex.match(fileName);
      return groups && template.text.replace(REFERENCE, (_, reference) => groups[groupOf(reference)] ?? "");
    },
  };
}

const REFERENCE = /\{(\w+)\}/g;
