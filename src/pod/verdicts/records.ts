import { closest } from "../../text/suggest.ts";
import { areAddresses } from "../lookup/resolver.ts";
import type { DeclaredPort } from "../service.ts";
import { fullName, portIn, shortName } from "../service-names.ts";
import { describeService, type Judge, type Verdict } from "./evidence.ts";

// Verdicts on a Service that lacks the record that was asked for.

export const noSuchPort: Judge = ({ walk, cluster }) => {
  const { service, prefix } = cluster?.target ?? {};
  const asked = portIn(prefix);
  if (!service || !asked || service.kind === "alias" || walk.result === "found") return undefined;
  const named = service.ports.filter(({ name }) => name !== "");
  if (named.some(({ name, protocol }) => name === asked.name && protocol === asked.protocol)) return undefined;
  const verdict = (fix: string): Verdict => ({
    id: "no-such-port",
    text: `${describeService(service)} has no ${asked.protocol} port named "${asked.name}".`,
    fix,
  });
  if (named.length === 0) return verdict("Give its port a name, as only then does it get an SRV record.");
  const prefixOf = ({ name, protocol }: DeclaredPort): string => `_${name}._${protocol.toLowerCase()}`;
  const names = named.map(({ name }) => name);
  const guess = named.find(({ name, port }) => name === closest(asked.name, names) || String(port) === asked.name);
  return verdict(
    guess ? `Did you mean "${shortName(service, prefixOf(guess))}"?` : `Use one of: ${named.map(prefixOf).join(", ")}`,
  );
};

export const noSuchType: Judge = (evidence) => {
  const { walk, types, cluster } = evidence;
  if (!cluster?.target || walk.result === "found" || noSuchPort(evidence)) return undefined;
  const { service, prefix } = cluster.target;
  const full = fullName(service, prefix, cluster.domain);
  if (portIn(prefix) && !types.includes("SRV")) {
    return { id: "no-such-type", text: `${full} is the name of an SRV record.`, fix: "Look it up with --type SRV." };
  }
  const isEmpty = walk.steps.some(({ name, outcome }) => name.toLowerCase() === full && outcome === "NODATA");
  if (!isEmpty || types.length > 1 || (service.kind === "unallocated" && areAddresses(types))) return undefined;
  return { id: "no-such-type", text: `${full} exists, but has no ${types.join()} record.` };
};
