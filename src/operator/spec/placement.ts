import { hasLabels } from "../../kube/selector.ts";
import { quote } from "../../text/printable.ts";
import type { Node, Placement, Taint, Toleration } from "../resources.ts";
import { type Spec, SpecError } from "./shape.ts";

type PlacementSpec = Spec["nodePlacement"];

const DEFAULT_SELECTOR = { "kubernetes.io/os": "linux" };
const DEFAULT_TOLERATIONS: readonly Toleration[] = [
  { key: "node-role.kubernetes.io/control-plane", operator: "Exists" },
  { key: "node-role.kubernetes.io/master", operator: "Exists" },
];
const LABEL_NAME = /^[A-Za-z\d](?:[\w.-]{0,61}[A-Za-z\d])?$/;
const LABEL_PREFIX = /^(?=.{1,253}$)[a-z\d](?:[a-z\d-]*[a-z\d])?(?:\.[a-z\d](?:[a-z\d-]*[a-z\d])?)*$/;

/** Refuses what the API server would refuse in a DaemonSet, and leaves out empty fields, as it does. */
export function readPlacement({ nodeSelector, tolerations }: PlacementSpec, field: string): Placement {
  const labels = Object.entries(nodeSelector).map(([key, value]) => [
    labelKey(key, `${field}.nodeSelector`),
    labelValue(value, `${field}.nodeSelector[${quote(key)}]`),
  ]);
  const listed = tolerations.map((toleration, index) => readToleration(toleration, `${field}.tolerations[${index}]`));
  return {
    nodeSelector: labels.length > 0 ? Object.fromEntries(labels) : DEFAULT_SELECTOR,
    tolerations: listed.length > 0 ? listed : DEFAULT_TOLERATIONS,
  };
}

function readToleration(toleration: PlacementSpec["tolerations"][number], field: string): Toleration {
  const { key, operator, value, effect } = toleration;
  const tolerationSeconds = toleration.tolerationSeconds ?? undefined;
  if (!key && operator !== "Exists") throw new SpecError(`${field}.operator`, "must be Exists when there is no key");
  if (value && operator === "Exists")
    throw new SpecError(`${field}.value`, "must be empty when the operator is Exists");
  if (tolerationSeconds !== undefined && effect !== "NoExecute") {
    throw new SpecError(`${field}.effect`, "must be NoExecute when tolerationSeconds is set");
  }
  return {
    ...(key && { key: labelKey(key, `${field}.key`) }),
    ...(operator && { operator }),
    ...(value && { value: labelValue(value, `${field}.value`) }),
    ...(effect && { effect }),
    ...(tolerationSeconds !== undefined && { tolerationSeconds }),
  };
}

export function labelKey(key: string, field: string): string {
  const slash = key.indexOf("/");
  if (LABEL_NAME.test(key.slice(slash + 1)) && (slash < 0 || LABEL_PREFIX.test(key.slice(0, slash)))) return key;
  throw new SpecError(field, `${quote(key)} is not a label key; write it like example.com/role`);
}

function labelValue(value: unknown, field: string): string {
  if (typeof value !== "string") throw new SpecError(field, "is not a string; put it in quotes");
  if (value === "" || LABEL_NAME.test(value)) return value;
  throw new SpecError(field, `${quote(value)} is not a label value; use up to 63 letters, digits, ., _ and -`);
}

/** What decides whether a DNS Pod could serve on a Node. */
export interface NodeFacts {
  readonly schedulable: boolean;
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: readonly Taint[];
}

export function nodeFacts({ metadata, spec, status }: Node): NodeFacts {
  const isDown = status?.conditions?.some(({ type, status }) => type === "Ready" && status !== "True");
  return {
    schedulable: !spec?.unschedulable && !isDown,
    labels: metadata.labels ?? {},
    // Kubernetes's own taints either repeat what `schedulable` says, or are tolerated by every DaemonSet.
    taints: (spec?.taints ?? []).filter(
      ({ key, effect }) => effect !== "PreferNoSchedule" && !key.startsWith("node.kubernetes.io/"),
    ),
  };
}

export function fits({ nodeSelector = {}, tolerations = [] }: Placement, node: NodeFacts): boolean {
  return (
    node.schedulable &&
    hasLabels(node.labels, nodeSelector) &&
    node.taints.every((taint) => tolerations.some((toleration) => tolerates(toleration, taint)))
  );
}

function tolerates({ key, operator, value = "", effect }: Toleration, taint: Taint): boolean {
  const matchesValue = operator === "Exists" || value === (taint.value ?? "");
  return matchesValue && (!key || key === taint.key) && (!effect || effect === taint.effect);
}
