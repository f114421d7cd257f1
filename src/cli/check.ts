import { basename } from "node:path";
import type { Command } from "commander";
import type { Finding } from "../check/finding.ts";
import { type CheckReport, checkAll } from "../check/report.ts";
import { MAX_COREFILE_BYTES } from "../corefile/files.ts";
import { DNS_PORT } from "../dns/message.ts";
import { readText, STANDARD_INPUT } from "../files/read.ts";
import type { CheckInputs } from "../installation/corefiles.ts";
import { readUnexamined } from "../manifests/read.ts";
import { readResolvConf } from "../net/resolv-conf.ts";
import { withUserPlugins } from "../plugins/load.ts";
import { InputError } from "../text/input-error.ts";
import { counted } from "../text/numbers.ts";
import { printable } from "../text/printable.ts";
import { readFlags } from "./flags.ts";
import { collect, readPort } from "./option-values.ts";
import { type OutputFormat, outputOption, paint, printJson, printLines, printWarnings } from "./output.ts";
import { ServerFlagsCommand } from "./server-flags-command.ts";

interface CheckOptions {
  readonly conf?: string;
  readonly filename?: readonly string[];
  readonly resolvConf?: string;
  readonly load?: readonly string[];
  readonly "dns.port"?: number;
  readonly output: OutputFormat;
  readonly strict?: boolean;
}

const EXAMPLES = `
Examples:
  # A Corefile, before it ships
  portolan check -conf Corefile --strict

  # What a cluster runs now, before moving from CoreDNS
  kubectl -n kube-system get configmap,deployment,service -o yaml | portolan check -f -

  # The DNS settings of a folder of workloads
  portolan check -f manifests/ -o json`;

export function command(): Command {
  return new ServerFlagsCommand("portolan check")
    .option("--conf <file>", 'a Corefile, or "stdin"; also written -conf (default: ./Corefile, unless -f is given)')
    .option(
      "-f, --filename <manifests...>",
      'files or folders of ConfigMaps, workloads, Services and roles; "-" is standard input',
    )
    .option("--resolv-conf <file>", "the resolv.conf of the nodes, which the server inherits")
    .option("--load <module>", "a plugin of your own; repeatable; also written -load", collect)
    .option("-p, --dns.port <port>", "the port of zones that name none (default: 53)", readPort)
    .addOption(outputOption())
    .option("--strict", "exit with 1 on warnings too")
    .addHelpText("after", EXAMPLES)
    .action(run);
}

async function run(options: CheckOptions): Promise<void> {
  const { filename, conf = filename ? undefined : "Corefile", resolvConf, load = [] } = options;
  const isPiped = conf === "stdin" || conf === "-";
  if (isPiped && filename?.includes("-")) throw new InputError("-conf and -f cannot both read standard input");
  const misplaced = filename?.find((file) => basename(file) === "Corefile");
  if (misplaced) throw new InputError(`-f takes manifests; give ${printable(misplaced)} with -conf`);
  const report = await checkAll({
    conf: conf === undefined ? undefined : readCorefile(conf, isPiped),
    manifests: readUnexamined(filename ?? []),
    env: process.env,
    plugins: await withUserPlugins(load, process.cwd()),
    modules: load,
    readFlags,
    dnsPort: options["dns.port"] ?? DNS_PORT,
    nameservers: resolvConf === undefined ? undefined : readResolvConf(resolvConf).nameservers,
  });
  // A pipeline whose kubectl failed must not pass for a clean result.
  if (report.corefiles + report.workloads + report.services === 0) {
    printWarnings(report.findings.map(({ file, line, problem }) => `${file}:${line}: ${problem}`));
    throw new InputError(
      'nothing to check: the manifests hold no workload, no Service, and no ConfigMap with the key "Corefile"',
    );
  }

  const { findings, skipped } = report;
  if (options.output === "json") printJson({ findings, skipped });
  else printLines([...findings.flatMap(describe), ...skipped.map(describeSkipped), summary(report)]);
  if (findings.some(({ severity }) => severity === "error" || options.strict)) process.exitCode = 1;
}

function readCorefile(conf: string, isPiped: boolean): CheckInputs["conf"] {
  const file = isPiped ? "stdin" : conf;
  const text = readText(isPiped ? STANDARD_INPUT : conf, MAX_COREFILE_BYTES);
  if (/^apiVersion: /m.test(text))
    throw new InputError(`${printable(file)} is a manifest, not a Corefile; give it with -f`);
  return { file, text };
}

function describe({ severity, rule, file, line, problem, fix }: Finding): string[] {
  const label = paint(severity === "error" ? "red" : "yellow", severity);
  return [
    `${paint("bold", printable(`${file}:${line}`))}: ${label} [${printable(rule)}]: ${printable(problem)}`,
    `  fix: ${printable(fix)}`,
  ];
}

function describeSkipped(what: string): string {
  return paint("dim", `not checked: ${printable(what)}`);
}

function summary({ findings, corefiles, workloads, services }: CheckReport): string {
  const errors = findings.filter(({ severity }) => severity === "error").length;
  const found = counts({ error: errors, warning: findings.length - errors }) || "no problems";
  return `Checked ${counts({ Corefile: corefiles, workload: workloads }) || counts({ Service: services })}: ${found}.`;
}

function counts(byNoun: Readonly<Record<string, number>>): string {
  return Object.entries(byNoun)
    .filter(([, count]) => count > 0)
    .map(([noun, count]) => counted(count, noun))
    .join(" and ");
}
