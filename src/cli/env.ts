import { Command } from "commander";
import { fieldAt, type Manifest } from "../manifests/manifest.ts";
import type { FieldPath } from "../manifests/yaml.ts";
import { withPod } from "../pod/cluster/find-pod.ts";
import { API_SERVICE, isLinked, serviceEnvironment } from "../pod/environment.ts";
import type { SourceOptions } from "../pod/options.ts";
import { readPod } from "../pod/pod.ts";
import { readService, serviceNameOf } from "../pod/service.ts";
import { InputError } from "../text/input-error.ts";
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
    const pod = readPod(manifest, reader.namespace);
    const own = pod.enableServiceLinks ? await reader.services(pod.namespace) : [];
    if (!own) throw new InputError(`cannot tell the variables: ${reader.warnings.join("; ")}`);
    const hasApiService = pod.enableServiceLinks && pod.namespace === API_SERVICE.namespace;
    const others = hasApiService ? [] : ((await reader.services(API_SERVICE.namespace)) ?? []);
    const linked = [...own, ...others].filter((service) => isLinked(pod, serviceNameOf(service, reader.namespace)));

    const startedAt = options.filename ? undefined : lastStart(manifest);
    const isLate = (service: Manifest): boolean => startedAt !== undefined && createdAt(service) > startedAt;
    const read = (service: Manifest) => readService(service, reader.namespace);
    const { variables, warnings } = serviceEnvironment(pod, linked.filter((service) => !isLate(service)).map(read));
    const missed = linked
      .filter((service) => isLate(service) && read(service).kind === "addressed")
      .map(({ name }) => `Service "${name}" is newer than the Pod's containers; they get its variables on a restart`);

    printWarnings([...reader.warnings, ...warnings, ...missed]);
    if (options.output === "json") printJson(Object.fromEntries(variables));
    else printLines(variables.map(([name, value]) => printable(`${name}=${value}`)));
  });
}

function createdAt({ object }: Manifest): number {
  return timeAt(object, ["metadata", "creationTimestamp"]);
}

function timeAt(object: unknown, path: FieldPath): number {
  const time = fieldAt(object, path);
  return typeof time === "string" ? Date.parse(time) : Number.NaN;
}

/** When the youngest running container started, which is when its environment was fixed. */
function lastStart({ object }: Manifest): number | undefined {
  const statuses = fieldAt(object, ["status", "containerStatuses"]);
  const times = (Array.isArray(statuses) ? statuses : [])
    .map((status) => timeAt(status, ["state", "running", "startedAt"]))
    .filter(Number.isFinite);
  return times.length > 0 ? Math.max(...times) : undefined;
}
