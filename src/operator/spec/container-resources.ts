import { parseQuantity } from "../../kube/quantity.ts";
import { LEAST_MEMORY_MIB } from "../../memory/needs.ts";
import { quote } from "../../text/printable.ts";
import type { ContainerResources } from "../resources.ts";
import { type Spec, SpecError } from "./shape.ts";

const DEFAULT_REQUESTS = { cpu: "50m", memory: "70Mi" };
const RESOURCES = ["cpu", "memory", "ephemeral-storage"];
const LEAST_MEMORY = `${LEAST_MEMORY_MIB}Mi`;

/** A request that is not given is the default one, or the limit if that is lower. */
export function readResources(spec: Spec["resources"], field: string): ContainerResources {
  const limits = readAmounts(spec.limits, `${field}.limits`);
  const exceedsLimit = (name: string, amount: string): boolean => isBelow(limits[name] ?? amount, amount);
  const defaults = Object.entries(DEFAULT_REQUESTS).map(([name, amount]) => [
    name,
    exceedsLimit(name, amount) ? limits[name] : amount,
  ]);
  const requests = readAmounts(spec.requests, `${field}.requests`);
  for (const [name, amount] of Object.entries(requests)) {
    if (!exceedsLimit(name, amount)) continue;
    throw new SpecError(`${field}.requests.${name}`, `${amount} is more than the limit of ${limits[name]}`);
  }
  if (limits.memory && isBelow(limits.memory, LEAST_MEMORY)) {
    throw new SpecError(`${field}.limits.memory`, `the server cannot start in ${limits.memory}; allow 170Mi or more`);
  }
  return {
    requests: { ...Object.fromEntries(defaults), ...requests },
    ...(Object.keys(limits).length > 0 && { limits }),
  };
}

function readAmounts(amounts: Readonly<Record<string, unknown>>, field: string): Record<string, string> {
  const entries = Object.entries(amounts).map(([name, amount]) => {
    if (!RESOURCES.includes(name)) throw new SpecError(field, `${quote(name)} is not one of ${RESOURCES.join(", ")}`);
    const text = typeof amount === "string" ? amount : JSON.stringify(amount);
    if (parseQuantity(text) !== undefined) return [name, text];
    throw new SpecError(`${field}.${name}`, `${quote(text)} is not an amount; write it like 100m or 170Mi`);
  });
  return Object.fromEntries(entries);
}

function isBelow(amount: string, other: string): boolean {
  return (parseQuantity(amount) as number) < (parseQuantity(other) as number);
}
