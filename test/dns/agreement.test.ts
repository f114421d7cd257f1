import packet from "dns-packet";
import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeMessage } from "../../src/dns/decode.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { formatName, parseName } from "../../src/dns/name.ts";
import { parseRecord } from "../../src/dns/record-text.ts";
import { plainNames, SEEDED } from "./arbitraries.ts";

// dns-packet writes names without their final dot, and cannot carry every byte in a label.
const name = plainNames.map((wire) => formatName(wire).replace(/(.)\.$/, "$1"));
const short = fc.nat(0xffff);
const long = fc.nat(2 ** 31 - 1);
const word = fc.stringMatching(/^[a-z\d]{1,20}$/);
const blob = fc.uint8Array({ minLength: 1, maxLength: 80 }).map(Buffer.from);

/** For each type, data as dns-packet takes it, and the same as a zone file has it. */
const TYPES = {
  A: [fc.ipV4(), String],
  AAAA: [
    fc.array(short, { minLength: 8, maxLength: 8 }).map((all) => all.map((n) => n.toString(16)).join(":")),
    String,
  ],
  NS: [name, String],
  CNAME: [name, String],
  DNAME: [name, String],
  PTR: [name, String],
  TXT: [fc.array(word, { minLength: 1 }), (texts) => texts.join(" ")],
  MX: [fc.record({ preference: short, exchange: name })],
  SRV: [fc.record({ priority: short, weight: short, port: short, target: name })],
  SOA: [fc.record({ mname: name, rname: name, serial: long, refresh: long, retry: long, expire: long, minimum: long })],
  HINFO: [fc.record({ cpu: word, os: word })],
  RP: [fc.record({ mbox: name, txt: name })],
  CAA: [fc.record({ flags: fc.nat(255), tag: word, value: word })],
  NAPTR: [fc.record({ order: short, preference: short, flags: word, services: word, regexp: word, replacement: name })],
  DS: [fc.record({ keyTag: short, algorithm: fc.nat(255), digestType: fc.nat(255), digest: blob })],
  TLSA: [fc.record({ usage: fc.nat(3), selector: fc.nat(1), matchingType: fc.nat(2), certificate: blob })],
  NSEC: [
    fc.record({ nextDomain: name, rrtypes: fc.subarray(["A", "NS", "TXT", "RRSIG", "CAA"]) }),
    ({ nextDomain, rrtypes }) => [nextDomain, ...rrtypes].join(" "),
  ],
};

const inOrder = (data) =>
  Object.values(data)
    .map((field) => (Buffer.isBuffer(field) ? field.toString("hex") : field))
    .join(" ");
const ours = ({ name, ttl, type, data }) => parseRecord(`${name} ${ttl} ${type} ${(TYPES[type][1] ?? inOrder)(data)}`);

const records = fc.array(
  fc.oneof(
    ...Object.entries(TYPES).map(([type, [data]]) => fc.record({ name, type: fc.constant(type), ttl: long, data })),
  ),
  { maxLength: 20, size: "max" },
);
const theirMessages = fc.record({
  id: short,
  qname: name,
  answers: records,
  authorities: records,
  size: short,
  do: fc.boolean(),
});

test("dns-packet and this codec read each other's messages alike", () => {
  const property = fc.property(theirMessages, (parts) => {
    const theirWire = packet.encode({
      id: parts.id,
      type: "response",
      flags: packet.AUTHORITATIVE_ANSWER | packet.RECURSION_DESIRED | 3,
      questions: [{ name: parts.qname, type: "SRV" }],
      answers: parts.answers,
      authorities: parts.authorities,
      additionals: [
        {
          name: ".",
          type: "OPT",
          udpPayloadSize: parts.size || 1,
          flags: parts.do ? packet.DNSSEC_OK : 0,
          options: [{ code: 3, data: Buffer.from("id") }],
        },
      ],
    });
    const message = decodeMessage(theirWire);
    expect(message).toEqual({
      id: parts.id,
      opcode: 0,
      flags: 0x8500,
      rcode: 3,
      question: { name: parseName(parts.qname), type: 33, class: 1 },
      answer: parts.answers.map(ours),
      authority: parts.authorities.map(ours),
      additional: [],
      edns: { udpSize: parts.size || 1, version: 0, dnssecOk: parts.do, options: [{ code: 3, data: "id" }] },
    });
    expect(packet.decode(encodeMessage(message))).toEqual(packet.decode(theirWire));
  });
  fc.assert(property, { ...SEEDED, numRuns: 150 });
});
