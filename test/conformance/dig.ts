// Turns a line of `dig` arguments into the message that dig 9.18 sends for it, and the way by which it goes.
import { toBytes, uint8, uint16 } from "../../src/dns/bytes.ts";
import { CLASSES, Flag, Opcode, OptionCode, RecordClass, RecordType, TYPES } from "../../src/dns/codes.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { parseIp, parseSubnet } from "../../src/dns/ip.ts";
import { message, optRecordBytes } from "../../src/dns/message.ts";
import { parseName, ROOT } from "../../src/dns/name.ts";
import { soaRecord } from "../../src/dns/record.ts";
import { reverseName } from "../../src/dns/reverse.ts";

const ID = 4711;
const COOKIE = { code: OptionCode.COOKIE, data: "8 octets" };

const setsFlag = (flag) => (lookup) => (lookup.flags |= flag);
const clearsFlag = (flag) => (lookup) => (lookup.flags &= ~flag);
const addsOption = (make) => (lookup, value) => lookup.options.push(make(value));

const PLUS_OPTIONS = {
  aaflag: setsFlag(Flag.AA),
  raflag: setsFlag(Flag.RA),
  zflag: setsFlag(Flag.Z),
  cdflag: setsFlag(Flag.CD),
  noadflag: clearsFlag(Flag.AD),
  norecurse: clearsFlag(Flag.RD),
  opcode: (lookup, value) => (lookup.opcode = /^\d+$/.test(value) ? Number(value) : Opcode[value.toUpperCase()]),
  "header-only": (lookup) => (lookup.hasQuestion = false),
  tcp: (lookup) => (lookup.transport = "tcp"),
  notcp: (lookup) => (lookup.transport = "udp"),
  ignore: (lookup) => (lookup.retriesOverTcp = false),
  noedns: (lookup) => (lookup.hasEdns = false),
  edns: (lookup, value) => (lookup.version = Number(value)),
  ednsflags: (lookup, value) => (lookup.ednsFlags = Number(value)),
  bufsize: (lookup, value) => (lookup.udpSize = Number(value)),
  dnssec: (lookup) => (lookup.dnssecOk = true),
  nocookie: (lookup) => (lookup.options = lookup.options.filter((option) => option !== COOKIE)),
  padding: (lookup, value) => (lookup.paddedTo = Number(value)),
  nsid: addsOption(() => ({ code: OptionCode.NSID, data: "" })),
  keepalive: addsOption(() => ({ code: OptionCode.TCP_KEEPALIVE, data: "" })),
  subnet: addsOption((value) => {
    const { base, prefixBits } = parseSubnet(value);
    const family = uint16(base.length === 4 ? 1 : 2);
    return {
      code: OptionCode.SUBNET,
      data: `${family}${uint8(prefixBits)}\0${base.slice(0, Math.ceil(prefixBits / 8))}`,
    };
  }),
  ednsopt: addsOption((value) => {
    const [code, hex = ""] = value.split(":");
    return { code: Number(code), data: toBytes(Buffer.from(hex, "hex")) };
  }),
  // The replay never asks again with another version, and knows without waiting that no reply will come.
  noednsnegotiation() {},
  timeout() {},
};

export function readLookup(text) {
  const lookup = {
    server: "127.0.0.1",
    port: 1053,
    opcode: 0,
    flags: Flag.RD | Flag.AD,
    hasQuestion: true,
    retriesOverTcp: true,
    hasEdns: true,
    version: 0,
    udpSize: 1232,
    dnssecOk: false,
    options: [COOKIE],
  };
  const words = text.split(" ");
  for (let word = words.shift(); word; word = words.shift()) {
    if (word.startsWith("+")) {
      const [option, value] = word.slice(1).split("=");
      if (!Object.hasOwn(PLUS_OPTIONS, option)) throw new Error(`the replay does not know dig's ${word}`);
      PLUS_OPTIONS[option](lookup, value);
    } else if (word.startsWith("@")) lookup.server = word.slice(1);
    else if (word === "-p") lookup.port = Number(words.shift());
    else if (word === "-b") [lookup.source, lookup.sourcePort] = words.shift().split("#");
    else if (word === "-c") lookup.class = CLASSES.parse(words.shift());
    else if (word === "-x") Object.assign(lookup, { name: reverseName(parseIp(words.shift())), type: RecordType.PTR });
    else if (!lookup.name) lookup.name = parseName(word);
    else if (word.startsWith("IXFR=")) Object.assign(lookup, { type: RecordType.IXFR, serial: Number(word.slice(5)) });
    else if (!lookup.type && TYPES.parse(word)) lookup.type = TYPES.parse(word);
    else if (!lookup.class && CLASSES.parse(word)) lookup.class = CLASSES.parse(word);
    else throw new Error(`the replay does not know dig's ${word}`);
  }
  lookup.isTransfer = lookup.type === RecordType.AXFR || lookup.type === RecordType.IXFR;
  if (lookup.isTransfer) lookup.flags &= ~Flag.RD;
  lookup.transport ??= lookup.isTransfer || lookup.type === RecordType.ANY ? "tcp" : "udp";
  return lookup;
}

export function encodeLookup(lookup) {
  const { name, opcode, flags, udpSize, version, dnssecOk, serial, paddedTo } = lookup;
  const soa = { primary: ROOT, mailbox: ROOT, serial, refresh: 0, retry: 0, expire: 0, minimum: 0 };
  const encode = (options) => {
    const bytes = encodeMessage(
      message({
        id: ID,
        opcode,
        flags,
        question: lookup.hasQuestion
          ? { name, type: lookup.type ?? RecordType.A, class: lookup.class ?? RecordClass.IN }
          : undefined,
        authority: serial === undefined ? [] : [soaRecord(name, 0, soa)],
        edns: lookup.hasEdns ? { udpSize, version, dnssecOk, options } : undefined,
      }),
    );
    // The codec has no place for unassigned EDNS flags. Their lower byte is the ninth of the OPT record.
    if (lookup.ednsFlags) bytes[bytes.length - optRecordBytes(options) + 8] = lookup.ednsFlags;
    return bytes;
  };
  const padded = (length) => encode([...lookup.options, { code: OptionCode.PADDING, data: "\0".repeat(length) }]);
  return paddedTo ? padded((paddedTo - (padded(0).length % paddedTo)) % paddedTo) : encode(lookup.options);
}
