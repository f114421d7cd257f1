import { expect, test } from "vitest";
import { readArguments, readDuration, readHostPort, readInteger, readOptions } from "../../src/corefile/arguments.ts";
import { complaintsOf, readEach } from "../../src/corefile/config-error.ts";
import { readKey } from "../../src/corefile/keys.ts";
import { readRegex } from "../../src/corefile/regex.ts";
import { formatName } from "../../src/dns/name.ts";

const token = (text) => ({ file: "Corefile", line: 7, text });
const line = (name, ...args) => ({ name: token(name), args: args.map(token) });

test.for([
  [".", ["dns . 1053"]],
  ["Example.ORG:54", ["dns example.org. 54"]],
  ["dns://a.:53", ["dns a. 53"]],
  ["tls://a", ["tls a. 853"]],
  ["https://.", ["https . 443"]],
  ["10.96.0.0/16", ["dns 96.10.in-addr.arpa. 1053"]],
  ["10.97.1.2/15:54", ["dns 96.10.in-addr.arpa. 54", "dns 97.10.in-addr.arpa. 54"]],
  ["0.0.0.0/0", ["dns in-addr.arpa. 1053"]],
  ["192.0.2.1/32", ["dns 1.2.0.192.in-addr.arpa. 1053"]],
  ["tls://fd00::/7:54", ["tls c.f.ip6.arpa. 54", "tls d.f.ip6.arpa. 54"]],
  ["2001:db8::/32", ["dns 8.b.d.0.1.0.0.2.ip6.arpa. 1053"]],
  ["192.0.2.1", ["dns 192.0.2.1. 1053"]],
  ["0/25.2.0.192.in-addr.arpa", ["dns 0/25.2.0.192.in-addr.arpa. 1053"]],
])("the key %s", ([text, served]) => {
  expect(readKey(token(text), 1053).map(({ scheme, zone, port }) => `${scheme} ${formatName(zone)} ${port}`)).toEqual(
    served,
  );
});

test.for([
  [":53", "not a valid domain name"],
  ["a..b", "not a valid domain name"],
  ["abc.".repeat(64), "longer than 255"],
  ["a:", "no valid port"],
  ["a:65536", "no valid port"],
  ["a:dns", "no valid port"],
  ["grpc://a", '"grpc" is not supported'],
  ["tlss://a", 'did you mean "tls"?'],
])("refuses key %#", ([text, message]) => {
  expect(() => readKey(token(text), 53)).toThrow(message);
});

test.for([
  ["0", 0],
  ["500ms", 500],
  ["1m30s", 90_000],
  ["1.5h", 5_400_000],
  ["250us", 0.25],
  ["9999h", 2 ** 31 - 1],
])("the duration %s", ([text, ms]) => {
  expect(readDuration(token(text))).toBe(ms);
});

test.for([
  [() => readDuration(token("5")), 'add a unit, as in "5s"'],
  [() => readDuration(token("1d")), "not a duration"],
  [() => readDuration(token("-1s")), "not in range"],
  [() => readInteger(token("1e3")), "not a whole number"],
  [() => readInteger(token("9"), { min: 1, max: 8 }), "from 1 to 8"],
  [() => readHostPort(token("8080")), 'like ":8080"'],
  [() => readRegex(token("(?=a)")), "no look-around"],
  [() => readRegex(token("a".repeat(10_001))), "limited to 10000"],
  [() => readArguments(line("ttl"), { min: 1, max: 1 }), "ttl takes 1 argument, and has 0"],
  [() => readArguments(line("ttl", "1", "2"), { max: 1 }), 'remove "2"'],
  [() => readOptions({ ...line("x"), options: [line("max_fail")] }, { max_fails() {} }), 'did you mean "max_fails"?'],
  [() => readOptions({ ...line("x"), options: [line("toString")] }, {}), 'x has no option "toString"'],
])("says where and what to write, case %#", ([read, message]) => {
  expect(read).toThrow(/^Corefile:7: /);
  expect(read).toThrow(message);
});

test("reports many faults at once, and stops at a thousand", () => {
  const faultsAmong = (count) => {
    try {
      readEach([{ ...line("x"), options: Array(count).fill(line("y")) }], (directive) => readOptions(directive, {}));
    } catch (error) {
      return complaintsOf(error).length;
    }
  };
  expect([3, 200_000].map(faultsAmong)).toEqual([3, 1000]);
});
