import { Command, InvalidArgumentError } from "commander";
import { stringify } from "yaml";
import type { Labels } from "../kube/selector.ts";
import { DEFAULT_NAMESPACE } from "../operator/names.ts";
import { readNamespace } from "./option-values.ts";

interface MonitoringFlags {
  readonly namespace: string;
  readonly adopted?: string;
  readonly label?: Labels;
}

export function monitoringCommand(): Command {
  return new Command("monitoring")
    .description("Print the ServiceMonitor, the alerts and the dashboard, for kubectl apply")
    .option("-n, --namespace <name>", "the operator's namespace", readNamespace, DEFAULT_NAMESPACE)
    .option("--adopted <namespace>", "the namespace of an adopted Service, where the DNS Pods then run", readNamespace)
    .option("--label <key=value>", "a label by which Prometheus selects these objects; repeatable", collectLabel)
    .action(async ({ namespace, adopted, label: labels = {} }: MonitoringFlags) => {
      const { monitoringObjects } = await import("../operator/monitoring.ts");
      const objects = monitoringObjects({ namespace, adoptedNamespace: adopted, labels });
      // kubectl reads YAML 1.1, in which a bare `on` is not a string.
      const options = { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;
      process.stdout.write(objects.map((object) => `---\n${stringify(object, options)}`).join(""));
    });
}

function collectLabel(text: string, earlier: Labels = {}): Labels {
  const [, key, value = ""] = /^([\w./-]+)=([\w.-]*)$/.exec(text) ?? [];
  if (key) return { ...earlier, [key]: value };
  throw new InvalidArgumentError("Write a label like release=prometheus.");
}
