import { Flag, RCODES, Rcode, RecordType } from "../../dns/codes.ts";
import { formatIp, type Ip } from "../../dns/ip.ts";
import type { Message } from "../../dns/message.ts";
import { formatName, lowerName, type Name } from "../../dns/name.ts";
import { isAddressType, type ResourceRecord } from "../../dns/record.ts";
import type { TraceStep } from "../../server/trace-steps.ts";

export type LookupTransport = "udp" | "tcp";

/**
 * An rcode's name, or one of these. `ANSWER` is to other types what `ADDRESS` is to A and AAAA. `CNAME` is an alias that
 * leads to neither, and `REFERRAL` the empty reply of a server that neither has authority nor recurses. `CANCELLED`
 * means that another reply came first.
 */
export type QueryOutcome =
  | Exclude<keyof typeof Rcode, "NOERROR">
  | "ADDRESS"
  | "ANSWER"
  | "CNAME"
  | "NODATA"
  | "REFERRAL"
  | "TRUNCATED"
  | "TIMEOUT"
  | "UNREACHABLE"
  | "CANCELLED"
  | "NOT_SENT";

export interface NameserverResponse {
  readonly outcome: QueryOutcome;
  readonly addresses: readonly string[];
  /** The answer's records of the type that was asked for. */
  readonly records: readonly ResourceRecord[];
  /** Where each CNAME led, in order. */
  readonly aliases: readonly string[];
}

/** Whatever stands behind a `nameserver` line. */
export interface Nameserver {
  readonly label: string;
  /** May stay pending for ever. `signal` says that nobody waits any longer. */
  ask(query: Message, transport: LookupTransport, signal: AbortSignal): Promise<NameserverResponse>;
  /** What the server did with a query that `ask` was given. It may take longer than the resolver waits. */
  traceOf?(query: Message): Promise<readonly TraceStep[] | undefined>;
}

export function bare(outcome: QueryOutcome): NameserverResponse {
  return { outcome, addresses: [], records: [], aliases: [] };
}

export function isAnswer({ outcome }: { readonly outcome: string }): boolean {
  return outcome === "ADDRESS" || outcome === "ANSWER";
}

export function isReply({ outcome }: NameserverResponse): boolean {
  return outcome !== "TIMEOUT" && outcome !== "UNREACHABLE" && outcome !== "CANCELLED";
}

/** A server that we must not, or cannot, send to. */
export function absentNameserver(label: string): Nameserver {
  return { label, ask: async () => bare("NOT_SENT") };
}

export function responseOf(reply: Message, { question }: Message): NameserverResponse {
  const { rcode, flags, answer, additional, edns } = reply;
  if (flags & Flag.TC) return bare("TRUNCATED");
  const aliases = answer
    .filter(({ type }) => type === RecordType.CNAME)
    .map(({ data }) => formatName(lowerName(data as Name)));
  if (rcode !== Rcode.NOERROR) return { ...bare(RCODES.format(rcode) as QueryOutcome), aliases };
  const records = answer.filter(({ type }) => type === question?.type || question?.type === RecordType.ANY);
  const addresses = records.filter(({ type }) => isAddressType(type)).map(({ data }) => formatIp(data as Ip));
  if (records.length > 0) return { outcome: addresses.length > 0 ? "ADDRESS" : "ANSWER", addresses, records, aliases };
  if (answer.length > 0) return { ...bare("CNAME"), aliases };
  return bare(flags & (Flag.AA | Flag.RA) || additional.length > 0 || edns ? "NODATA" : "REFERRAL");
}
