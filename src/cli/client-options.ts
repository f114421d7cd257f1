import { type Command, InvalidArgumentError, Option } from "commander";
import { formatIp, parseScopedIp, unmapIp } from "../dns/ip.ts";
import type { Owner } from "../inspect/pod.ts";
import { parseReference } from "../pod/cluster/reader.ts";
import { readNamespace } from "./option-values.ts";

/** The options that choose whose queries `top` and `tail` show. */
export function addClientOptions(command: Command): Command {
  return command
    .optionsGroup("Whose queries (default: everyone's):")
    .addOption(
      new Option("--pod <name>", "a Pod, or a workload such as deployment/web").argParser(readPod).conflicts("client"),
    )
    .option("-n, --namespace <name>", "all Pods of a namespace, or where --pod is", readNamespace)
    .option("--client <address>", "an IP address", readClient);
}

function readPod(text: string): Owner {
  const { name, resource } = parseReference(text);
  return { kind: resource?.kind ?? "Pod", name };
}

function readClient(text: string): string {
  const ip = parseScopedIp(text.replace(/^\[(.*)\]$/, "$1"));
  if (!ip) throw new InvalidArgumentError("Give one IP address without a port, such as 10.244.1.7. A Pod takes --pod.");
  return formatIp(unmapIp(ip.address));
}
