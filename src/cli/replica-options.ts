import { type Command, InvalidArgumentError, Option } from "commander";
import { ADMIN_PORT } from "../admin/protocol.ts";
import { formatScopedIp, parseSocketAddress } from "../dns/ip.ts";
import type { AdminAddress } from "../inspect/replicas.ts";
import { parseSelector } from "../kube/selector.ts";
import { messageOf } from "../text/printable.ts";
import { contextOption, kubeconfigOption } from "./kubeconfig-options.ts";
import { readNamespace, readPort } from "./option-values.ts";

/** Gives `ReplicaOptions`. It adds `--kubeconfig` and `--context` unless the command has them. */
export function addReplicaOptions(command: Command): Command {
  command
    .optionsGroup("Which servers (default: the cluster's DNS Pods):")
    .addOption(
      new Option("--admin <host:port>", "a server's admin port, reached directly; may be repeated")
        .argParser(collectAdmin)
        .conflicts(["dnsNamespace", "dnsSelector"]),
    )
    .option("--dns-namespace <name>", "the namespace of the DNS Pods", readNamespace)
    .option("--dns-selector <labels>", "their labels, such as k8s-app=kube-dns", readSelector);
  if (command.options.some(({ long }) => long === "--kubeconfig")) return command;
  return command.addOption(kubeconfigOption()).addOption(contextOption());
}

function collectAdmin(text: string, earlier: readonly AdminAddress[] = []): readonly AdminAddress[] {
  const { host, port } = readHostAndPort(text);
  // A server that is given twice would be counted twice.
  return earlier.some((one) => one.host === host && one.port === port) ? earlier : [...earlier, { text, host, port }];
}

function readHostAndPort(text: string): Omit<AdminAddress, "text"> {
  const socket = parseSocketAddress(text, ADMIN_PORT);
  if (socket) return { host: formatScopedIp(socket), port: socket.port };
  const [whole, host = "127.0.0.1", port] = /^([a-z][\w.-]*)?(?::(\d+))?$/i.exec(text) ?? [];
  if (!whole) throw new InvalidArgumentError(`Give a host and a port, such as 127.0.0.1:${ADMIN_PORT}.`);
  return { host, port: port === undefined ? ADMIN_PORT : readPort(port) };
}

function readSelector(text: string): string {
  try {
    if (parseSelector(text).length > 0) return text;
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`);
  }
  throw new InvalidArgumentError("Give labels, such as k8s-app=kube-dns.");
}
