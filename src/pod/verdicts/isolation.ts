import { withoutFinalDot } from "../../dns/name.ts";
import { isSameService, readingsOf } from "../service-names.ts";
import { describeService, type Evidence, type Judge } from "./evidence.ts";
import { isInOtherZone } from "./imports.ts";

interface Hidden {
  readonly namespace: string;
  /** Completes "… isolate hides". */
  readonly opening: string;
}

export const hiddenByIsolate: Judge = (evidence) => {
  const { walk, isolation, cluster } = evidence;
  const hidden = walk.result === "found" ? undefined : whatIsHidden(evidence);
  if (!isolation || !hidden) return undefined;
  const { at, sees, isKnownClient } = isolation;
  const share = `add "${hidden.namespace}" to isolate_shared, beside kube-system and any others there`;
  const forUnknown = cluster?.pod.hostNetwork
    ? `A Pod with hostNetwork counts as its Node. List the Nodes in isolate_trusted, or ${share}.`
    : "Ask as a running Pod, with --pod. If this is one, see that the labels option of kubernetes does not leave it out.";
  return {
    id: "hidden-by-isolate",
    text: `${hidden.opening} the isolate at ${at} hides namespace "${hidden.namespace}". The client sees ${sees}.`,
    fix: isKnownClient
      ? `If it should see it, give both Namespaces the same value of the label that follows "isolate", or ${share}.`
      : forUnknown,
  };
};

/** A search list leads into namespaces that nobody has, so a hidden one counts only if the name points to it. */
function whatIsHidden({ walk, types, isolation, cluster }: Evidence): Hidden | undefined {
  const namespaces = isolation?.hiddenNamespaces ?? [];
  const service = cluster?.target?.service;
  if (cluster && service) {
    const readings =
      service.kind === "alias" ? readingsOf(service.externalName, service.namespace, cluster.domain) : [];
    const targets = readings.filter((one) => one.isExplicit && cluster.services?.some((it) => isSameService(it, one)));
    const found = [service, ...targets].find(({ namespace }) => namespaces.includes(namespace));
    if (found) return { namespace: found.namespace, opening: `${describeService(found)} exists, but` };
  }
  // What cannot be looked for among the Services: an address, a ServiceImport, or any name without the right to list them.
  const labels = withoutFinalDot(walk.name.toLowerCase()).split(".");
  const written = labels.includes("svc") ? labels[labels.lastIndexOf("svc") - 1] : labels.at(-1);
  const isUnlisted = !cluster?.services || isInOtherZone(walk, cluster.domain);
  const namespace = types.includes("PTR") ? namespaces[0] : namespaces.find((one) => isUnlisted && one === written);
  return namespace === undefined ? undefined : { namespace, opening: "Whether or not the name exists," };
}
