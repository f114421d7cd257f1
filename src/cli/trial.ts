import { Command, Option } from "commander";
import { findUnfitness } from "../check/trial.ts";
import { onTrial } from "../check/trial-server.ts";
import { type Ip, isLinkLocal, isLoopback, parseIp } from "../dns/ip.ts";
import { type Name, parseName } from "../dns/name.ts";
import { tuneHeap } from "../memory/heap-growth.ts";
import { liftHeapLimit } from "../memory/limits.ts";
import { thisHost } from "../server/host.ts";
import { printable } from "../text/printable.ts";
import { readFlags } from "./flags.ts";
import { readDuration, readName, readPort } from "./option-values.ts";
import { serve } from "./serve.ts";

interface TrialOptions {
  readonly port?: number;
  readonly ready?: number;
  readonly health?: number;
  readonly probe?: readonly Name[];
  readonly timeout: number;
}

const EXAMPLE = `
Example:
  portolan trial --ready 8181 --probe kubernetes.default.svc.cluster.local -- -conf Corefile`;

export function command(): Command {
  return new Command("portolan trial")
    .argument("[flags...]", "the flags of the server, after --")
    .option("--port <port>", "where DNS must be served (default: the port of blocks that name none)", readPort)
    .option("--ready <port>", "wait until /ready answers there", readPort)
    .option("--health <port>", "/health must answer there", readPort)
    .option("--probe <name>", "a name that must have an address; repeatable", collectName)
    .addOption(
      new Option("--timeout <duration>", "how long to wait for /ready").argParser(readDuration).default(60_000, "60s"),
    )
    .addHelpText("after", EXAMPLE)
    .action(run);
}

async function run(serverArgs: string[], { port, ready, health, probe = [], timeout }: TrialOptions): Promise<void> {
  const flags = readFlags(serverArgs);
  const { dnsPort, remap } = flags;
  // In this process, so that a container's memory limit means what it will mean for the server.
  tuneHeap();
  liftHeapLimit();
  const address = ownAddress();
  const { log, output } = await serve(flags, failOnSignals, (served) => onTrial(served, address));
  const problem = await findUnfitness({
    address,
    dnsPort: port ?? (remap?.from.includes(dnsPort) ? remap.to : dnsPort),
    readyPort: ready,
    healthPort: health,
    probes: probe,
    timeoutMs: timeout,
  });
  if (problem) log.plain(printable(problem), "ERROR");
  else log.plain("The trial passed.");
  await output.flush();
  process.exit(problem ? 1 : 0);
}

/** The server would end with status 0, which must mean that the trial passed. */
function failOnSignals(): void {
  for (const signal of ["SIGTERM", "SIGINT", "SIGQUIT"]) {
    process.on(signal, () => {
      console.error("the trial was interrupted");
      process.exit(1);
    });
  }
}

function ownAddress(): Ip {
  const addresses = thisHost().addresses();
  return addresses.find((ip) => !isLoopback(ip) && !isLinkLocal(ip)) ?? (parseIp("127.0.0.1") as Ip);
}

function collectName(text: string, earlier: readonly Name[] = []): Name[] {
  return [...earlier, parseName(readName(text))];
}
