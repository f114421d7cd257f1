import { formatData } from "../../dns/record-text.ts";
import { counted } from "../../text/numbers.ts";
import { isAnswer } from "../lookup/nameserver.ts";
import { areAddresses } from "../lookup/resolver.ts";
import { countQueries, queriesOf, type Walk } from "../lookup/walk.ts";
import type { Evidence, Verdict } from "./evidence.ts";

export interface Ending extends Verdict {
  readonly id: Walk["result"];
}

/** How the lookup ends for the Pod, which may not get as far as our queries did. */
export function ending(evidence: Evidence): Ending {
  const { walk } = evidence;
  const reach = reachOf(evidence);
  const answer = walk.result === "found" ? ` The server itself answers ${answerOf(evidence)}` : "";
  if (reach === "never")
    return { id: "failed", text: `${walk.name} does not resolve: the Pod cannot reach DNS.${answer}` };
  if (reach === "sometimes" && answer) {
    return { id: "unknown", text: `${walk.name} may not resolve: not all of the Pod's queries get through.${answer}` };
  }
  return { id: walk.result, text: describe(evidence) };
}

function reachOf({ walk, cluster }: Evidence): "always" | "sometimes" | "never" {
  const queries = queriesOf(walk);
  if (!cluster || queries.length === 0) return "always";
  const { nameservers, barriers, isRedirected, idleDnsService } = cluster;
  const isUsed = (protocol: string): boolean => queries.some(({ transport }) => transport === protocol.toLowerCase());
  const isShut = (address: string): boolean =>
    barriers.some(({ nameserver, whollyClosed }) => nameserver === address && whollyClosed.some(isUsed));
  if (idleDnsService || (nameservers.length > 0 && nameservers.every(isShut))) return "never";
  const answering = isRedirected ? nameservers[0] : queries.findLast(isAnswer)?.server;
  const inTheWay = barriers.filter(({ nameserver }) => nameserver === answering).flatMap(({ closed }) => closed);
  return inTheWay.some(({ port }) => isUsed(port.protocol)) ? "sometimes" : "always";
}

function answerOf({ walk, types, cluster }: Evidence): string {
  const marked = (address: string): string => (cluster?.madeUp?.has(address) ? `${address} (made up)` : address);
  return (areAddresses(types) ? walk.addresses.map(marked) : walk.records.map(formatData)).join(", ");
}

function describe(evidence: Evidence): string {
  const { walk, types } = evidence;
  const { name, result, steps } = walk;
  const queries = counted(countQueries(steps), "query", "queries");
  const target = steps.at(-1)?.aliases.at(-1);
  const kind = areAddresses(types) ? "address" : `${types.join()} record`;
  if (result === "found" && !areAddresses(types)) {
    return `${name} has ${counted(walk.records.length, kind)}, found after ${queries}: ${answerOf(evidence)}`;
  }
  if (result === "found") {
    return `${name} resolves to ${answerOf(evidence)} after ${queries}${target ? `, as an alias of ${target}` : "."}`;
  }
  if (result === "unknown")
    return `${name} ${target ? `is an alias of ${target}` : `gets no ${kind} from the cluster.`}`;
  const isDenied = steps.every(({ outcome }) => outcome === "NXDOMAIN");
  const denial = steps.length === 1 ? "there is no such name" : `none of the ${steps.length} names tried exists`;
  return `${name} does not resolve after ${queries}${isDenied ? `: ${denial}` : ""}.`;
}
