import fc from "fast-check";
import { expect, test } from "vitest";
import { toBuffer } from "../../src/dns/bytes.ts";
import { formatRecord, parseRecord } from "../../src/dns/record-text.ts";
import { records, SEEDED } from "./arbitraries.ts";

test.for([
  ["A 192.0.2.1", "c0000201"],
  ["AAAA 2001:db8::1", "20010db8000000000000000000000001"],
  ["AAAA ::ffff:192.0.2.1", "00000000000000000000ffffc0000201"],
  ["CNAME a\\.b.C.", "03612e62 0143 00"],
  ["MX 10 m.", "000a 016d00"],
  ["SRV 1 2 443 .", "0001 0002 01bb 00"],
  ["SOA n. h. 4294967295 1 2 3 4", "016e00 016800 ffffffff 00000001 00000002 00000003 00000004"],
  ['TXT "a b" "" "\\"\\\\;\\255"', "03612062 00 04225c3bff"],
  ['HINFO "a" "b"', "0161 0162"],
  ['NAPTR 1 2 "u" "" "!" .', "0001 0002 0175 00 0121 00"],
  ['CAA 128 issue "ca"', "80 056973737565 6361"],
  ['URI 1 2 "a:b"', "0001 0002 613a62"],
  [`DS 1 13 2 ${"AB".repeat(28)} CDEF`, `0001 0d 02 ${"ab".repeat(28)}cdef`],
  ["DNSKEY 257 3 13 AQID", "0101 03 0d 010203"],
  ["RRSIG A 13 2 60 19700102000000 19700101000001 7 z. AQ==", "0001 0d 02 0000003c 00015180 00000001 0007 017a00 01"],
  ["NSEC n. A MX RRSIG NSEC CAA", "016e00 0006400100000003 010140"],
  ["NSEC3 1 0 5 - CPNMUOJ1 A", "01 00 0005 00 05666f6f6261 000140"],
  ["NSEC3PARAM 1 0 5 AB", "01 00 0005 01ab"],
  ["LOC 0 0 1.000 N 0 1 0.000 W 1.00m 1m 10000m 0.50m", "00 12 16 51 800003e8 7fff15a0 009896e4"],
  ["HTTPS 0 a.", "0000 016100"],
  ['HTTPS 1 . alpn="h2,h3" no-default-alpn port=8443', "0001 00 00010006026832026833 00020000 0003000220fb"],
  [
    'SVCB 1 . mandatory=alpn,ipv4hint alpn="a\\\\,b" ipv4hint=0.0.0.1',
    "0001 00 0000000400010004 0001000403612c62 0004000400000001",
  ],
  ['SVCB 1 . ech=AQ== ipv6hint=::1 key99="x y"', `0001 00 0005000101 00060010${"00".repeat(15)}01 00630003782079`],
  ["TYPE65280 \\# 2 ABCD", "abcd"],
  ["NULL \\# 0", ""],
  ["HTTPS \\# 4 00010000", "00010000"],
])("reads and writes %s", ([text, hex]) => {
  const record = parseRecord(`a.example. 30 IN ${text}`);
  expect(toBuffer(record.data).toString("hex")).toBe(hex.replaceAll(" ", ""));
  expect(formatRecord(record)).toBe(`a.example. 30 IN ${text}`);
});

test.for([
  ["a A 192.0.2.1", "a. 3600 IN A 192.0.2.1"],
  ["  a\tch 1H30m txt hi ; note\r\n", 'a. 5400 CH TXT "hi"'],
  ["@ SOA n h ( 1 ; serial\n 2h 30m 2w 1d )", ". 3600 IN SOA n. h. 1 7200 1800 1209600 86400"],
  ["a CLASS1 TYPE1 \\# 4 c000 0201", "a. 3600 IN A 192.0.2.1"],
  ['a TXT "\\#" é', 'a. 3600 IN TXT "#" "\\195\\169"'],
  [`a TXT ${"x".repeat(256)}`, `a. 3600 IN TXT "${"x".repeat(255)}" "x"`],
  ["a DS 1 RSASHA256 2 ab cd", "a. 3600 IN DS 1 8 2 ABCD"],
  ["a CERT PGP 0 0 AQ==", "a. 3600 IN CERT 3 0 0 AQ=="],
  ["a LOC 52 N 4 53 E -2m", "a. 3600 IN LOC 52 0 0.000 N 4 53 0.000 E -2.00m 1m 10000m 10m"],
  ['a HTTPS 1 . port="1" alpn=h2', 'a. 3600 IN HTTPS 1 . alpn="h2" port=1'],
])("reads %j", ([text, canonical]) => {
  expect(formatRecord(parseRecord(text))).toBe(canonical);
});

test.for([
  ["", "there is no record"],
  ["a A 192.0.2.1\nb A 192.0.2.2", '"b" starts a second record'],
  ["a 60 IN", 'a record type is missing after "IN"'],
  ["a 192.0.2.1", '"192.0.2.1" is not a record type'],
  ["a CNAM b", 'did you mean "CNAME"?'],
  ["a A ::1", "is not an IPv4 address"],
  ["a A 192.0.2.1 # note", '"#" is one word too many'],
  ["a 2147483648 A 192.0.2.1", "above the highest TTL"],
  ["a 1y A 192.0.2.1", "is not a time"],
  ["a MX 65536 m", "from 0 to 65535"],
  ["a..b A 192.0.2.1", "a label is empty"],
  ['a TXT "open', "never closed"],
  ["a TXT ( x", "never closed"],
  ["a TXT x )", "closes nothing"],
  ["a TXT \\256", "backslash"],
  [`a TXT ${"x".repeat(65_536)}`, "more than 65535 bytes"],
  ["a A \\# 3 010203", "no A record"],
  ["a A \\# 4 01", "is not the data's length"],
  [`a MINFO \\# 17 0d${"61".repeat(11)}016200c00c`, "no MINFO record"],
  ["a OPT \\# 0", "belongs to a message"],
  ["a TYPE999 text", "LENGTH HEX"],
  ["a RRSIG A 13 2 60 20240230000000 1 7 z. AQ==", "is not a date"],
  ["a HTTPS 1 . port=1 port=2", "repeats a key"],
  ["a LOC 90 1 N 0 E 0", "above 90 degrees"],
])("refuses case %#", ([text, problem]) => {
  expect(() => parseRecord(text)).toThrow(problem);
});

test("any record is one printable line that parses back", () => {
  const property = fc.property(records, (record) => {
    expect(formatRecord(record)).toMatch(/^[ -~]+$/);
    expect(parseRecord(formatRecord(record))).toEqual(record);
  });
  fc.assert(property, { ...SEEDED, numRuns: 2000 });
});

test("an A record outside class IN may hold anything", () => {
  expect(formatRecord(parseRecord("a CH A \\# 3 000001"))).toBe("a. 3600 CH A \\# 3 000001");
});
