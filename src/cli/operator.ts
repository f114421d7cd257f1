import { Command, InvalidArgumentError } from "commander";
import { type HostPort, parseHostPort } from "../corefile/arguments.ts";
import { runOperator } from "../operator/index.ts";
import { DEFAULT_NAMESPACE } from "../operator/names.ts";
import { controllerCredentials, stopSignal } from "./controller.ts";
import { importCommand } from "./operator-import.ts";
import { monitoringCommand } from "./operator-monitoring.ts";
import { readNamespace } from "./option-values.ts";

interface OperatorFlags {
  readonly image?: string;
  readonly imagePullSecret?: readonly string[];
  readonly namespace: string;
  readonly kubeconfig?: string;
  readonly healthAddress?: HostPort;
  readonly metricsAddress?: HostPort;
}

export function command(): Command {
  return new Command("portolan operator")
    .enablePositionalOptions()
    .option("--image <image>", "the image of the DNS Pods (required)", readImage)
    .option("--image-pull-secret <name>", "a Secret beside the DNS Pods to pull it with; repeatable", collectSecret)
    .option("--namespace <name>", "where the DNS Pods and the Lease go", readNamespace, DEFAULT_NAMESPACE)
    .option("--kubeconfig <file>", "credentials (default: KUBECONFIG, or else those of the Pod)")
    .option("--health-address <[host]:port>", "serve /healthz and /readyz there", readAddress)
    .option("--metrics-address <[host]:port>", "serve /metrics there", readAddress)
    .addCommand(importCommand())
    .addCommand(monitoringCommand())
    .action(operate);
}

async function operate(flags: OperatorFlags, command: Command): Promise<void> {
  const { image, imagePullSecret: pullSecrets = [], kubeconfig, ...rest } = flags;
  // Commander would ask a required option of the subcommands too.
  if (!image) return command.error("error: required option '--image <image>' not specified");
  const signal = stopSignal();
  const credentials = await controllerCredentials(kubeconfig);
  if (!(await runOperator({ ...rest, credentials, image, pullSecrets, signal }))) process.exitCode = 1;
}

function readImage(text: string): string {
  if (/^[!-~]+$/.test(text)) return text;
  throw new InvalidArgumentError("Write an image reference, like registry.example/portolan:0.1.0.");
}

function collectSecret(text: string, earlier: readonly string[] = []): string[] {
  if (/^[a-z\d](?:[a-z\d.-]{0,251}[a-z\d])?$/.test(text)) return [...new Set([...earlier, text])];
  throw new InvalidArgumentError("Give the name of one Secret.");
}

function readAddress(text: string): HostPort {
  const address = parseHostPort(text);
  if (address) return address;
  throw new InvalidArgumentError("Write an address like :8081 or 127.0.0.1:8081.");
}
