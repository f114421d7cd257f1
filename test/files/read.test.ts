import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, test } from "vitest";
import { readText, readUtf8 } from "../../src/files/read.ts";
import { runAtOnce } from "../../src/scheduling/turns.ts";
import { MIB } from "../../src/text/numbers.ts";
import { scratchFolder } from "../support/scratch.ts";
import { serve } from "../support/serve.ts";

const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le");
const TEXT = "a😀日本";

test.for([
  ["UTF-8", Buffer.from(TEXT)],
  ["UTF-8 with a mark", Buffer.from(`\ufeff${TEXT}`)],
  ["UTF-16LE", utf16(TEXT)],
  ["UTF-16BE", utf16(TEXT).swap16()],
])("reads %s, at once and in steps", ([, bytes]) => {
  const file = scratchFolder().write("text", bytes);
  expect(readText(file, MIB)).toBe(TEXT);
  expect(runAtOnce(readUtf8(file, MIB))).toEqual(Buffer.from(TEXT));
});

test("does not guess at UTF-16 without a mark", () => {
  const file = scratchFolder().write("text", Buffer.from("a", "utf16le"));
  expect(() => readText(file, MIB)).toThrow(/text is not text .*save it as UTF-8/);
  expect(() => runAtOnce(readUtf8(file, MIB))).toThrow(/save it as UTF-8/);
});

test("a Corefile's import and a hosts file may be UTF-16", async () => {
  const files = { part: utf16("hosts names\r\n"), names: utf16("192.0.2.1 a.test\r\n") };
  const server = await serve(". {\nimport part\n}", { files });
  expect((await server.ask("a.test. A")).answer[0]).toContain("192.0.2.1");
});

test.for(["file zones/db.z z", "auto z {\ndirectory zones\n}"])(
  "%j serves included data byte for byte",
  async (plugin) => {
    const zone = "@ 60 SOA ns admin 1 60 60 60 60\n$INCLUDE part\n";
    const part = Buffer.from('a 60 TXT "caf\xe9\0\xff\xfe" a\xc2\xa0b\n', "latin1");
    const server = await serve(plugin, { files: { "zones/db.z": zone, "zones/part": part } });
    const { answer } = await server.ask("a.z. TXT");
    expect(answer[0]).toContain(String.raw`"caf\233\000\255\254" "a\194\160b"`);
  },
);

test("waits for standard input that does not block", async () => {
  // Node makes a pipe non-blocking when `process.stdin` is first used.
  const args = ["--import", "data:text/javascript,process.stdin", "bin/portolan.js", "check", "-conf", "stdin"];
  const child = spawn(process.execPath, args, { stdio: ["pipe", "ignore", "inherit"] });
  child.stdin.on("error", () => {}).write(". {\n");
  setTimeout(() => child.stdin.end("whoami\n}\n"), 1500);
  expect(await once(child, "exit")).toEqual([0, null]);
});
