import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { checkCorefile } from "../../src/check/index.ts";
import { BUILT_IN_PLUGINS } from "../../src/plugins/index.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const read = (page) => readFileSync(join(ROOT, page), "utf8");

const PAGES = [
  ...readdirSync(ROOT),
  ...["docs", "examples"].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(folder, name)),
  ),
].filter((name) => name.endsWith(".md"));

const EXAMPLES = PAGES.flatMap((page) =>
  Array.from(read(page).matchAll(/^ *```corefile\n(.*?)^ *```/gms), ({ 1: text, index, input }) => ({
    place: `${page}:${input.slice(0, index).split("\n").length}`,
    text,
  })),
);

test.for(EXAMPLES)("the Corefile at $place raises nothing", async ({ text }) => {
  expect(await checkCorefile(text)).toEqual([]);
});

test.for(BUILT_IN_PLUGINS.filter(({ load }) => load))(
  "$name has a page, with an example and a link to it",
  ({ name }) => {
    expect(EXAMPLES.filter(({ place }) => place.startsWith(`docs/plugins/${name}.md:`))).not.toEqual([]);
    expect(read("docs/corefile.md")).toContain(`(plugins/${name}.md)`);
  },
);

test.for(PAGES)("the links of %s lead to files", (page) => {
  const prose = read(page).replace(/```.*?```|`[^`\n]*`/gs, "");
  const targets = Array.from(prose.matchAll(/\]\((?!\w+:)([^)#\s]+)/g), ([, target]) => target);
  expect(targets.filter((target) => !existsSync(join(ROOT, dirname(page), target)))).toEqual([]);
});
