import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parseCorefile } from "../../src/corefile/parse.ts";
import { outline } from "./outline.ts";

function folderWith(files, prefix = "portolan-") {
  const folder = mkdtempSync(join(tmpdir(), prefix));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

const parseIn = (folder, text) => parseCorefile(text, join(folder, "Corefile"));
const inBlock = (target) => `. {\nimport ${target}\nlast\n}`;

test.for([
  ["a file without a last line end", "a", { a: "x 1" }, "x 1; last"],
  ["a file saved on Windows", "a", { a: "\uFEFFx 1\r\ny\r\n" }, "x 1; y; last"],
  ["an empty file", "a", { a: "" }, "last"],
  ["a path from the importing file", "d/a", { "d/a": "import b", "d/b": "inner", b: "outer" }, "inner; last"],
  [
    "matches in order, dot-files too",
    "d/*.o",
    { "d/b.o": "b", "d/a.o": "a", "d/.o": "dot", "d/a_o": "no" },
    "dot; a; b; last",
  ],
  ["one character for ?", "?.o", { "a.o": "a", "ab.o": "no" }, "a; last"],
  ["a pattern among folders", "*/x+", { "a/x+": "a", "b/xx": "no", "c/x+": "c" }, "a; c; last"],
  ["the same file by two ways", "d/*", { "d/a": "import ../c", "d/b": "import ../c", c: "c" }, "c; c; last"],
])("imports %s", ([, target, files, directives]) => {
  expect(outline(parseIn(folderWith(files), inBlock(target)))).toEqual([`.: ${directives}`]);
});

test("imports blocks, snippets and options, each word with its own file and line", () => {
  const folder = folderWith({ top: "(s) {\nx {\nimport options\n}\n}\nb {\n}", options: "\ny" });
  const corefile = parseIn(folder, `import ${folder}/top\n${inBlock("s")}`);
  expect(outline(corefile)).toEqual(["b: ", ".: x [y]; last"]);
  expect(corefile.blocks[1].directives[0].options[0].name).toEqual({
    file: join(folder, "options"),
    line: 2,
    text: "y",
  });
});

test("a snippet hides a file of its name", () => {
  expect(outline(parseIn(folderWith({ s: "file" }), `(s) {\nsnippet\n}\n${inBlock("s")}`))).toEqual([
    ".: snippet; last",
  ]);
});

test("a ConfigMap volume is read once, through its links", () => {
  const folder = folderWith({ "d/..2026/a": "x" });
  symlinkSync("..2026", join(folder, "d/..data"));
  symlinkSync("..data/a", join(folder, "d/a"));
  expect(outline(parseIn(folder, inBlock("d/*")))).toEqual([".: x; last"]);
});

test("the Corefile's own folder may have any name", () => {
  expect(outline(parseIn(folderWith({ "a.o": "x" }, "portolan-**-"), inBlock("*.o")))).toEqual([".: x; last"]);
});

test("a pattern without matches only warns", () => {
  const { warnings } = parseIn(folderWith({}), inBlock("custom/*.override"));
  expect(warnings).toMatchObject([
    { at: { line: 2 }, problem: "No files matching import glob pattern: custom/*.override" },
  ]);
});

test.for([
  ["gone", {}, /Corefile:2: File to import not found: .*gone/],
  ["*", { "d/a": "" }, /Corefile:2: cannot read .*d: illegal operation on a directory/],
  ["*.*", {}, /at most one \*/],
  ["[ab]*", {}, /no \[\.\.\.\]/],
  ["a", { a: "import b", b: "\nimport a" }, /b:2: .* imports itself/],
  ["a", { a: '\n\nx "' }, /a:3: this quotation mark/],
  ["a", { a: Buffer.from("x", "utf16le") }, /save it as UTF-8/],
])("refuses import %s, case %#", ([target, files, message]) => {
  expect(() => parseIn(folderWith(files), inBlock(target))).toThrow(message);
});
