import fc from "fast-check";
import { toBytes, uint8 } from "../../src/dns/bytes.ts";
import { RecordType } from "../../src/dns/codes.ts";
import { LAYOUTS, widthOf } from "../../src/dns/layouts.ts";
import { joinLabels } from "../../src/dns/name.ts";
import { record } from "../../src/dns/record.ts";

export const SEEDED = { seed: 53, numRuns: 300 };

export const bytes = (minLength, maxLength) =>
  fc.uint8Array({ minLength, maxLength, size: "max" }).map((array) => toBytes(Buffer.from(array)));

const fitsInName = (labels) => labels.join(".").length <= 253;

/** Few distinct labels, so that names share suffixes and compression has work to do. */
export const plainNames = fc
  .array(fc.constantFrom("a", "A", "example", "Example", "org", "_tcp", "x".repeat(63)), { maxLength: 5 })
  .filter(fitsInName)
  .map((labels) => joinLabels(labels));

export const names = fc.oneof(
  plainNames,
  fc
    .array(fc.oneof(bytes(1, 63), fc.constantFrom(".", "\0", "\xc0\x0c", "\\", "@", "__proto__", "org")), {
      maxLength: 5,
    })
    .filter(fitsInName)
    .map((labels) => joinLabels(labels)),
);

function fieldBytes(field) {
  if (field === "name") return names;
  const width = widthOf(field);
  if (width === "prefixed") return bytes(0, 20).map((text) => uint8(text.length) + text);
  if (field === "strings") return fc.array(fieldBytes("string"), { maxLength: 30 }).map((all) => all.join(""));
  return width === "rest" ? bytes(0, 70) : bytes(width, width);
}

const typedData = fc.oneof(
  fc.tuple(fc.constantFrom(RecordType.NULL, 65_280, 65_535), bytes(0, 600)),
  ...[...LAYOUTS].map(([type, layout]) =>
    fc.tuple(
      fc.constant(type),
      fc.tuple(...layout.map(fieldBytes)).map((fields) => fields.join("")),
    ),
  ),
);

export const records = fc
  .tuple(names, typedData, fc.nat(2 ** 31 - 1), fc.constantFrom(1, 1, 3, 4096))
  .map(([name, [type, data], ttl, recordClass]) => record(name, type, ttl, data, recordClass));

const sections = fc.array(records, { maxLength: 12 });

export const messages = fc
  .record({
    id: fc.nat(0xffff),
    opcode: fc.nat(15),
    flags: fc.nat(0xffff).map((word) => word & 0x87f0),
    rcode: fc.nat(0xfff),
    question: fc.option(fc.record({ name: names, type: fc.nat(0xffff), class: fc.nat(0xffff) }), { nil: undefined }),
    answer: sections,
    authority: sections,
    additional: sections,
    edns: fc.option(
      fc.record({
        udpSize: fc.nat(0xffff),
        version: fc.nat(255),
        dnssecOk: fc.boolean(),
        options: fc.array(fc.record({ code: fc.nat(0xffff), data: bytes(0, 40) }), { maxLength: 4 }),
      }),
      { nil: undefined },
    ),
  })
  .map((message) => ({ ...message, rcode: message.edns ? message.rcode : message.rcode & 15 }));
