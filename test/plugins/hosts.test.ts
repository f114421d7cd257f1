import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { publishConfigMap } from "../support/config-map.ts";
import { serve } from "../support/serve.ts";
import { comesToAnswer, comesToLog, dataOf, LAST, PASSED_ON } from "./zone-fixtures.ts";

const HOSTS = `# The office
192.0.2.1 one.lan Alias.LAN # two names
fe80::1%eth0 one.lan
::ffff:192.0.2.2 mapped.lan
192.0.2.3 *.w.lan
2001:db8::3 *.w.lan
192.0.2.4 own.w.lan
192.0.2.5 out.example
`;
const start = (args, options, text = HOSTS) =>
  serve(`hosts ${args} {\n${options}\n}\nlast`, { files: { hosts: text }, plugins: [LAST] });

test.for([
  ["", "alias.lan", ["192.0.2.1"]],
  ["", "one.lan AAAA", ["fe80::1"]],
  ["", "mapped.lan", ["192.0.2.2"]],
  ["", "1.2.0.192.in-addr.arpa PTR", ["one.lan.", "alias.lan."]],
  ["", "9.2.0.192.in-addr.arpa PTR", PASSED_ON],
  ["", "absent.lan", "SERVFAIL"],
  ["", "out.example", PASSED_ON],
  ["", "5.2.0.192.in-addr.arpa PTR", PASSED_ON],
  ["", "x.w.lan", ["192.0.2.3"]],
  ["", "x.y.w.lan", "SERVFAIL"],
  ["", "w.lan", "SERVFAIL"],
  ["", "own.w.lan", ["192.0.2.4"]],
  ["", "own.w.lan AAAA", ["2001:db8::3"]],
  ["", "3.2.0.192.in-addr.arpa PTR", PASSED_ON],
  ["192.0.2.9 one.lan\n192.0.2.1 one.lan", "one.lan", ["192.0.2.1", "192.0.2.9", "192.0.2.1"]],
  ["192.0.2.9 x.w.lan", "x.w.lan", ["192.0.2.3", "192.0.2.9"]],
  ["no_reverse", "1.2.0.192.in-addr.arpa PTR", PASSED_ON],
  ["fallthrough", "absent.lan", PASSED_ON],
  ["fallthrough", "one.lan MX", []],
  ["fallthrough a.lan", "x.a.lan", PASSED_ON],
  ["fallthrough a.lan", "x.b.lan", "SERVFAIL"],
  ["fallthrough\nfallthrough_unsupported", "one.lan MX", PASSED_ON],
  ["fallthrough\nfallthrough_unsupported", "alias.lan AAAA", []],
])("with %j, %s", async ([options, question, expected]) => {
  expect(await dataOf(await start("hosts lan", options), question)).toEqual(expected);
});

test.for([
  ["CRLF and a BOM", "\uFEFF192.0.2.1 a.lan\r\n# c\r\n"],
  ["CR", "# c\r192.0.2.1 a.lan\r"],
  ["tabs, indentation and a final dot", "\n\t192.0.2.1\t\tA.LAN.#c"],
])("reads a file with %s", async ([, text]) => {
  const server = await start("hosts", "ttl 7", text);
  expect(await server.ask("A.lan")).toMatchObject({
    flags: "qr aa rd",
    answer: ["a.lan. 7 IN A 192.0.2.1"],
    authority: [],
  });
  expect(server.log.join()).not.toContain("WARNING");
});

test.for([
  ["ttl 0", "from 1 to 65535"],
  ["reload 5", "add a unit"],
  ["fallthrough\n192.0.2.1 a", 'move "fallthrough" below'],
  ["fallthrough\ntll 5", 'no option "tll"'],
  ["fallthrough_unsupported", "needs fallthrough"],
  ["}\nhosts {", "only be used once"],
])("refuses %j", async ([options, message]) => {
  await expect(start("hosts", options)).rejects.toThrow(message);
});

test("warns of a misspelt option, which CoreDNS takes for a bad entry", async () => {
  await comesToLog(await start("hosts", "fallthough"), /Corefile:3: .*did you mean "fallthrough"/);
});

test("waits for a missing file, and follows a ConfigMap", async () => {
  const server = await start("volume/hosts", "reload 20ms");
  await comesToLog(server, /File does not exist: .*volume\/hosts/);
  for (const address of ["192.0.2.1", "192.0.2.2"]) {
    publishConfigMap(join(server.directory, "volume"), { hosts: `${address} a.lan` });
    await comesToAnswer(server, "a.lan", [address]);
  }
});

test("a bad line is named, and takes no name away", async () => {
  const server = await start("hosts", "reload 20ms", "192.0.2.1 a\n192.0.2.2 b");
  server.write("hosts", "192.0.2.3 c\n192.0.2.300 a");
  await comesToLog(server, /hosts:2: "192.0.2.300" is not an IP address/);
  expect(await Promise.all(["a", "b", "c"].map((name) => dataOf(server, name)))).toEqual([
    ["192.0.2.1"],
    "SERVFAIL",
    ["192.0.2.3"],
  ]);
});

test.for([
  ["is gone", (server) => rmSync(join(server.directory, "hosts")), "does not exist"],
  ["is not text", (server) => server.write("hosts", "\0"), "is not text"],
  ["has only bad lines", (server) => server.write("hosts", "<html>"), "hosts:1: "],
])("keeps its entries, also across a reload, if the file %s", async ([, spoil, message]) => {
  const server = await start("hosts", "reload 20ms");
  spoil(server);
  await comesToLog(server, message);
  expect(await dataOf(server, "one.lan")).toEqual(["192.0.2.1"]);
  await server.reload();
  expect(await dataOf(server, "one.lan")).toEqual(["192.0.2.1"]);
});

test("counts its entries, and gives the file's time", async () => {
  const server = await start("hosts", "192.0.2.9 c", "192.0.2.1 a b *.w");
  const hostsfile = join(server.directory, "hosts");
  expect(server.metric("coredns_hosts_entries", { hostsfile })).toBe(7);
  expect(server.metric("coredns_hosts_reload_timestamp_seconds")).toBeCloseTo(statSync(hostsfile).mtimeMs / 1000);
});
