import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

const PAGE = readFileSync(new URL("../../docs/troubleshooting.md", import.meta.url), "utf8");
const LINES = [...new Set(PAGE.match(/(?<=^|\| |`)portolan [^`\n]+/gm))];

test.for(LINES)("`%s` is a command, with flags and values that it takes", async (line) => {
  const [, name, ...args] = line.split(" ");
  const command = (await import(`../../src/cli/${name}.ts`)).command();
  let hasParsed = false;
  for (const each of [command, ...command.commands]) each.exitOverride().action(() => (hasParsed = true));
  await command.parseAsync(args, { from: "user" });
  expect(hasParsed).toBe(true);
});

test("each symptom and alert leads to a command, or to an entry that has one", () => {
  const entries = PAGE.split(/^### /m).slice(1);
  expect(entries.filter((entry) => !/```sh|\]\(#portolan/.test(entry))).toEqual([]);
  expect(LINES.length).toBeGreaterThan(10);
});
