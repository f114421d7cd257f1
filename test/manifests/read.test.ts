import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as v from "valibot";
import { expect, onTestFinished, test } from "vitest";
import { parse as parseWhole, stringify } from "yaml";
import { podSpecPath, validate } from "../../src/manifests/manifest.ts";
import { manifestsIn, parseManifests, readManifests } from "../../src/manifests/read.ts";

const parse = (text) => parseManifests(text, "in.yaml");
const yaml = (name) => `kind: Service\nmetadata:\n  name: ${name}\n`;
const object = (name) => ({ kind: "Service", metadata: { name }, apiVersion: "v1" });
const bomb = Array.from({ length: 9 }, (_, n) => `a${n}: &a${n} [${(n ? `*a${n - 1},` : "x,").repeat(9)}]`).join("\n");
const json = (value) => JSON.stringify(value, null, "\t");

test.for([
  { form: "several and empty documents", text: `---\n# none\n---\n${yaml("a")}--- # next\n${yaml("b")}---`, line: 10 },
  { form: "CRLF", text: `${yaml("a")}---\n${yaml("b")}`.replaceAll("\n", "\r\n"), line: 7 },
  { form: "lone CRs", text: `${yaml("a")}---\n${yaml("b")}`.replaceAll("\n", "\r"), line: 7 },
  { form: "a typed list", text: "kind: ServiceList\nitems:\n- metadata: {name: a}\n- metadata: {name: b}", line: 4 },
  { form: "a JSON list", text: json({ items: [object("a"), object("b")], kind: "List" }), line: 13 },
  { form: "JSON objects in a row", text: `${json(object("a"))}\n${json(object("b"))}\n`, line: 11 },
  {
    form: "flow style",
    text: "{kind: Service, metadata: {name: a}}\n---\n{kind: Service, metadata: {name: b}}",
    line: 3,
  },
  {
    form: "a JSON list with other items before its own",
    text: json({ metadata: { items: [{}], note: '"items":[{' }, items: [object("a"), object("b")], kind: "List" }),
    line: 19,
  },
  { form: "JSON and a comment", text: `${json(object("a"))} # }\n---\n${yaml("b")}`, line: 11 },
  {
    form: "a list too large to parse whole",
    text: `items:\n- metadata: {name: a}\n  note: ${"x".repeat(2 ** 20)}\n- metadata:\n    name: b\nkind: ServiceList\n`,
    line: 5,
  },
])("reads $form, and knows the lines", ({ text, line }) => {
  const manifests = parse(text);
  expect(manifests.map(({ kind, name }) => `${kind}/${name}`)).toEqual(["Service/a", "Service/b"]);
  expect(manifests[1].locate(["metadata", "name"]).line).toBe(line);
});

test("reads scalars as kubectl does, and drops null fields", () => {
  const [manifest] = parse("a: [yes, 010, 1.5, ., e2, 1:30, 2024-01-01]\nb:\nc: &c {d: 1}\ne: {<<: *c}");
  expect(manifest.object).toEqual({ a: [true, 8, 1.5, ".", "e2", "1:30", "2024-01-01"], c: { d: 1 }, e: { d: 1 } });
});

test("knows the line of the field that wins a merge", () => {
  const [manifest] = parse("base: &base\n  a: 1\n  b: 1\nspec:\n  a: 2\n  <<: [*base]\n  b: 2\n");
  expect(manifest.object.spec).toEqual({ a: 1, b: 2 });
  expect(["a", "b"].map((key) => manifest.locate(["spec", key]).line)).toEqual([2, 7]);
});

test("knows where a block scalar's text starts", () => {
  const [manifest] = parse("kind: ConfigMap\ndata:\n  Corefile: |\n    . {\n    }\n");
  expect(manifest.locate(["data", "Corefile"])).toEqual({ line: 3, textLine: 4, isFolded: false });
});

test.for([
  { value: "\n  . {\n  }", isFolded: true },
  { value: '". {\n  }"', isFolded: true },
  { value: ">\n  . {\n  }", isFolded: true },
  { value: ">\n  . { }\n", isFolded: false },
  { value: '". {\\n}"', isFolded: false },
  { value: "\n  . { }", isFolded: false },
])("knows whether YAML joined the lines of $value", ({ value, isFolded }) => {
  expect(parse(`Corefile: ${value}\nnext: 1\n`)[0].locate(["Corefile"]).isFolded).toBe(isFolded);
});

test.for([
  { fault: "a tab", text: "kind: Pod\nspec:\n\ta: 1", message: /^in.yaml:3: not valid YAML.*Tabs/ },
  { fault: "broken JSON", text: '{\n"kind": "Pod"\n"spec": {}}', message: /^in.yaml:\d: not valid YAML or JSON/ },
  { fault: "a missing separator", text: yaml("a") + yaml("b"), message: /^in.yaml:4: .*---/ },
  { fault: "plain text", text: "# note\nhello", message: /^in.yaml:2: not a Kubernetes object/ },
  { fault: "an unknown alias", text: "a: *b", message: /^in.yaml:1: this alias has no anchor/ },
  { fault: "an alias bomb", text: bomb, message: /^in.yaml:\d+: .*limit of 2000000 values/ },
  { fault: "a huge JSON object", text: `\n{"a": "${"x".repeat(2 ** 24)}"}`, message: /^in.yaml:2: .*16 MiB/ },
  {
    fault: "large JSON that is cut short",
    text: `{"items": [{"a": "${"x".repeat(2 ** 22)}"},`,
    message: /:1: .*cut short/,
  },
  { fault: "deep nesting", text: `a: ${"[".repeat(300)}`, message: /limit of 200 levels/ },
])("refuses $fault", ({ text, message }) => {
  expect(() => parse(text)).toThrow(message);
});

test.for([
  { spec: "{names: [a, 2]}", problem: "names[1]: must be a string, not 2; put it in quotes" },
  { spec: "{names: [], policy: none}", problem: 'policy: "none" is not allowed; did you mean "None"?' },
  { spec: "{names: null}", problem: "names: is missing; add it" },
])("validation says $problem", ({ spec, problem }) => {
  const [job] = parse(`kind: Job\nmetadata: {name: j}\nspec:\n  template:\n    spec: ${spec}`);
  const schema = v.object({ names: v.array(v.string()), policy: v.optional(v.picklist(["None", "Default"])) });
  expect(() => validate(job, schema, podSpecPath(job))).toThrow(`in.yaml:5: Job "j": spec.template.spec.${problem}`);
});

test("reads a ConfigMap volume once, in order", () => {
  const folder = mkdtempSync(join(tmpdir(), "manifests-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, "..data"));
  for (const file of ["b.yml", "a.yaml", "c.txt"]) {
    writeFileSync(join(folder, "..data", file), `\ufeffapiVersion: v1\nkind: Pod\nmetadata: {name: ${file}}`);
    symlinkSync(join("..data", file), join(folder, file));
  }
  expect(readManifests([folder]).map(({ name }) => name)).toEqual(["a.yaml", "b.yml"]);
});

const many = (make) => Array.from({ length: 700 }, (_, at) => make(at));
const large = {
  kind: "Large",
  lists: [many(String), ...many((at) => ({ at, inner: at === 300 ? many(Number) : [at] }))],
  fields: Object.fromEntries(many((at) => [`k${at}`, at % 2 ? `two\nlines` : { at }])),
};

test.for([
  ["block style", stringify(large)],
  ["flow style", stringify(large, { collectionStyle: "flow" })],
  ["comments and last commas", `a: [${many((at) => `${at}, # c\n  `).join("")}]\nb:\n${"- x\n# c\n".repeat(700)}`],
  ["anchors", `list:\n${many((at) => `- &a${at} {at: ${at}}\n- {<<: *a${at >> 1}}\n`).join("")}`],
])("a large document with %s is read in steps, and as it would be whole", ([, text]) => {
  const steps = [...manifestsIn(Buffer.from(text), "in.yaml", expect.unreachable)];
  expect(steps.length).toBeGreaterThan(30);
  expect(steps.at(-1).object).toEqual(parseWhole(text, { version: "1.1" }));
});

test("knows the lines deep in a large document, of fields and of faults", () => {
  const lines = many((at) => `  {at: ${at}},`);
  const text = (all) => `list: [\n${all.join("\n")}\n  ]`;
  expect(parse(text(lines))[0].locate(["list", 400, "at"]).line).toBe(402);
  for (const at of [125, 400]) {
    expect(() => parse(text(lines.with(at, "  {at: 1}")))).toThrow(new RegExp(`^in.yaml:${at + 3}: not valid`));
  }
});

test("a slice in kubectl's order of keys is read whatever its length", () => {
  for (let count = 1; count <= 130; count++) {
    const endpoints = Array.from({ length: count }, (_, n) => `- addresses:\n  - 10.0.0.${n}\n  nodeName: n${n}\n`);
    const head = "addressType: IPv4\napiVersion: discovery.k8s.io/v1\nendpoints:\n";
    const text = `${head}${endpoints.join("")}kind: EndpointSlice\nmetadata:\n  name: web\nports: []\n`;
    expect(parseManifests(text, "slice.yaml")[0].object.endpoints).toHaveLength(count);
  }
});

const padded = (name) => `{metadata: {name: ${name}}, note: "${"x".repeat(2 ** 19)}", labels: *shared}`;
const names = [..."abcdefghij"];

test.for([
  ["in block style", `items: # all\n\n${names.map((name) => `  - ${padded(name)}\n`).join("")}`],
  ["in flow style", `items: [\n\n${names.map(padded).join(",\n")}]\n`],
])("a list %s that is too large for one document is read, with its anchors and lines", ([, items]) => {
  const manifests = parse(`shared: &shared {a: b}\n${items}kind: ServiceList\n`);
  expect(manifests.map(({ name, object }) => name + object.labels.a)).toEqual(names.map((name) => `${name}b`));
  expect(manifests[9].locate(["note"]).line).toBe(13);
  expect(() => parse(`shared: 1\n${items}kind: a: b\n`)).toThrow(/^in.yaml:14: not valid/);
});

test("a bracket left open in a large list is not taken for a missing kind", () => {
  const text = `apiVersion: v1\nitems:\n${"- a: b\n".repeat(5000)}- a: [b\n- a: c\nkind: List\n`;
  expect(() => parse(text)).toThrow(/^in.yaml:500[34]: not valid YAML/);
});
