import { type Command, InvalidArgumentError } from "commander";
import { formatScopedIp, parseScopedIp, type ScopedIp, unmapIp } from "../dns/ip.ts";
import { tryParseName } from "../dns/name.ts";
import { DEFAULT_CLUSTER_DOMAIN } from "../pod/kubelet.ts";
import { contextOption, kubeconfigOption } from "./kubeconfig-options.ts";
import { readNamespace } from "./option-values.ts";

export function addSourceOptions(command: Command): Command {
  return command
    .optionsGroup("Which Pod:")
    .option("-f, --filename <path...>", "read manifests (files, folders, or - for standard input), not a cluster")
    .option("--pod <name>", "a Pod, or a workload such as deployment/web")
    .option("-n, --namespace <name>", "the Pod's namespace", readNamespace)
    .addOption(kubeconfigOption())
    .addOption(contextOption());
}

export function addKubeletOptions(command: Command): Command {
  return command
    .optionsGroup("Its node (a live cluster is asked for what is not given):")
    .option("--cluster-dns <ip,...>", "the kubelet's cluster DNS addresses", collectAddresses)
    .option(
      "--cluster-domain <domain>",
      `the kubelet's cluster domain (default: ${DEFAULT_CLUSTER_DOMAIN})`,
      readDomain,
    )
    .option("--node-resolv-conf <file>", "the node's resolv.conf; '' for a kubelet that reads none")
    .option(
      "--node-ip <ip>",
      "the node's address; matters only with --node-resolv-conf ''",
      (text) => readAddress(text).address,
    );
}

export function collectAddresses(text: string, earlier: readonly string[] = []): string[] {
  const written = text.split(/[\s,]+/).filter(Boolean);
  return [...earlier, ...written.map((address) => formatScopedIp(readAddress(address)))];
}

export function readAddress(text: string): ScopedIp {
  const ip = parseScopedIp(text);
  if (!ip) throw new InvalidArgumentError("Give an IP address without a port, such as 10.96.0.10.");
  return { ...ip, address: unmapIp(ip.address) };
}

function readDomain(text: string): string {
  if (!/^[\w.-]*$/.test(text) || (text && !tryParseName(text))) throw new InvalidArgumentError("Give a domain name.");
  return text;
}
