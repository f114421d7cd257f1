import { Argument, Command } from "commander";
import type { FlushRequest } from "../admin/protocol.ts";
import { askAll } from "../inspect/ask-all.ts";
import { type ReplicaOptions, withReplicas } from "../inspect/replicas.ts";
import { InputError } from "../text/input-error.ts";
import { entriesAsJson, entriesAsText, flushedAsJson, flushedAsText } from "./cache-output.ts";
import { readName } from "./option-values.ts";
import { type OutputFormat, outputOption, printJson, printLines } from "./output.ts";
import { addReplicaOptions } from "./replica-options.ts";
import { reportFailures } from "./replica-output.ts";
import { suggestionsFor } from "./suggestions.ts";

interface CacheOptions extends ReplicaOptions {
  readonly zone?: string;
  readonly all?: boolean;
  readonly output: OutputFormat;
}

const EXAMPLES = `
flush exits with 1 if any replica was not reached, and show if none was.

Examples:
  # What each replica holds for a name, and whether they agree
  portolan cache show api.example.com

  # Make a changed name right at once
  portolan cache flush api.example.com

  # A zone with all names below it, or everything
  portolan cache flush --zone example.com
  portolan cache flush --all`;

export function command(): Command {
  const command = new Command("portolan cache")
    .usage("show <name> [options]\n       portolan cache flush <name> | --zone <zone> | --all [options]")
    .addArgument(new Argument("<action>", "what to do").choices(["show", "flush"]))
    .argument("[name]", "a whole name; no search list is applied", readName)
    .option("--zone <zone>", "flush this name and all below it", readName)
    .option("--all", "flush everything")
    .addOption(outputOption());
  return addReplicaOptions(command)
    .addHelpText("after", EXAMPLES)
    .action((action: string, name: string | undefined, options: CacheOptions) =>
      action === "show" ? show(name, options) : flush(whatToFlush(name, options), options),
    );
}

async function show(name: string | undefined, options: CacheOptions): Promise<void> {
  if (name === undefined || options.zone || options.all) {
    throw new InputError("cache show takes one name, as in: portolan cache show example.com");
  }
  const replies = await withReplicas(options, (all) => askAll(all, (replica) => replica.call("cache", { name })));
  reportFailures(replies.failures, replies.answers.length);
  if (options.output === "json") printJson(entriesAsJson(name, replies));
  else printLines(entriesAsText(name, replies, suggestionsFor(options)));
}

async function flush(request: FlushRequest, options: CacheOptions): Promise<void> {
  const replies = await withReplicas(options, (all) => askAll(all, (replica) => replica.call("flush", request)));
  reportFailures(replies.failures, replies.answers.length);
  if (options.output === "json") printJson(flushedAsJson(request, replies));
  else printLines(flushedAsText(request, replies));
  if (replies.failures.length > 0) process.exitCode = 1;
}

function whatToFlush(name: string | undefined, { zone, all }: CacheOptions): FlushRequest {
  if ([name, zone, all].filter(Boolean).length !== 1) {
    throw new InputError("cache flush takes one of: a name, --zone ZONE and --all");
  }
  if (name?.startsWith("*.")) throw new InputError(`for all names below it, use --zone ${name.slice(2) || "."}`);
  return { name: name ?? zone ?? ".", withSubdomains: name === undefined };
}
