import { Command } from "commander";
import { withPod } from "../pod/cluster/find-pod.ts";
import type { SourceOptions } from "../pod/options.ts";
import { readEnvironment } from "../pod/read-environment.ts";
import { printable } from "../text/printable.ts";
import { type OutputFormat, outputOption, printJson, printLines, printWarnings } from "./output.ts";
import { addSourceOptions } from "./pod-options.ts";

interface EnvOptions extends SourceOptions {
  readonly output: OutputFormat;
}

const EXAMPLES = `
Examples:
  # A Pod of the current cluster
  portolan env --pod web-6d4b75cb6d-x7k2p -n shop

  # The Pods of a Deployment, from manifests
  portolan env -f examples/cluster --pod web -n shop -o json`;

export function command(): Command {
  return addSourceOptions(new Command("portolan env").addOption(outputOption()))
    .addHelpText("after", EXAMPLES)
    .action(run);
}

function run(options: EnvOptions): Promise<void> {
  return withPod(options, async (manifest, reader) => {
    const { variables, warnings } = await readEnvironment(manifest, reader, !options.filename);
    printWarnings([...reader.warnings, ...warnings]);
    if (options.output === "json") printJson(Object.fromEntries(variables));
    else printLines(variables.map(([name, value]) => printable(`${name}=${value}`)));
  });
}
