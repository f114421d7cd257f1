import type { Walk, WalkStep } from "../lookup/walk.ts";
import { isUnderDomain } from "../service-names.ts";
import type { Judge } from "./evidence.ts";

// Verdicts on the names of the Multi-Cluster Services API (KEP-1645).

const CLUSTER_SET_NAME = /([^.]+)\.([^.]+)\.svc\.clusterset\.local\.?$/i;

/** Whether the name is in a zone of `kubernetes` that is not the Pod's cluster domain, as one of `multicluster` is. */
export function isInOtherZone(walk: Walk, domain: string): boolean {
  return (
    !isUnderDomain(walk.name, domain) && (CLUSTER_SET_NAME.test(walk.name) || isFromKubernetes(stepAsWritten(walk)))
  );
}

export const notImported: Judge = ({ walk }) => {
  const [, name, namespace] = CLUSTER_SET_NAME.exec(walk.name) ?? [];
  const step = stepAsWritten(walk);
  if (!name || walk.result === "found" || step?.outcome !== "NXDOMAIN") return undefined;
  return {
    id: "not-imported",
    text:
      `${step.name} needs "multicluster clusterset.local" in the server's kubernetes plugin, and a ServiceImport ` +
      `"${name}" in namespace "${namespace}" with a port and an address, or with that ready endpoint.`,
    fix: "See whether a ServiceExport has led to one:",
    command: `kubectl get serviceimports -n ${namespace}`,
  };
};

function stepAsWritten({ steps }: Walk): WalkStep | undefined {
  return steps.find(({ suffix }) => !suffix);
}

function isFromKubernetes(step: WalkStep | undefined): boolean {
  const answers = step?.queries.map(({ trace }) => trace?.at(-1)) ?? [];
  return answers.some((answer) => answer?.kind === "answer" && answer.plugin === "kubernetes");
}
