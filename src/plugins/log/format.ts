import { CLASSES, Flag, RCODES, TYPES } from "../../dns/codes.ts";
import { formatIp, type Ip, isIpv4 } from "../../dns/ip.ts";
import type { Outcome, Reply } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import { CLASS_OF, responseType } from "./classify.ts";

type Field = (query: Query, outcome: Outcome) => string | number | boolean;

export type Format = (query: Query, outcome: Outcome) => string;

const COMMON =
  '{remote}:{port} - {>id} "{type} {class} {name} {proto} {size} {>do} {>bufsize}" {rcode} {>rflags} {rsize} {duration}';
const COMBINED = `${COMMON} "{>opcode}"`;
const ABSENT = "-";
const FLAG_NAMES = (["QR", "AA", "TC", "RD", "RA", "Z", "AD", "CD"] as const).map((name) => ({
  bit: Flag[name],
  text: name.toLowerCase(),
}));

const FIELDS = new Map<string, Field>([
  ["{name}", (query) => query.nameText],
  ["{type}", (query) => TYPES.format((query.trace.rewritten ?? query).type)],
  ["{class}", (query) => CLASSES.format((query.trace.rewritten ?? query).queryClass)],
  ["{remote}", ({ client }) => bracketed(client.address)],
  ["{port}", ({ client }) => client.port],
  ["{local}", ({ client }) => bracketed(client.localAddress)],
  ["{proto}", ({ client }) => client.transport],
  ["{size}", (query) => query.bytes],
  ["{>id}", (query) => query.id],
  ["{>opcode}", (query) => query.opcode],
  ["{>do}", (query) => query.dnssecOk],
  ["{>bufsize}", (query) => query.maxReplyBytes],
  ["{rcode}", ofReply(({ rcode }) => RCODES.format(rcode), ABSENT)],
  ["{>rflags}", ofReply(({ flags }) => formatFlags(flags | Flag.QR), ABSENT)],
  ["{rsize}", ofReply((reply, query) => reply.bytes(query.name), 0)],
  ["{duration}", ({ trace }) => formatSeconds((performance.now() - trace.receivedAtMs) / 1000)],
  ["{/log/type}", (query, outcome) => (query.trace.metadata ? responseType(query, outcome) : ABSENT)],
  ["{/log/class}", (query, outcome) => (query.trace.metadata ? CLASS_OF[responseType(query, outcome)] : ABSENT)],
]);

/** The format is read once, so nothing that a client sends can be taken for a placeholder. */
export function compileFormat(text = COMMON): Format {
  const expanded = text.replaceAll("{common}", COMMON).replaceAll("{combined}", COMBINED);
  const fields = expanded.split(/(\{[^{}]*\})/).map(fieldOf);
  return (query, outcome) => {
    let line = "";
    for (const field of fields) line += field(query, outcome);
    return line;
  };
}

function fieldOf(piece: string): Field {
  const label = /^\{\/(.*)\}$/.exec(piece)?.[1];
  return FIELDS.get(piece) ?? (label === undefined ? () => piece : ({ trace }) => trace.label(label) ?? ABSENT);
}

/** A field of the reply that the client gets, whatever kind of outcome it was made from. */
function ofReply(read: (reply: Reply, query: Query) => string | number, ifSilent: string | number): Field {
  return (query, outcome) => {
    if (outcome.kind === "reply") return read(outcome, query);
    if (outcome.kind === "silence") return ifSilent;
    return read(
      outcome.kind === "failure" ? query.reply({ rcode: outcome.rcode }) : query.answer(outcome.records),
      query,
    );
  };
}

function bracketed(ip: Ip): string {
  return isIpv4(ip) ? formatIp(ip) : `[${formatIp(ip)}]`;
}

function formatFlags(flags: number): string {
  return FLAG_NAMES.filter(({ bit }) => flags & bit)
    .map(({ text }) => text)
    .join(",");
}

function formatSeconds(seconds: number): string {
  return `${seconds.toFixed(9).replace(/\.?0+$/, "")}s`;
}
