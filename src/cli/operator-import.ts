import { basename } from "node:path";
import { Command, Option } from "commander";
import type { Manifest } from "../manifests/manifest.ts";
import { InputError } from "../text/input-error.ts";
import { printable } from "../text/printable.ts";
import { contextOption, kubeconfigOption } from "./kubeconfig-options.ts";
import { readNamespace } from "./option-values.ts";
import { paint, printLines } from "./output.ts";

interface ImportOptions {
  readonly filename?: readonly string[];
  readonly namespace?: string;
  readonly kubeconfig?: string;
  readonly context?: string;
}

const DEFAULT_NAMESPACE = "kube-system";

const EXAMPLES = `
What the resource cannot express is named on standard error, and the exit status is then 1.

Examples:
  # From the cluster, which is only read
  portolan operator import > dns.yaml

  # From files
  portolan operator import -f coredns.yaml coredns-custom.yaml > dns.yaml`;

export function importCommand(): Command {
  const filename = new Option(
    "-f, --filename <manifests...>",
    'files or folders with the ConfigMap, and if at hand the Deployment and the Service; "-" is standard input',
  );
  return new Command("import")
    .description("Print the DNS resource that gives the same answers as the cluster's CoreDNS")
    .addOption(filename.conflicts(["kubeconfig", "context"]))
    .option("-n, --namespace <name>", `where CoreDNS runs (default: ${DEFAULT_NAMESPACE})`, readNamespace)
    .addOption(kubeconfigOption())
    .addOption(contextOption())
    .addHelpText("after", EXAMPLES)
    .action(run);
}

// The work is loaded only here, so that the operator itself holds none of it in memory.
async function run(options: ImportOptions): Promise<void> {
  const { importSpec } = await import("../operator/import/index.ts");
  const { printResource } = await import("../operator/import/print.ts");
  const imported = await importSpec(await manifestsOf(options), options.namespace ?? DEFAULT_NAMESPACE);
  printLines([printResource(imported)]);
  const lead = paint("red", "cannot express:", process.stderr);
  for (const gap of imported.gaps) console.error(`${lead} ${printable(gap)}`);
  if (imported.gaps.length > 0) process.exitCode = 1;
}

async function manifestsOf({ filename, namespace, kubeconfig, context }: ImportOptions): Promise<Manifest[]> {
  if (!filename) {
    const { fetchManifests } = await import("../installation/fetch.ts");
    const { withClient } = await import("../kube/with-client.ts");
    return withClient({ file: kubeconfig, context }, (client) =>
      fetchManifests(client, namespace ?? DEFAULT_NAMESPACE),
    );
  }
  const misplaced = filename.find((file) => basename(file) === "Corefile");
  if (misplaced) {
    const command = `kubectl create configmap coredns --from-file ${printable(misplaced)} --dry-run=client -o yaml`;
    throw new InputError(`-f takes manifests, not a Corefile; make one with: ${command}`);
  }
  const { readManifests } = await import("../manifests/read.ts");
  return readManifests(filename).filter((each) => !namespace || (each.namespace ?? namespace) === namespace);
}
