// Writes a reply as the lines that stand for it in `expected`.
import dnsPacket from "dns-packet";
import { readUint16, toBuffer } from "../../src/dns/bytes.ts";
import { CLASSES, Flag, OptionCode, RCODES, TYPES } from "../../src/dns/codes.ts";
import { decodeMessage, Malformed } from "../../src/dns/decode.ts";
import { formatName } from "../../src/dns/name.ts";
import { formatRecord } from "../../src/dns/record-text.ts";
import { encodeLookup, readLookup } from "./dig.ts";

const FLAGS = ["QR", "AA", "TC", "RD", "RA", "AD", "CD", "Z"];
const OPCODES = ["QUERY", "IQUERY", "STATUS", "RESERVED3", "NOTIFY", "UPDATE"];
const EXTENDED_ERRORS = { 15: "Blocked", 17: "Filtered" };

/** `exchange(lookup, request)` resolves to the messages that the server sends back. */
export async function transcribe({ text, showsOptions = false }, exchange) {
  const lookup = readLookup(text);
  const reply = await ask(lookup, exchange);
  if (!reply) return ["no response"];
  const lines = [statusOf(reply, lookup), ...reply.questions.map((question) => `question ${question}`)];
  if (showsOptions) lines.push(...(reply.edns?.options ?? []).flatMap(describeOption).sort());
  if (reply.flags & Flag.TC) {
    const whole = await ask({ ...lookup, transport: "tcp" }, exchange);
    return [...lines, ...describePart(reply.answer, whole?.answer ?? [])];
  }
  return [
    ...lines,
    ...inOrder(reply.answer, lookup.isTransfer ? ["SOA"] : ["CNAME", "DNAME"]).map((record) => `answer ${record}`),
    ...inOrder(reply.authority).map((record) => `authority ${record}`),
    ...inOrder(reply.additional).map((record) => `additional ${record}`),
  ];
}

/** Gives the recorded TTL to each record whose own has fallen no more than `drift` below it. */
export function forgiveDrift(lines, expected, drift) {
  return lines.map((line, at) => {
    const recorded = expected[at] ?? "";
    if (!/^(answer|authority|additional) /.test(line) || withoutTtl(line) !== withoutTtl(recorded)) return line;
    const fallen = Number(recorded.split(" ")[2]) - Number(line.split(" ")[2]);
    return fallen >= 0 && fallen <= drift ? recorded : line;
  });
}

async function ask(lookup, exchange) {
  const request = encodeLookup(lookup);
  const packets = await exchange(lookup, request);
  if (packets.length === 0) return undefined;
  if (packets.length > 1 && !lookup.isTransfer) throw new Error(`${packets.length} replies came`);
  const messages = packets.map((packet) => decode(packet, request));
  if (messages[0].flags & Flag.TC && lookup.transport === "udp" && lookup.retriesOverTcp) {
    return ask({ ...lookup, transport: "tcp" }, exchange);
  }
  const section = (name) => messages.flatMap((message) => message[name].map(describeRecord));
  return {
    ...messages[0],
    transport: lookup.transport,
    bytes: packets[0].length,
    questions: [...new Set(messages.flatMap(({ question }) => (question ? describeQuestion(question) : [])))],
    answer: section("answer"),
    authority: section("authority"),
    additional: section("additional"),
  };
}

/** An independent codec must agree that the message is whole, since ours could share a mistake with itself. */
function decode(packet, request) {
  const { id, additionals } = dnsPacket.decode(packet);
  const message = decodeMessage(packet);
  if (message instanceof Malformed || dnsPacket.decode.bytes !== packet.length) throw new Error("malformed reply");
  if (id !== request.readUInt16BE(0)) throw new Error("the reply has another id");
  if (additionals.some(({ type, flags }) => type === "OPT" && flags & ~dnsPacket.DNSSEC_OK)) {
    throw new Error("the reply sets an unassigned EDNS flag");
  }
  return message;
}

function statusOf({ rcode, flags, opcode, edns, transport, bytes }, { hasEdns, udpSize, isTransfer }) {
  const setFlags = FLAGS.filter((flag) => flags & Flag[flag]).map((flag) => flag.toLowerCase());
  const parts = [
    [RCODES.format(rcode), ...setFlags].join(" "),
    opcode !== 0 && `opcode ${OPCODES[opcode] ?? `RESERVED${opcode}`}`,
    edns ? `edns${edns.version}${edns.dnssecOk ? " do" : ""}` : "no edns",
    // dig does not say how a failed transfer came.
    transport === "tcp" && !(isTransfer && rcode !== 0) && "over tcp",
    transport === "udp" && bytes > Math.max(512, hasEdns ? udpSize : 0) && `oversize (${bytes} bytes)`,
  ];
  return parts.filter(Boolean).join(", ");
}

function describeQuestion(question) {
  return `${formatName(question.name)} ${CLASSES.format(question.class)} ${TYPES.format(question.type)}`;
}

/** A cluster zone's serial is the time of its last change. */
function describeRecord(record) {
  return formatRecord(record).replace(/( SOA \S+ hostmaster\.\S*) \d+/i, "$1 *");
}

function describeOption({ code, data }) {
  const hex = (toBuffer(data).toString("hex").match(/../g) ?? []).join(" ");
  if (code === OptionCode.COOKIE) return [];
  if (code === OptionCode.NSID) return `option NSID: ${hex} ("${data}")`;
  if (code !== OptionCode.EXTENDED_ERROR) return `option OPT=${code}: ${hex}`;
  const infoCode = readUint16(data, 0);
  return `option EDE: ${infoCode} (${EXTENDED_ERRORS[infoCode]})${data.length > 2 ? `: (${data.slice(2)})` : ""}`;
}

function withoutTtl(record) {
  return record.replace(/ \d+ /, " ");
}

/** Any part of the whole answer may survive truncation, but it must be a part of it. */
function describePart(part, whole) {
  if (part.length === 0) return [];
  const unused = new Set(whole.map(withoutTtl));
  const strays = part.filter((record) => !unused.delete(withoutTtl(record)));
  return ["answer (part of the answer over TCP)", ...strays.map((record) => `answer (not over TCP) ${record}`)];
}

/** Records of the `fixed` types keep their places, and those between them are sorted. */
function inOrder(records, fixed = []) {
  const runs = [[]];
  for (const record of records) {
    if (fixed.includes(record.split(" ")[3])) runs.push([record], []);
    else runs.at(-1).push(record);
  }
  const key = (record) => `${withoutTtl(record).toLowerCase()} ${record}`;
  return runs.flatMap((run) => run.sort((a, b) => (key(a) < key(b) ? -1 : Number(key(a) > key(b)))));
}
