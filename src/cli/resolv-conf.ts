import { Command, Option } from "commander";
import { readText } from "../files/read.ts";
import { withPod } from "../pod/cluster/find-pod.ts";
import {
  DEFAULT_DAEMON,
  type Docker,
  dockerPodSettings,
  dockerRunSettings,
  NETWORKS,
  parseDaemonJson,
  type Run,
} from "../pod/docker.ts";
import { kubeletSettings, omissions } from "../pod/kubelet.ts";
import { readNodeFile } from "../pod/node-file.ts";
import { type KubeletOptions, kubeletOf, requireClusterDns, type SourceOptions } from "../pod/options.ts";
import { readPod } from "../pod/pod.ts";
import {
  entries,
  formatResolvConf,
  KEYWORDS,
  LIST_NAMES,
  Notes,
  type ResolvSettings,
  valuesOf,
} from "../pod/settings.ts";
import { SYSTEM_RESOLV_CONF } from "../server/host.ts";
import { MIB } from "../text/numbers.ts";
import { printable } from "../text/printable.ts";
import { collect } from "./option-values.ts";
import { type OutputFormat, outputOption, paint, printJson, printLines, printWarnings, table } from "./output.ts";
import { addKubeletOptions, addSourceOptions, collectAddresses } from "./pod-options.ts";

const RUNTIMES = ["containerd", "docker", "docker-legacy"] as const;

interface ResolvConfOptions extends SourceOptions, KubeletOptions {
  readonly runtime: (typeof RUNTIMES)[number];
  readonly dockerDaemon?: string;
  readonly network?: Run["network"];
  readonly dns?: readonly string[];
  readonly dnsSearch?: readonly string[];
  readonly dnsOption?: readonly string[];
  readonly why?: boolean;
  readonly output: OutputFormat;
}

const EXAMPLES = `
Examples:
  # A Pod of the current cluster, and where each line comes from
  portolan resolv-conf --pod deployment/web -n shop --why

  # A manifest, before it is applied
  portolan resolv-conf -f pod.yaml --cluster-dns 10.96.0.10 --node-resolv-conf node.conf

  # docker run --dns-search corp.example, on this machine
  portolan resolv-conf --runtime docker --dns-search corp.example`;

export function command(): Command {
  const command = new Command("portolan resolv-conf")
    .option("--why", "say where each value came from, and what was dropped")
    .addOption(outputOption());
  return addKubeletOptions(addSourceOptions(command))
    .optionsGroup("The runtime:")
    .addOption(new Option("--runtime <name>", "what writes the file").choices(RUNTIMES).default("containerd"))
    .option("--docker-daemon <file>", "Docker's daemon.json")
    .optionsGroup("Plain docker run (a Docker runtime, and no Pod):")
    .addOption(new Option("--network <kind>", "the container's network; bridge unless given").choices(NETWORKS))
    .option("--dns <ip>", "as for docker run; may be repeated", collectAddresses)
    .option("--dns-search <domain>", "as for docker run; may be repeated", collect)
    .option("--dns-option <option>", "as for docker run; may be repeated", collect)
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(options: ResolvConfOptions): Promise<void> {
  const notes = new Notes();
  const docker = dockerOf(options);
  const isPlainRun = docker && !options.filename && options.pod === undefined;
  const settings = isPlainRun ? ofContainer(options, docker, notes) : await ofPod(options, docker, notes);
  if (options.output === "json") return printJson(asJson(settings, notes, options));
  printWarnings(notes.warnings);
  printLines([...formatResolvConf(settings).map(printable), ...(options.why ? reasons(settings, notes) : [])]);
}

function dockerOf({ runtime, dockerDaemon: file }: ResolvConfOptions): Docker | undefined {
  if (runtime === "containerd") return undefined;
  const daemon = file === undefined ? DEFAULT_DAEMON : parseDaemonJson(readText(file, MIB), file);
  return { isLegacy: runtime === "docker-legacy", daemon };
}

function ofContainer(options: ResolvConfOptions, docker: Docker, notes: Notes): ResolvSettings {
  const { nodeResolvConf = SYSTEM_RESOLV_CONF, network = "bridge", dns = [], dnsSearch = [], dnsOption = [] } = options;
  const file = readNodeFile(nodeResolvConf);
  const flags = {
    nameservers: entries(dns, "--dns"),
    searches: entries(dnsSearch, "--dns-search"),
    options: entries(dnsOption, "--dns-option"),
  };
  return dockerRunSettings(file === "none" ? { name: "", text: "" } : file, docker, { network, flags }, notes);
}

function ofPod(options: ResolvConfOptions, docker: Docker | undefined, notes: Notes): Promise<ResolvSettings> {
  if (options.network ?? options.dns ?? options.dnsSearch ?? options.dnsOption) {
    notes.warnings.push("--network, --dns, --dns-search and --dns-option are for docker run; a Pod ignores them");
  }
  if (options.dockerDaemon && !docker) notes.warnings.push("containerd ignores daemon.json; see --runtime");
  return withPod(options, async (manifest, reader) => {
    const pod = readPod(manifest, reader.namespace);
    const kubelet = kubeletOf(options, await reader.kubelet(manifest));
    requireClusterDns(options, pod, kubelet);
    notes.warnings.push(...reader.warnings, ...omissions(pod, kubelet));
    return docker ? dockerPodSettings(pod, kubelet, docker, notes) : kubeletSettings(pod, kubelet, notes);
  });
}

function asJson(settings: ResolvSettings, { warnings, dropped }: Notes, { why }: ResolvConfOptions): object {
  const kept = LIST_NAMES.flatMap((list) => settings[list].map((entry) => ({ list, ...entry })));
  return {
    nameservers: valuesOf(settings.nameservers),
    searches: valuesOf(settings.searches),
    options: valuesOf(settings.options),
    warnings,
    ...(why && { why: { kept, dropped } }),
  };
}

/** As comments, so that the output is still a resolv.conf. */
function reasons(settings: ResolvSettings, { dropped }: Notes): string[] {
  const section = (title: string, rows: readonly string[][]): string[] => {
    const lines = table(rows.map((row) => row.map(printable))).map((line) => `#   ${line}`);
    return lines.length > 0 ? ["", paint("bold", `# ${title}`), ...lines] : [];
  };
  const kept = LIST_NAMES.flatMap((list) => settings[list].map(({ value, origin }) => [KEYWORDS[list], value, origin]));
  const lost = dropped.map(({ list, value, origin, reason }) => [KEYWORDS[list], value, origin, reason]);
  return [...section("Where each value came from:", kept), ...section("Dropped:", lost)];
}
