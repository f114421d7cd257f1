import { type Command, InvalidArgumentError, Option } from "commander";
import { type CompareOptions, readInputs, type ServerChoice, withComparison } from "../compare/index.ts";
import { parseSocketAddress } from "../dns/ip.ts";
import { DNS_PORT } from "../dns/message.ts";
import { parseLowerName } from "../dns/name.ts";
import { tuneHeap } from "../memory/heap-growth.ts";
import { InputError } from "../text/input-error.ts";
import { formatCount } from "../text/numbers.ts";
import { asJson, asText, troublesOf } from "./compare-output.ts";
import { showProgress } from "./compare-progress.ts";
import { contextOption, kubeconfigOption } from "./kubeconfig-options.ts";
import { collect, readCount, readName, readNamespace, readPort } from "./option-values.ts";
import { type OutputFormat, outputOption, printJson, printLines, printWarnings } from "./output.ts";
import { ServerFlagsCommand } from "./server-flags-command.ts";

const DEFAULT_RATE = 200;
const MAX_RATE = 100_000;

const EXAMPLES = `
A SERVER is ADDRESS[:PORT], or svc/NAME[.NAMESPACE][:PORT], which is reached by forwarding a port.
It only reads. Exits with 1 on a difference that is not a known one, and if a server is silent.

Examples:
  # Would Portolan give this cluster the same answers? Nothing need be deployed
  portolan compare --old svc/kube-dns

  # Also for what the Pods have really asked
  kubectl -n kube-system logs -l k8s-app=kube-dns --tail=-1 | portolan compare --old svc/kube-dns --replay -

  # Two servers that run
  portolan compare --old svc/kube-dns --new svc/portolan`;

export function command(): Command {
  const forOwnServer = (flags: string, description: string): Option => new Option(flags, description).conflicts("new");
  return new ServerFlagsCommand("portolan compare")
    .usage("--old <server> [options]")
    .requiredOption("--old <server>", "the server that the cluster has now", readServer)
    .option("--new <server>", "the one to compare it with (default: Portolan, inside this command)", readServer)
    .option("-n, --namespace <name>", "that of the Services and the Corefile", readNamespace, "kube-system")
    .option("--rate <count>", "the most queries a second to each server", readRate, DEFAULT_RATE)
    .addOption(outputOption())
    .optionsGroup("What to ask for:")
    .option("-f, --filename <path...>", "the names of these manifests, not those of the kubeconfig's cluster")
    .option("--replay <file...>", 'also those of a log, of tail -o json, or of "NAME TYPE" lines; - is standard input')
    .option("--cluster-domain <domain>", "the cluster's (default: the Corefile's, or else cluster.local)", (text) =>
      parseLowerName(readName(text)),
    )
    .addOption(kubeconfigOption())
    .addOption(contextOption())
    .optionsGroup("Portolan inside this command:")
    .addOption(forOwnServer("--conf <file>", "its Corefile; also written -conf (default: the cluster's)"))
    .addOption(forOwnServer("--resolv-conf <file>", "stands for the Pod's /etc/resolv.conf (default: none is asked)"))
    .option("--load <module>", "a plugin of your own; may be repeated", collect)
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(options: CompareOptions & { readonly output: OutputFormat }): Promise<void> {
  const piped = [...(options.filename ?? []), ...(options.replay ?? [])].filter((path) => path === "-");
  if (piped.length > 1) throw new InputError("standard input can be read only once; save one of them to a file");
  // It may hold a whole cluster, as a server does.
  tuneHeap();
  const inputs = await readInputs(options, (warning) => printWarnings([warning]));
  // Ending by `exit` removes the copies of the Pod's files.
  let onSignal = (): void => process.exit(1);
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => onSignal());

  await withComparison(inputs, async (comparison) => {
    const giveUp = onSignal;
    onSignal = () => {
      onSignal = giveUp;
      comparison.stop();
    };
    const hideProgress = showProgress(comparison, options.rate);
    await comparison.run().finally(hideProgress);
    if (options.output === "json") {
      printWarnings(troublesOf(comparison));
      printJson(asJson(comparison));
    } else printLines(asText(comparison, options));
    if (!comparison.hasPassed) process.exitCode = 1;
  });
}

function readServer(text: string): ServerChoice {
  const address = parseSocketAddress(text.replace(/^localhost(?=:|$)/i, "127.0.0.1"), DNS_PORT);
  if (address) return { address };
  const [, service, namespace, port] =
    /^(?:svc|services?)\/([a-z\d-]+)(?:\.([a-z\d-]+))?(?::(\d+))?$/i.exec(text) ?? [];
  if (!service) throw new InvalidArgumentError("Give an address such as 10.96.0.10 or [::1]:5353, or svc/NAME.");
  return { service, namespace, port: port === undefined ? DNS_PORT : readPort(port) };
}

function readRate(text: string): number {
  const rate = readCount(text);
  if (rate > MAX_RATE) throw new InvalidArgumentError(`The limit is ${formatCount(MAX_RATE)}.`);
  return rate;
}
