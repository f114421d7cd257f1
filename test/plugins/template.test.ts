import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";
import { comesToLog, dataOf, LAST, PASSED_ON } from "./zone-fixtures.ts";

const rule = (head, ...options) => `template ${head} {\n${options.join("\n")}\n}\n`;
const start = (corefile) => serve(`${corefile}\nlast`, { plugins: [LAST] });
const A = 'answer "{{ .Name }} A 192.0.2.1"';

test.for([
  ["its zone and type", rule("IN A z", A), "a.z", ["192.0.2.1"]],
  ["another zone", rule("IN A z", A), "a.y", PASSED_ON],
  ["another type", rule("IN A z", A), "a.z TXT", PASSED_ON],
  ["another class", rule("CH A z", A), "a.z", PASSED_ON],
  ["ANY as its own type", rule("IN TXT", 'answer "a {{ .Class }} {{ .Type }} x"'), "a ANY", ['"x"']],
  ["no match", rule("IN A", "match ^b", A), "a.z", "SERVFAIL"],
  ["no match outside fallthrough", rule("IN A", "match ^b", "fallthrough y"), "a.z", "SERVFAIL"],
  ["no match with the next rule", rule("IN A", "match ^b", "fallthrough") + rule("ANY ANY", A), "a.z", ["192.0.2.1"]],
  [
    "the first pattern to match",
    rule("IN TXT", "match ^b (z) (a)", 'answer "a TXT {{ index .Match 1 }}"'),
    "a.z TXT",
    ['"z"'],
  ],
  ["an empty rendering with no record", rule("IN A", 'answer "{{ if false }}x{{ end }}"', "upstream"), "a", []],
  ["SERVFAIL whatever its records", rule("IN A", A, "rcode SERVFAIL"), "a", "SERVFAIL"],
  ["an alias of itself without end", rule("IN A", 'answer "a CNAME a"'), "a", Array(9).fill("a.")],
])("answers %s", async ([, corefile, question, expected]) => {
  expect(await dataOf(await start(corefile), question)).toEqual(expected);
});

test("aliases that each lead to several more cause at most 64 lookups", async () => {
  const server = await start(rule("IN A", 'answer "a CNAME a" "a CNAME a"'));
  const { length } = await dataOf(server, "a", { tcp: true });
  expect(length).toBeGreaterThan(2 * 9);
  expect(length).toBeLessThanOrEqual(2 * 65);
});

test("gives a template the query's data", async () => {
  const fields = ".Name .Zone .Regex .Remote .Group.n .Question.Name .Question.Qtype .Question.Qclass .Message.Id";
  const text = `${fields.replace(/\S+/g, "{{ $& }}").replace("{{ .Regex }}", "{{ len .Regex }}")} {{ .Meta \`view/name\` }}`;
  const server = await start(
    `metadata\nview v {\nexpr true\n}\n${rule("IN TXT z", "match (?P<n>[a-z]+)", `answer "a TXT \\"${text}\\""`)}`,
  );
  expect(await dataOf(server, "Ab.Z TXT", { id: 7 })).toEqual(['"ab.z. z. 13 127.0.0.1 ab Ab.Z. 16 1 7 v"']);
});

test.for([
  [{}, "false false 0 plain"],
  [{ udpSize: 1400, dnssecOk: true, options: [{ code: 65_001, data: "a" }] }, "false false 0 1400 true 65001:0x61"],
])("gives a template the header and the OPT record of %j", async ([options, expected]) => {
  const edns = "{{ .UDPSize }} {{ .Do }} {{ range .Option }}{{ .String }}{{ end }}";
  const text = `{{ with .Message }}{{ .Response }} {{ .Truncated }} {{ .Rcode }} {{ with .IsEdns0 }}${edns}{{ else }}plain{{ end }}{{ end }}`;
  const server = await start(rule("IN TXT", `answer "a TXT \\"${text}\\""`));
  expect(await dataOf(server, "a TXT", options)).toEqual([`"${expected}"`]);
});

test("fills every section, and sends an extended error only to a client with EDNS", async () => {
  const options = [
    "rcode REFUSED",
    'authority "z NS ns" "z NS ns2"',
    'additional "ns 5 A 192.0.2.1"',
    'ederror 15 "no"',
  ];
  const server = await start(rule("ANY ANY", ...options));
  expect(await server.ask("a", { udpSize: 1232 })).toMatchObject({
    rcode: "REFUSED",
    flags: "qr aa rd",
    authority: ["z. 3600 IN NS ns.", "z. 3600 IN NS ns2."],
    additional: ["ns. 5 IN A 192.0.2.1"],
    edns: { dnssecOk: false, options: [{ code: 15, data: "\0\x0fno" }] },
  });
  expect((await server.ask("a")).edns).toBeUndefined();
});

test.for([
  "a\\010b\\.\\032A\\0321\\.2\\.3\\.4",
  "\\$INCLUDE\\032x",
  'a\\"\\032\\"b',
  "a\\;",
  "\\(",
  "\\@",
  "a\\\\",
  "\\000\\255",
])("the name %s stays one name and one text", async (label) => {
  const server = await start(rule("IN TXT", 'answer "{{ .Question.Name }} TXT {{ .Name }} \\"{{ .Name }}\\" end"'));
  const { message } = await server.ask(`${label}.z TXT`);
  const { name } = message.question;
  const text = `${String.fromCharCode(name.length - 1)}${name.slice(1, -3).toLowerCase()}.z.`;
  expect(message.answer).toMatchObject([{ name, data: `${text}${text}\x03end` }]);
});

test("counts matches and both kinds of failure, and logs why", async () => {
  const server = await start(
    `errors\n${rule("ANY ANY ok", A)}${rule("IN A field", 'answer "{{ .Nope }}"')}${rule("IN A two", 'additional "a NS b\nc NS d"')}`,
  );
  const results = [];
  for (const question of ["ok", "ok", "ok TYPE999", "ok TYPE998", "field", "two"])
    results.push(await dataOf(server, question));
  expect(results.slice(-2)).toEqual(["SERVFAIL", "SERVFAIL"]);
  expect([
    server.metric("coredns_template_matches_total", { zone: "ok.", class: "IN", type: "A" }),
    server.metric("coredns_template_matches_total", { type: "other" }),
    server.metric("coredns_template_template_failures_total", { section: "answer", template: "{{ .Nope }}" }),
    server.metric("coredns_template_rr_failures_total", { zone: "two.", section: "additional" }),
  ]).toEqual([2, 2, 1, 1]);
  await comesToLog(server, "there is no field .Nope");
});

test.for([
  [rule("IN"), "at least 2 arguments"],
  [rule("IN AAA"), "not a record type"],
  [rule("IN A", "match ("), "not a valid regular expression"],
  [rule("IN A", 'answer "{{ nope }}"'), /Corefile:3: .*no function "nope"/],
  [rule("IN A", "rcode NXDOMAN"), 'did you mean "NXDOMAIN"'],
  [rule("IN A", "ederror 65536"), "not in range"],
])("refuses %j", async ([corefile, message]) => {
  await expect(start(corefile)).rejects.toThrow(message);
});
