import { parseIp, parseSubnet } from "../../dns/ip.ts";
import { NAMESPACE_NAME } from "../../kube/resources.ts";
import { quote } from "../../text/printable.ts";
import { labelKey } from "./placement.ts";
import { type Spec, SpecError } from "./shape.ts";

/** The words of the `isolate` lines. What is empty is left to the plugin. */
export type Isolation = Omit<Spec["isolate"], "enabled">;

/** Undefined while it is off. Its fields are checked even then, so that turning it on brings no surprise. */
export function readIsolate({ isolate: { enabled, label, shared, trusted }, podRecords }: Spec): Isolation | undefined {
  if (label) labelKey(label, "spec.isolate.label");
  for (const [index, text] of shared.entries()) {
    if (NAMESPACE_NAME.test(text)) continue;
    throw new SpecError(`spec.isolate.shared[${index}]`, `${quote(text)} is not the name of a Namespace`);
  }
  for (const [index, text] of trusted.entries()) {
    if (parseSubnet(text) || parseIp(text)) continue;
    throw new SpecError(`spec.isolate.trusted[${index}]`, `${quote(text)} is not an IP address or a CIDR`);
  }
  if (!enabled) return undefined;
  if (podRecords === "Disabled") {
    throw new SpecError("spec.podRecords", "cannot be Disabled with spec.isolate, which needs verified Pod names");
  }
  return { label, shared, trusted };
}
