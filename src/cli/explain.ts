import { isIP } from "node:net";
import { type Command, InvalidArgumentError, Option } from "commander";
import { parseSocketAddress, type SocketAddress } from "../dns/ip.ts";
import { tryParseName } from "../dns/name.ts";
import { investigate, type LookupOptions } from "../pod/investigate.ts";
import { glibc } from "../pod/lookup/glibc.ts";
import { go } from "../pod/lookup/go.ts";
import { musl } from "../pod/lookup/musl.ts";
import { DNS_PORT } from "../pod/lookup/socket-nameserver.ts";
import { verdictsOn } from "../pod/verdicts/index.ts";
import { InputError } from "../text/input-error.ts";
import { quote } from "../text/printable.ts";
import { asJson, asText } from "./explain-output.ts";
import { collect } from "./option-values.ts";
import { type OutputFormat, outputOption, printJson, printLines, printWarnings } from "./output.ts";
import { addKubeletOptions, addSourceOptions } from "./pod-options.ts";
import { ServerFlagsCommand } from "./server-flags-command.ts";

const RESOLVERS = { glibc, musl, go };

interface ExplainOptions extends LookupOptions {
  readonly resolver: keyof typeof RESOLVERS;
  readonly output: OutputFormat;
}

const POD_OPTIONS = ["filename", "pod", "namespace", "kubeconfig", "context"];
const KUBELET_OPTIONS = ["clusterDns", "clusterDomain", "nodeResolvConf", "nodeIp"];

const EXAMPLES = `
Exits with 0 if the resolver would return an address, and otherwise with 1.

Examples:
  # Inside a Pod, by its own resolv.conf, as Alpine would
  portolan explain web.shop --resolver musl

  # From outside, as a Pod of the current cluster
  portolan explain web --pod report -n analytics --server 192.0.2.21:30053

  # With no cluster; nothing leaves this machine
  portolan explain web -f examples/cluster --pod report -n analytics`;

export function command(): Command {
  const command = new ServerFlagsCommand("portolan explain")
    .usage("<name> [options]")
    .argument("[name]", "the host name to look up")
    .addOption(
      new Option("--resolver <name>", "whose rules to follow").choices(Object.keys(RESOLVERS)).default("glibc"),
    )
    .addOption(
      new Option("--resolv-conf <file>", "go by this file, not by a Pod (default: /etc/resolv.conf)").conflicts([
        ...POD_OPTIONS,
        ...KUBELET_OPTIONS,
      ]),
    )
    .option("--server <address[:port]>", "send every query here, in place of the nameservers", parseServer)
    .addOption(outputOption());
  return addKubeletOptions(addSourceOptions(command))
    .optionsGroup("The server that answers with -f:")
    .addOption(new Option("--conf <file>", "its Corefile, upstreams and all; also written -conf").conflicts("server"))
    .option("--load <module>", "a plugin of your own for that Corefile; may be repeated", collect)
    .addHelpText("after", EXAMPLES)
    .action((name: string | undefined, options: ExplainOptions) => {
      if (name !== undefined) return run(name, options);
      // In `-f cluster.yaml web` the name has been taken for a second file.
      const [last, ...files] = options.filename?.toReversed() ?? [];
      if (last === undefined || files.length === 0) throw new InputError("give the name to look up, such as web.shop");
      return run(last, { ...options, filename: files.toReversed() });
    });
}

async function run(name: string, options: ExplainOptions): Promise<void> {
  checkName(name);
  const isGiven = (option: string): boolean => option in options;
  if (options.conf !== undefined && !options.filename)
    throw new InputError("-conf needs a cluster's manifests; add -f");
  if (KUBELET_OPTIONS.some(isGiven) && !POD_OPTIONS.some(isGiven)) {
    throw new InputError("the options for a node need a Pod; add --pod or -f");
  }
  const investigation = await investigate({ name, resolver: RESOLVERS[options.resolver], options });
  const verdicts = verdictsOn(investigation);
  if (options.output === "json") printJson(asJson(investigation, verdicts));
  else {
    printWarnings(investigation.warnings);
    printLines(asText(investigation, verdicts));
  }
  if (investigation.walk.result !== "found") process.exitCode = 1;
}

function checkName(name: string): void {
  if (isIP(name) || (/^\w[\w.-]*$/.test(name) && tryParseName(name))) return;
  const advice = /[:/@]/.test(name)
    ? "leave out the scheme, the port and the path"
    : 'use letters, digits, "-" and "_": up to 63 between dots, and 253 in all';
  throw new InputError(`${quote(name)} is not a host name; ${advice}`);
}

function parseServer(text: string): SocketAddress {
  const server = parseSocketAddress(text, DNS_PORT);
  if (!server) throw new InvalidArgumentError("Give an IP address, such as 10.96.0.10, 127.0.0.1:5353 or [::1]:5353.");
  return server;
}
