import { Command, InvalidArgumentError } from "commander";
import { findStranded } from "../installation/handover.ts";
import { inClusterCredentials } from "../kube/credentials.ts";
import { kubeconfigCredentials } from "../kube/kubeconfig.ts";
import type { Labels } from "../kube/selector.ts";
import { withClientFor } from "../kube/with-client.ts";
import { InputError } from "../text/input-error.ts";
import { readPort } from "./option-values.ts";

interface HandoverFlags {
  readonly namespace: string;
  readonly selector: string;
  readonly keep?: Labels;
  readonly port?: number;
  readonly kubeconfig?: string;
}

export function command(): Command {
  return new Command("portolan handover")
    .requiredOption("-n, --namespace <name>", "the namespace of the Pods")
    .requiredOption("-l, --selector <selector>", "the Pods that are about to be replaced or removed")
    .option("--keep <labels>", "KEY=VALUE,... that their successors have; Services that select these pass", readLabels)
    .option(
      "--port <port>",
      "where their successors serve DNS; a Service that sends to another does not pass",
      readPort,
    )
    .option("--kubeconfig <file>", "credentials (default: those of the Pod)")
    .action(run);
}

async function run({ namespace, selector, keep = {}, port, kubeconfig }: HandoverFlags): Promise<void> {
  const credentials = kubeconfig ? await kubeconfigCredentials({ file: kubeconfig }) : inClusterCredentials();
  const stranded = await withClientFor(credentials, (client) =>
    findStranded(client, { namespace, selector, keptLabels: keep, keptPort: port }),
  );
  if (stranded.length > 0) {
    const services = stranded.map((name) => `${namespace}/${name}`).join(" and ");
    throw new InputError(`these Pods are the only ready ones behind ${services}; scale the other DNS up first`);
  }
  console.log("No DNS Service is left without a ready Pod.");
}

function readLabels(text: string): Labels {
  const pairs = text.split(",").map((pair) => pair.split("="));
  if (pairs.every((pair) => pair.length === 2 && pair[0])) return Object.fromEntries(pairs);
  throw new InvalidArgumentError("Write labels like app=dns,tier=system.");
}
