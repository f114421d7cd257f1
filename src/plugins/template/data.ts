import { readUint16, toBuffer } from "../../dns/bytes.ts";
import { CLASSES, Flag, OptionCode, TYPES } from "../../dns/codes.ts";
import { formatIp, type Ip } from "../../dns/ip.ts";
import type { Edns, EdnsOption } from "../../dns/message.ts";
import { formatName, type LowerName } from "../../dns/name.ts";
import { asText, Struct } from "../../go-template/values.ts";
import type { Query } from "../../server/query.ts";
import type { Regex } from "../../text/regex.ts";

export interface Match {
  readonly query: Query;
  readonly zone: LowerName;
  /** The query's, or the template's where the query says ANY. */
  readonly queryClass: number;
  readonly type: number;
  readonly pattern: Regex;
  readonly groups: readonly string[];
}

/** What a template sees as its dot. Names are escaped text, so that a client's bytes stay within one word. */
export function dataOf({ query, zone, queryClass, type, pattern, groups }: Match): Struct {
  return new Struct({
    Name: () => query.nameText,
    Zone: () => formatName(zone),
    Regex: () => pattern.source,
    Remote: () => formatIp(query.client.address),
    Class: () => CLASSES.format(queryClass),
    Type: () => TYPES.format(type),
    Match: () => groups,
    Group: () =>
      new Map([
        ...groups.map((text, at) => [String(at), text] as const),
        ...[...pattern.groupNames].map(([name, at]) => [name, groups[at] ?? ""] as const),
      ]),
    Question: () => questionOf(query),
    Message: () => messageOf(query),
    Meta: (label) => metadataOf(query, asText(label)),
  });
}

function metadataOf({ trace }: Query, label: string): string {
  // These come from the cluster's Pods, and so does their absence.
  if (label.startsWith("kubernetes/client-")) trace.readCluster();
  return trace.label(label) ?? "";
}

function questionOf({ askedName, type, queryClass }: Query): Struct {
  return new Struct({ Name: () => formatName(askedName), Qtype: () => BigInt(type), Qclass: () => BigInt(queryClass) });
}

function messageOf(query: Query): Struct {
  const has = (flag: Flag) => (): boolean => (query.flags & flag) !== 0;
  return new Struct({
    Id: () => BigInt(query.id),
    Opcode: () => BigInt(query.opcode),
    Response: has(Flag.QR),
    Authoritative: has(Flag.AA),
    Truncated: has(Flag.TC),
    RecursionDesired: has(Flag.RD),
    RecursionAvailable: has(Flag.RA),
    AuthenticatedData: has(Flag.AD),
    CheckingDisabled: has(Flag.CD),
    Rcode: () => 0n,
    Question: () => [questionOf(query)],
    IsEdns0: () => query.edns && ednsOf(query.edns),
  });
}

function ednsOf({ udpSize, version, dnssecOk, options }: Edns): Struct {
  return new Struct({
    UDPSize: () => BigInt(udpSize),
    Version: () => BigInt(version),
    Do: () => dnssecOk,
    Option: () =>
      options.map((option) => new Struct({ Option: () => BigInt(option.code), String: () => optionText(option) })),
  });
}

/** As Go's DNS library shows the common options; any other is shown as a local one. */
function optionText({ code, data }: EdnsOption): string {
  const hex = toBuffer(data).toString("hex");
  if (code === OptionCode.NSID || code === OptionCode.COOKIE) return hex;
  if (code !== OptionCode.SUBNET || data.length < 4) return `${code}:0x${hex}`;
  const bytes = readUint16(data, 0) === 2 ? 16 : 4;
  const address = formatIp(data.slice(4, 4 + bytes).padEnd(bytes, "\0") as Ip);
  return `${bytes === 4 ? address : `[${address}]`}/${data.charCodeAt(2)}/${data.charCodeAt(3)}`;
}
