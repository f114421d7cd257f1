import { readArguments, readChoice, readOptions } from "../../corefile/arguments.ts";
import { readEach } from "../../corefile/config-error.ts";
import type { Directive } from "../../corefile/syntax.ts";
import { type BlockInfo, readZones } from "../../corefile/zones.ts";
import { type LowerName, ROOT } from "../../dns/name.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import { LineLogger } from "../../log/logger.ts";
import type { BuiltInContext } from "../../server/context.ts";
import { observe } from "../../server/handler.ts";
import type { Plugin } from "../../server/plugin.ts";
import { tap } from "../../server/tap.ts";
import { quote } from "../../text/printable.ts";
import { CLASS_OF, type ResponseClass, responseType } from "./classify.ts";
import { compileFormat, type Format } from "./format.ts";
import { LineWriter, writeRepeats } from "./writer.ts";

interface Rule {
  readonly zones: readonly LowerName[];
  readonly classes: ReadonlySet<ResponseClass | "all">;
  readonly format: Format;
  /** Undefined for the default. */
  readonly formatText: string | undefined;
}

export const log: Plugin<readonly Rule[]> = {
  name: "log",
  isRepeatable: true,
  parse: (directives, block) => readEach(directives, (directive) => readRule(directive, block)),
  async create(rules, context) {
    const writerFor = await writerMaker(context);
    const writers = rules.map((rule) => ({ ...rule, names: new ZoneSet(rule.zones), writer: writerFor(rule.format) }));
    context.onStop(tap.subscribe(writeRepeats));
    return observe((query, outcome) => {
      // The line would name a client that never asked.
      if (query.trace.recorder) return;
      for (const { names, classes, writer } of writers) {
        if (!names.covers(query.name)) continue;
        if (classes.has("all") || classes.has(CLASS_OF[responseType(query, outcome)])) writer.write(query, outcome);
        return;
      }
    });
  },
};

async function writerMaker(context: BuiltInContext): Promise<(format: Format) => LineWriter> {
  const { log } = context.server;
  if (!(log instanceof LineLogger && log.format === "json")) return (format) => new LineWriter(format, log);
  const { JsonWriter } = await import("./json-writer.ts");
  return (format) => new JsonWriter(format, log, context);
}

function readRule(directive: Directive, block: BlockInfo): Rule {
  const classes: (ResponseClass | "all")[] = [];
  readOptions(directive, {
    class(option) {
      for (const word of readArguments(option, { min: 1 })) {
        classes.push(readChoice(word, ["success", "denial", "error", "all"]));
      }
    },
  });
  const { args } = directive;
  const format = args.at(-1)?.text.includes("{") ? args.at(-1) : undefined;
  if (format && args.length === 1) {
    const problem = `log takes a lone argument for a name, so ${quote(format.text)} logs nothing`;
    block.warn({ at: format, problem, suggestion: 'put "." before the format' });
  }
  return {
    zones: format ? readZones(args.slice(0, -1), block, []) : readZones(args, block, [ROOT]),
    classes: new Set(classes.length > 0 ? classes : ["all"]),
    format: compileFormat(format?.text),
    formatText: format?.text,
  };
}
