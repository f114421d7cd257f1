import { isIP } from "node:net";
import { type Command, InvalidArgumentError, Option } from "commander";
import { TYPES } from "../dns/codes.ts";
import { formatIp, parseIp, parseSocketAddress, type SocketAddress } from "../dns/ip.ts";
import { DNS_PORT } from "../dns/message.ts";
import { formatName, tryParseName } from "../dns/name.ts";
import { reverseName } from "../dns/reverse.ts";
import { investigate, type LookupOptions, wantsReplica } from "../pod/investigate.ts";
import { glibc } from "../pod/lookup/glibc.ts";
import { go } from "../pod/lookup/go.ts";
import { musl } from "../pod/lookup/musl.ts";
import { ADDRESS_TYPES, NOT_LOOKED_UP } from "../pod/lookup/resolver.ts";
import { verdictsOn } from "../pod/verdicts/index.ts";
import { InputError } from "../text/input-error.ts";
import { quote } from "../text/printable.ts";
import { closest } from "../text/suggest.ts";
import { asJson } from "./explain-json.ts";
import { asText } from "./explain-text.ts";
import { collect } from "./option-values.ts";
import { type OutputFormat, outputOption, printJson, printLines, printWarnings } from "./output.ts";
import { addKubeletOptions, addSourceOptions, readAddress } from "./pod-options.ts";
import { addReplicaOptions } from "./replica-options.ts";
import { ServerFlagsCommand } from "./server-flags-command.ts";
import { suggestionsFor } from "./suggestions.ts";

const RESOLVERS = { glibc, musl, go };

interface ExplainOptions extends LookupOptions {
  readonly resolver: keyof typeof RESOLVERS;
  readonly type?: string;
  readonly output: OutputFormat;
}

const POD_OPTIONS = ["filename", "pod", "namespace", "kubeconfig", "context"];
const KUBELET_OPTIONS = ["clusterDns", "clusterDomain", "nodeResolvConf", "nodeIp"];
const REPLICA_OPTIONS = ["admin", "dnsNamespace", "dnsSelector", "eachReplica"];

const EXAMPLES = `
Exits with 0 if the resolver would return an answer, and otherwise with 1.

Examples:
  # Inside a Pod, by its own resolv.conf, as Alpine would
  portolan explain web.shop --resolver musl

  # From outside, as a Pod of the current cluster, with what the server did
  portolan explain api.example.com --pod deployment/report -n analytics --trace

  # Do all replicas give the same?
  portolan explain _http._tcp.web.shop --type SRV --each-replica

  # A server on this machine that runs with -admin 127.0.0.1:8153
  portolan explain example.com. --admin 127.0.0.1:8153 --trace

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
    .option("--type <type>", "ask for this type, such as SRV (default: A and AAAA)", readType)
    .option("--trace", "show what the server did with each query")
    .option("--each-replica", "ask every replica, and report a disagreement")
    .option("--client <address>", "have the server answer as for this address (default: the Pod's)", (text) =>
      formatIp(readAddress(text).address),
    )
    .addOption(
      new Option("--server <address[:port]>", "send every query here, in place of the nameservers")
        .argParser(readServer)
        .conflicts(["trace", "client", ...REPLICA_OPTIONS]),
    )
    .addOption(outputOption());
  return addReplicaOptions(addKubeletOptions(addSourceOptions(command)))
    .optionsGroup("The server that answers with -f:")
    .addOption(
      new Option(
        "--conf <file>",
        "its Corefile, upstreams and all, in place of one among the manifests; also written -conf",
      ).conflicts(["server", ...REPLICA_OPTIONS]),
    )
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

async function run(written: string, options: ExplainOptions): Promise<void> {
  const { type, trace = false } = options;
  const name = nameFor(written, type);
  checkOptions(options);
  const question = { name, resolver: RESOLVERS[options.resolver], types: type ? [type] : ADDRESS_TYPES };
  const investigation = await investigate(question, options);
  const verdicts = verdictsOn(investigation);
  const view = { withTraces: trace, suggest: suggestionsFor(options) };
  if (options.output === "json") printJson(asJson(investigation, verdicts, view));
  else {
    printWarnings(investigation.warnings);
    printLines(asText(investigation, verdicts, view));
  }
  if (verdicts[0].id !== "found") process.exitCode = 1;
}

function checkOptions(options: ExplainOptions): void {
  const { conf, filename, resolvConf, admin } = options;
  const isGiven = (option: string): boolean => option in options;
  if (conf !== undefined && !filename) throw new InputError("-conf needs a cluster's manifests; add -f");
  if (KUBELET_OPTIONS.some(isGiven) && !POD_OPTIONS.some(isGiven)) {
    throw new InputError("the options for a node need a Pod; add --pod or -f");
  }
  if (admin) return;
  if (filename && REPLICA_OPTIONS.some(isGiven)) {
    throw new InputError("manifests have no running replicas; leave out -f, or name the replicas with --admin");
  }
  if (resolvConf !== undefined && wantsReplica(options)) {
    throw new InputError("that needs a server's admin port; add --admin, or give --pod in place of --resolv-conf");
  }
}

function nameFor(written: string, type: string | undefined): string {
  const address = parseIp(written);
  if (address && type === "PTR") return formatName(reverseName(address));
  if (address && type) throw new InputError(`an address has no ${type} record; give a name, or --type PTR`);
  checkName(written);
  return written;
}

function checkName(name: string): void {
  if (isIP(name) || (/^\w[\w.-]*$/.test(name) && tryParseName(name))) return;
  const advice = /[:/@]/.test(name)
    ? "leave out the scheme, the port and the path"
    : 'use letters, digits, "-" and "_": up to 63 between dots, and 253 in all';
  throw new InputError(`${quote(name)} is not a host name; ${advice}`);
}

function readServer(text: string): SocketAddress {
  const server = parseSocketAddress(text, DNS_PORT);
  if (!server) throw new InvalidArgumentError("Give an IP address, such as 10.96.0.10, 127.0.0.1:5353 or [::1]:5353.");
  return server;
}

function readType(text: string): string {
  const type = TYPES.parse(text);
  if (type && !NOT_LOOKED_UP.includes(type)) return TYPES.format(type);
  const guess = type === undefined && closest(text, TYPES.known);
  throw new InvalidArgumentError(guess ? `Did you mean ${guess}?` : "Give a type of record, such as SRV, TXT or PTR.");
}
