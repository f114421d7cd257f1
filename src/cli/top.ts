import { setTimeout as sleep } from "node:timers/promises";
import { Command, InvalidArgumentError, Option } from "commander";
import { MAX_CENSUS_SECONDS } from "../admin/protocol.ts";
import { describeFailures } from "../inspect/ask-all.ts";
import { podReference } from "../inspect/clients.ts";
import { type Inspection, type InspectionOptions, withInspection } from "../inspect/inspection.ts";
import { GROUPINGS, type Grouping } from "../inspect/top/ranking.ts";
import { type TopReport, takeReport } from "../inspect/top/report.ts";
import { printableJson } from "../text/printable-json.ts";
import { addClientOptions } from "./client-options.ts";
import { endQuietly } from "./exit.ts";
import { readCount, readDuration } from "./option-values.ts";
import { type OutputFormat, outputOption, printJson, printLines, printWarnings } from "./output.ts";
import { addReplicaOptions } from "./replica-options.ts";
import { reportFailures } from "./replica-output.ts";
import { Screen } from "./screen.ts";
import { suggestionsFor } from "./suggestions.ts";
import { asJson, asText, type TopView } from "./top-output.ts";

interface TopOptions extends InspectionOptions {
  readonly by?: Grouping;
  /** In seconds. */
  readonly since: number;
  readonly limit: number;
  readonly watch?: boolean;
  readonly output: OutputFormat;
}

const REFRESH_MS = 2000;
/** So that watching hundreds of replicas does not keep the API server busy. */
const REFRESH_MS_PER_REPLICA = 50;

const EXAMPLES = `
Exits with 1 if no replica answers.

Examples:
  # Who sends the most queries, and what stands out
  portolan top

  # The names that one Deployment has asked for in the last minute
  portolan top --pod deployment/web -n shop --since 1m

  # Which upstream fails, as it happens
  portolan top --by upstream --watch

  # A server on this machine, started with -admin 127.0.0.1:8153
  portolan top --admin 127.0.0.1:8153`;

export function command(): Command {
  const command = new Command("portolan top")
    .addOption(
      new Option("--by <what>", "what to count by; workload if not given, or name for one client").choices(GROUPINGS),
    )
    .addOption(new Option("--since <duration>", "how far back, up to 15m").argParser(readSince).default(300, "5m"))
    .option("--limit <rows>", "how many rows to show", readCount, 20)
    .option("-w, --watch", "keep it up to date, until Ctrl-C")
    .addOption(outputOption());
  return addReplicaOptions(addClientOptions(command)).addHelpText("after", EXAMPLES).action(run);
}

async function run(options: TopOptions): Promise<void> {
  const warnings: string[] = [];
  const wantsPods = options.by === "workload" || options.by === "namespace";
  const needs = { wantsPods, follows: options.watch ?? false, warn: (warning: string) => warnings.push(warning) };
  await withInspection(options, needs, async (inspection) => {
    const { pod, client, since, limit } = options;
    const isOfOneSender = Boolean(pod || client);
    const by = options.by ?? usualGrouping(isOfOneSender, inspection);
    const take = (): Promise<TopReport> => takeReport(inspection, { by, seconds: since, isOfOneSender });
    const view = { limit, only: describeFilter(options), suggest: suggestionsFor(options) };
    if (options.watch) return watch(take, view, options.output, warnings);
    const report = await take();
    printWarnings(warnings);
    reportFailures(report.failures, report.replicas.length);
    if (options.output === "json") printJson(asJson(report, view));
    else printLines(asText(report, view));
  });
}

function describeFilter({ pod, client, namespace }: TopOptions): TopView["only"] {
  if (client) return { text: client, options: `--client ${client}` };
  const where = namespace ? ` -n ${namespace}` : "";
  if (pod) return { text: `${pod.kind} ${pod.name}`, options: `--pod ${podReference(pod)}${where}` };
  return namespace ? { text: `namespace ${namespace}`, options: where.trim() } : undefined;
}

function usualGrouping(isOfOneSender: boolean, { clients }: Inspection): Grouping {
  if (isOfOneSender) return "name";
  return clients ? "workload" : "client";
}

/** It outlasts any replica, but does not begin without one. */
async function watch(
  take: () => Promise<TopReport>,
  view: TopView,
  output: OutputFormat,
  warnings: readonly string[],
): Promise<never> {
  endQuietly();
  let report = await take();
  if (report.replicas.length === 0) reportFailures(report.failures, 0);
  const screen = output === "text" && Screen.open();
  for (let told: readonly string[] = []; ; report = await take()) {
    const problems = [...warnings, ...describeFailures(report.failures)];
    if (screen) screen.show((size) => asText(report, { ...view, ...size, problems }));
    else {
      printWarnings(problems.filter((problem) => !told.includes(problem)));
      told = problems;
      printLines(output === "json" ? [printableJson(asJson(report, view))] : [...asText(report, view), ""]);
    }
    await sleep(REFRESH_MS + REFRESH_MS_PER_REPLICA * report.replicas.length);
  }
}

function readSince(text: string): number {
  const seconds = Math.ceil(readDuration(text) / 1000);
  if (seconds > MAX_CENSUS_SECONDS) throw new InvalidArgumentError("A server's counts go back 15m at most.");
  return seconds;
}
