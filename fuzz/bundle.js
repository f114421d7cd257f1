import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parse } from "acorn";
import { full } from "acorn-walk";
import { build, transform } from "esbuild";

/** The children of each kind of node that may or may not run. */
const BRANCHES = {
  IfStatement: ["consequent", "alternate"],
  ConditionalExpression: ["consequent", "alternate"],
  LogicalExpression: ["right"],
  ForStatement: ["body"],
  ForOfStatement: ["body"],
  WhileStatement: ["body"],
  CatchClause: ["body"],
  FunctionDeclaration: ["body"],
  FunctionExpression: ["body"],
  ArrowFunctionExpression: ["body"],
};

/**
 * Builds one target with a counter, `__hits[n]`, in each branch of src/. Also gathers the short strings of that code,
 * since random bytes would never spell a keyword.
 */
export async function bundle(target, folder) {
  const found = { file: join(folder, `${target}.mjs`), branches: 0, words: new Set() };
  async function onLoad({ path }) {
    // What runs in src/memory/ depends on timers, and not on the input.
    if (!path.startsWith(resolve("src")) || path.startsWith(resolve("src/memory"))) return undefined;
    const { code } = await transform(readFileSync(path), {
      loader: "ts",
      tsconfigRaw: readFileSync("tsconfig.json", "utf8"),
    });
    return { contents: instrument(code, found), loader: "js" };
  }
  await build({
    stdin: {
      contents: `import "./seeded.js"; import { fuzz } from "./loop.js";
                 import * as target from "./targets/${target}.js"; await fuzz(target);`,
      resolveDir: "fuzz",
    },
    outfile: found.file,
    bundle: true,
    format: "esm",
    platform: "node",
    banner: {
      js: `const require = (await import("node:module")).createRequire(import.meta.url);
           globalThis.__hits = new Uint32Array((await import("node:worker_threads")).workerData.branches);`,
    },
    plugins: [{ name: "count-branches", setup: (builder) => builder.onLoad({ filter: /\.ts$/ }, onLoad) }],
  });
  // Files are loaded in no fixed order, and a seed must pick the same words each time.
  return { ...found, words: [...found.words].sort() };
}

function instrument(code, found) {
  const before = new Map();
  const after = new Map();
  // Inner nodes are visited first, so what a node adds goes outside what is there.
  full(parse(code, { ecmaVersion: "latest", sourceType: "module" }), (node) => {
    const word = node.type === "Property" ? node.key.name : node.value;
    if (typeof word === "string" && /^\S{1,24}$/.test(word)) found.words.add(word);
    const children =
      node.type === "SwitchCase" ? node.consequent.slice(0, 1) : BRANCHES[node.type]?.map((key) => node[key]);
    for (const { type, start, end } of children?.filter(Boolean) ?? []) {
      const hit = `__hits[${found.branches++}]++`;
      const isStatement = /Statement|Declaration/.test(type);
      const [open, close] =
        node.type === "SwitchCase" ? [`${hit};`, ""] : isStatement ? [`{${hit};`, "}"] : [`(${hit},`, ")"];
      before.set(start, open + (before.get(start) ?? ""));
      after.set(end, (after.get(end) ?? "") + close);
    }
  });
  return code.replace(/(?:)/g, (_, at) => (after.get(at) ?? "") + (before.get(at) ?? ""));
}
