import { closeSync, lstatSync, openSync, rmSync, writeFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { Command, InvalidArgumentError } from "commander";
import { describeSystemError } from "../files/read.ts";
import { type Replica, ReplicaError } from "../inspect/replica.ts";
import { type ReplicaOptions, withReplicas } from "../inspect/replicas.ts";
import { MAX_PROFILE_SECONDS, type ProfileRequest } from "../profile/request.ts";
import { type MeasureSummary, summarise } from "../profile/summary.ts";
import { InputError } from "../text/input-error.ts";
import { listNames } from "../text/list-names.ts";
import { messageOf, printable, quote } from "../text/printable.ts";
import { type OutputFormat, paint, printJson, printLines, printWarnings } from "./output.ts";
import { describeProfile, type TakenProfile } from "./profile-output.ts";
import { addReplicaOptions } from "./replica-options.ts";

interface Output {
  readonly format?: OutputFormat;
  readonly file?: string;
}

interface ProfileOptions extends ReplicaOptions {
  readonly seconds: number;
  readonly heap?: true;
  readonly replica?: string;
  readonly output?: Output;
}

/** If so many fail, the cause is likely to be one that they all share. */
const MAX_REPLICAS_TRIED = 3;

const EXAMPLES = `
Examples:
  portolan profile
  portolan profile --replica coredns-5d78c9869d-x7k2p --seconds 10 -o busy.pb.gz
  portolan profile --heap --seconds 120
  portolan profile --admin 127.0.0.1:8153 -o cpu.pb.gz -o json`;

export function command(): Command {
  const profile = new Command("portolan profile")
    .option("--seconds <n>", `how long to sample, up to ${MAX_PROFILE_SECONDS}`, readSeconds, 30)
    .option("--heap", "profile the memory in use instead of the CPU time")
    .option("--replica <name>", "the DNS Pod to profile (default: the first that answers)")
    .option(
      "-o, --output <file|json>",
      "the file to write (default: a new one here), or json to print JSON; may be given for each",
      collectOutput,
    );
  return addReplicaOptions(profile).addHelpText("after", EXAMPLES).action(run);
}

async function run(options: ProfileOptions): Promise<void> {
  const request: ProfileRequest = { kind: options.heap ? "heap" : "cpu", seconds: options.seconds };
  const { format, file = defaultFileName(request) } = options.output ?? {};
  writing(file, () => tryOpening(file));
  const taken = await withReplicas(options, async (replicas): Promise<TakenProfile> => {
    const { replica, bytes } = await takeFromFirst(candidatesAmong(replicas, options.replica), request);
    const measures = readMeasures(replica, bytes);
    writing(file, () => writeFileSync(file, bytes));
    const otherReplicas = replicas.flatMap((other) => (other === replica ? [] : other.name));
    return { replica: replica.name, otherReplicas, ...request, file, measures };
  });
  if (format === "json") printJson(taken);
  else printLines(describeProfile(taken));
}

function candidatesAmong(replicas: readonly Replica[], wanted: string | undefined): Replica[] {
  if (wanted === undefined) return replicas.slice(0, MAX_REPLICAS_TRIED);
  const chosen = replicas.find(({ name }) => name === wanted);
  if (chosen) return [chosen];
  const names = printable(listNames(replicas.map(({ name }) => name)));
  throw new InputError(`there is no replica ${quote(wanted)}; choose among ${names}`);
}

async function takeFromFirst(
  [first, ...rest]: readonly Replica[],
  request: ProfileRequest,
): Promise<{ replica: Replica; bytes: Buffer }> {
  const replica = first as Replica;
  const notice = `Profiling ${printable(replica.name)} for ${request.seconds} s...`;
  if (process.stderr.isTTY) console.error(paint("dim", notice, process.stderr));
  try {
    return { replica, bytes: await buffer(await replica.stream("profile", request)) };
  } catch (error) {
    if (!(error instanceof ReplicaError) || rest.length === 0) throw error;
    printWarnings([error.message]);
    return takeFromFirst(rest, request);
  }
}

function readMeasures({ name }: Replica, bytes: Buffer): MeasureSummary[] {
  try {
    return summarise(bytes);
  } catch (cause) {
    throw new ReplicaError(name, `its profile cannot be read: ${messageOf(cause)}`, { cause });
  }
}

function defaultFileName({ kind }: ProfileRequest): string {
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  return `portolan-${kind}-${time}.pb.gz`;
}

/** Finds out before the wait what a write would, and leaves the file as it was, since the profile may yet fail. */
function tryOpening(file: string): void {
  const existed = lstatSync(file, { throwIfNoEntry: false });
  closeSync(openSync(file, "a"));
  if (!existed) rmSync(file);
}

function writing(file: string, write: () => void): void {
  try {
    write();
  } catch (cause) {
    throw new InputError(`cannot write ${quote(file)}: ${describeSystemError(cause)}; name another file with -o`, {
      cause,
    });
  }
}

function readSeconds(text: string): number {
  const seconds = Number(/^(\d+)s?$/.exec(text)?.[1]);
  if (seconds >= 1 && seconds <= MAX_PROFILE_SECONDS) return seconds;
  throw new InvalidArgumentError(`Use a whole number from 1 to ${MAX_PROFILE_SECONDS}.`);
}

function collectOutput(text: string, earlier: Output = {}): Output {
  if (text === "json" || text === "text") return { ...earlier, format: text };
  if (text === "" || text.startsWith("-")) throw new InvalidArgumentError("Give the name of a file, or json.");
  return { ...earlier, file: text };
}
