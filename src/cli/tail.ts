import { once } from "node:events";
import { Command, InvalidArgumentError } from "commander";
import { NO_REPLY } from "../admin/protocol.ts";
import { RCODES } from "../dns/codes.ts";
import { describeFailures } from "../inspect/ask-all.ts";
import { type InspectionOptions, withInspection } from "../inspect/inspection.ts";
import { Tail, type TailedExchange, type TailReader } from "../inspect/tail.ts";
import { parseDuration } from "../text/duration.ts";
import { formatCount } from "../text/numbers.ts";
import { closest } from "../text/suggest.ts";
import { addClientOptions } from "./client-options.ts";
import { endQuietly } from "./exit.ts";
import { readCount, readName } from "./option-values.ts";
import { type OutputFormat, outputOption, paint, printWarnings } from "./output.ts";
import { addReplicaOptions } from "./replica-options.ts";
import { countReplicas } from "./replica-output.ts";
import { asJsonLine, asTextLine, titleLine } from "./tail-output.ts";

interface TailOptions extends InspectionOptions {
  readonly name?: string;
  readonly rcode?: string;
  readonly slower?: number;
  readonly count?: number;
  readonly output: OutputFormat;
}

const LOSS_REPORT_MS = 1000;

const EXAMPLES = `
Runs until Ctrl-C or --count. Exits with 1 when no replica is left to listen to.

Examples:
  # All that one Pod asks
  portolan tail --pod web-0 -n shop

  # The next ten failures
  portolan tail --rcode servfail --count 10

  # Slow answers for example.com and the names below it, as JSON lines
  portolan tail --name example.com --slower 100ms -o json`;

export function command(): Command {
  const command = new Command("portolan tail")
    .option("--name <suffix>", "only this name and those below it", (text) => readName(text.replace(/^\*?\.(?=.)/, "")))
    .option("--rcode <code>", `only this response code, such as NXDOMAIN, SERVFAIL or ${NO_REPLY}`, readRcode)
    .option("--slower <duration>", "only answers that took longer, such as 100ms", readSlower)
    .option("--count <lines>", "stop after so many", readCount)
    .addOption(outputOption());
  return addReplicaOptions(addClientOptions(command)).addHelpText("after", EXAMPLES).action(run);
}

async function run(options: TailOptions): Promise<void> {
  endQuietly();
  const { name, rcode, slower: slowerMs } = options;
  const printer = new Printer(options);
  const needs = { wantsPods: false, follows: true, warn: (warning: string) => printWarnings([warning]) };
  await withInspection(options, needs, (inspection) =>
    new Tail(inspection, { name, rcode, slowerMs }, printer).run(printer.done.signal),
  );
  printer.reportLoss();
  if (!printer.done.signal.aborted) process.exitCode = 1;
}

class Printer implements TailReader {
  /** Aborted once `--count` lines are printed. */
  readonly done = new AbortController();
  #printed = 0;
  #lost = 0;
  #hasListened = false;

  constructor(private readonly options: TailOptions) {
    // Each replica's stream may be waiting for the pipe.
    process.stdout.setMaxListeners(0);
  }

  async read(exchange: TailedExchange): Promise<void> {
    const { output, count, pod } = this.options;
    if (this.done.signal.aborted) return;
    if (output === "text" && this.#printed === 0) process.stdout.write(`${titleLine()}\n`);
    const line = output === "json" ? asJsonLine(exchange) : asTextLine(exchange, { showsNamespace: !pod });
    const hasRoom = process.stdout.write(`${line}\n`);
    if (++this.#printed === count) this.done.abort();
    if (!hasRoom) await once(process.stdout, "drain");
  }

  lost(count: number): void {
    if (this.#lost === 0) setTimeout(() => this.reportLoss(), LOSS_REPORT_MS).unref();
    this.#lost += count;
  }

  reportLoss(): void {
    if (this.#lost === 0) return;
    printWarnings([
      `lost ${formatCount(this.#lost)} or more lines that came too fast; narrow it with --pod, --name or --rcode`,
    ]);
    this.#lost = 0;
  }

  listening(replicas: number, failing: number): void {
    if (this.done.signal.aborted) return;
    const where = countReplicas(replicas, failing);
    const note = this.#hasListened ? `Listening anew on ${where}.` : `Listening on ${where}. Ctrl-C stops.`;
    console.error(paint("dim", note, process.stderr));
    this.#hasListened = true;
  }

  failed: TailReader["failed"] = (failures) => printWarnings(describeFailures(failures));
}

function readRcode(text: string): string {
  if (text.toUpperCase().replace("-", "_") === NO_REPLY) return NO_REPLY;
  const code = RCODES.parse(text);
  if (code !== undefined && code <= 0xfff) return RCODES.format(code);
  const guess = closest(text, RCODES.known);
  throw new InvalidArgumentError(guess ? `Did you mean ${guess}?` : "Use NOERROR, NXDOMAIN, SERVFAIL or the like.");
}

function readSlower(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined || ms < 0) throw new InvalidArgumentError("Write a duration like 100ms or 1s.");
  return ms;
}
