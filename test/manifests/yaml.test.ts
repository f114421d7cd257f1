// The values are kubectl's. These need no kubectl, so they always guard an upgrade of the library.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseManifests } from "../../src/manifests/read.ts";

const parse = (text) => parseManifests(text, "in.yaml");

test("the library is pinned, as we override private parts of its lexer", () => {
  expect(JSON.parse(readFileSync("package.json", "utf8")).devDependencies.yaml).toMatch(/^[\d.]+$/);
});

test.for([
  ["a list that goes on under its key", "a: [1,\n2\n]", { a: [1, 2] }],
  ["quoted text that goes on under its key", "a: 'x\ny'", { a: "x y" }],
  ["an alias as a key", "a: &k b\n*k: 1", { a: "b", b: 1 }],
  ["a dash in brackets", "a: [-f, -]", { a: ["-f", "-"] }],
  ["a colon in brackets", "a: [app:]", { a: ["app:"] }],
  ["a comment that touches a quote", 'a: "x"# c', { a: "x" }],
  ["an escaped apostrophe", `a: "it\\'s"`, { a: "it's" }],
  ["a commit id", "a: [12e4567, 12e4]", { a: ["12e4567", 120000] }],
  ["a header below its key", "a:\n  b:\n  |2\n     x\n  c: 1", { a: { b: " x\n", c: 1 } }],
  ["a header below its dash", "a:\n-\n>-\n  x\n  y\n- z", { a: ["x y", "z"] }],
  ["a header with no text", "a:\n  b:\n  |-\n  c: 1", { a: { b: "", c: 1 } }],
  ["a kind that is given twice", "kind: Job\nmetadata: {}\nkind: Pod", { kind: "Pod", metadata: {} }],
])("reads %s", ([, text, object]) => {
  expect(parse(text)[0].object).toEqual(object);
});

test("knows the lines in and after a block scalar whose header is below its key", () => {
  const [manifest] = parse("data:\n  Corefile:\n  |\n    . {\n    }\n  next: 1");
  expect(manifest.locate(["data", "Corefile"])).toEqual({ line: 2, textLine: 4, isFolded: false });
  expect(manifest.locate(["data", "next"]).line).toBe(6);
});

test.for([
  ["a no-break space", "a: 1\nb:\u00a02\nc: 3", /^in.yaml:2: .*no-break space/],
  ["a Markdown fence", "```yaml\na: 1\n```", /^in.yaml:1: .*Markdown fence/],
  ["a comment above JSON", '// note\n{\n"a": 1\n}', /^in.yaml:1: .*begin with "#"/],
  ["a comment that would hide a field", '{"a": 1, // note\n"b": 2}', /^in.yaml:1: .*comment without "#"/],
])("names %s as the cause", ([, text, message]) => {
  expect(() => parse(text)).toThrow(message);
});
