import { Opcode, Rcode, RecordType } from "../../dns/codes.ts";
import { hasType, isTransferType } from "../../dns/record.ts";
import type { Outcome } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";

/** CoreDNS's types of response, which `{/log/type}` shows, and the class of each. */
export const CLASS_OF = {
  NOERROR: "success",
  DELEGATION: "success",
  NXDOMAIN: "denial",
  NODATA: "denial",
  SERVERERROR: "error",
  META: "error",
  OTHERERROR: "error",
} as const;

export type ResponseType = keyof typeof CLASS_OF;
export type ResponseClass = (typeof CLASS_OF)[ResponseType];

export function responseType({ opcode, type }: Query, outcome: Outcome): ResponseType {
  if (outcome.kind === "silence") return "OTHERERROR";
  const isTransfer = outcome.kind === "transfer" || isTransferType(type);
  if (isTransfer || opcode === Opcode.NOTIFY) return "META";
  if (outcome.rcode === Rcode.SERVFAIL || outcome.rcode === Rcode.NOTIMP) return "SERVERERROR";
  if (outcome.kind === "failure") return "OTHERERROR";

  const { rcode, answer, authority } = outcome;
  if (answer.length > 0) return rcode === Rcode.NOERROR ? "NOERROR" : "OTHERERROR";
  if (rcode !== Rcode.NOERROR) return rcode === Rcode.NXDOMAIN ? "NXDOMAIN" : "OTHERERROR";
  if (hasType(authority, RecordType.SOA)) return "NODATA";
  return hasType(authority, RecordType.NS) ? "DELEGATION" : "NOERROR";
}
