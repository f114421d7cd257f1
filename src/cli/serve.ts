import { existsSync, writeFileSync } from "node:fs";
import { inspect } from "node:util";
import { adminAddress } from "../admin/address.ts";
import { advise } from "../check/advise.ts";
import type { Served } from "../check/trial-server.ts";
import { MAX_COREFILE_BYTES } from "../corefile/files.ts";
import { CorefileReader } from "../corefile/reader.ts";
import { describeSystemError, readText, STANDARD_INPUT } from "../files/read.ts";
import { loggerClass } from "../log/formats.ts";
import type { LineLogger, LogFormat } from "../log/logger.ts";
import { LogOutput } from "../log/output.ts";
import { unblockedOutput } from "../log/terminal.ts";
import { startTunedWorker, tidyAfterStart } from "../memory/heap-growth.ts";
import { loadAddon } from "../native/addon.ts";
import { withUserPlugins } from "../plugins/load.ts";
import { thisHost } from "../server/host.ts";
import { tuneOptimiser } from "../server/optimiser.ts";
import { surviveStrayErrors } from "../server/panics.ts";
import type { MemoMode } from "../server/serve.ts";
import { Server, type ServerSettings } from "../server/server.ts";
import type { StartThread } from "../server/threads.ts";
import { InputError } from "../text/input-error.ts";
import { printableLines } from "../text/printable.ts";
import { VERSION_LINES, zoneLines } from "./banner.ts";
import { exitOncePrinted } from "./exit.ts";
import { asksForJsonLog, type Flags, readFlags, USAGE, UsageError } from "./flags.ts";
import { obeySignals } from "./signals.ts";

const DEFAULT_COREFILE = ". {\n  whoami\n  log\n}\n";

/** The command without a subcommand. */
export async function run(args: readonly string[]): Promise<void> {
  const flags = await readFlagsOrComplain(args);
  if (!flags) return;
  if (flags.help) console.log(USAGE);
  else if (flags.version) console.log(VERSION_LINES.join("\n"));
  else if (flags.plugins) {
    const entries = await withUserPlugins(flags.load, process.cwd());
    const names = entries.flatMap(({ name, load }) => (load ? name : []));
    console.log(`${names.sort().join("\n")}\n`);
    exitOncePrinted();
  } else await serve(flags);
}

async function readFlagsOrComplain(args: readonly string[]): Promise<Flags | undefined> {
  try {
    return readFlags(args);
  } catch (error) {
    const isJson = asksForJsonLog(args);
    if (isJson) await openLog("json");
    if (!(error instanceof UsageError)) throw error;
    console.error(isJson ? error.message : `${error.message}\n${USAGE}`);
    process.exitCode = 2;
    return undefined;
  }
}

interface ProcessLog {
  readonly log: LineLogger;
  readonly output: LogOutput;
}

async function openLog(format: LogFormat): Promise<ProcessLog> {
  const output = new LogOutput(unblockedOutput());
  if (format === "json") (await import("../log/stray-output.ts")).wrapStrayOutput(output.write);
  const Logger = await loggerClass(format);
  return { log: new Logger(output.write), output };
}

/** Resolves once the server answers, and ends the process if it cannot. `adapt` may change what it is to serve. */
export async function serve(
  flags: Flags,
  handleSignals = obeySignals,
  adapt = (served: Served) => served,
): Promise<ProcessLog> {
  const { log, output } = await openLog(flags.logFormat);
  const exit = (status: number): Promise<never> => output.flush().then(() => process.exit(status));
  const host = thisHost();
  const memoMode = ["", "0"].includes(process.env.PORTOLAN_CHECK_MEMO ?? "") ? "on" : "checked";
  const admin = adminAddress(flags.admin, host.env);
  if (admin) (await import("../admin/census.ts")).census.start();
  const server = new Server({
    memoMode,
    host,
    log,
    advise,
    dnsPort: flags.dnsPort,
    remap: flags.remap,
    ...adapt({ plugins: await withUserPlugins(flags.load, host.directory), readCorefile: corefileReader(flags) }),
    startThread: threadStarter(flags, memoMode, admin !== undefined),
    exit: () => exit(1),
  });
  const droppedLines = server.metrics.dropped("log_lines");
  output.onDrop = () => droppedLines.add();
  handleSignals(server, log, exit);

  const loaded = loadAddon();
  if (!loaded.addon)
    log.warning(`UDP goes through node:dgram, which is slower, because the addon is not loaded: ${loaded.whyNot}`);
  const announce = (lines: readonly string[]): void => {
    if (!flags.quiet) for (const line of lines) log.plain(line);
  };
  surviveStrayErrors(log, server.metrics);
  try {
    await server.start((plan) => announce(zoneLines(plan)));
  } catch (error) {
    await output.flush();
    console.error(printableLines(error instanceof InputError ? error.message : inspect(error)));
    process.exit(1);
  }
  // Only now, so that a Corefile that names the same port has it.
  if (admin) await (await import("../admin/port.ts")).openAdminPort(admin, server, log);
  tuneOptimiser();
  tidyAfterStart();
  if (flags.pidfile) writePid(flags.pidfile, log);
  announce(VERSION_LINES);
  return { log, output };
}

function corefileReader({ conf }: Flags): ServerSettings["readCorefile"] {
  const file = conf ?? "Corefile";
  const isAbsent = conf === undefined && !existsSync(file);
  const text =
    conf === "stdin" ? readText(STANDARD_INPUT, MAX_COREFILE_BYTES) : isAbsent ? DEFAULT_COREFILE : undefined;
  const reader = new CorefileReader(file, process.env, text);
  return (purpose) => reader.read(purpose);
}

function threadStarter(
  { load, dnsPort, remap, logFormat }: Flags,
  memoMode: MemoMode,
  takesCensus: boolean,
): StartThread {
  return async (thread) => {
    const { Worker } = await import("node:worker_threads");
    const workerData = { thread, load, dnsPort, remap, logFormat, memoMode, takesCensus };
    return startTunedWorker(() => new Worker(new URL("worker.js", import.meta.url), { workerData }));
  };
}

function writePid(file: string, log: LineLogger): void {
  try {
    writeFileSync(file, `${process.pid}\n`);
  } catch (error) {
    log.error(`cannot write the pid to ${file}: ${describeSystemError(error)}`);
  }
}
