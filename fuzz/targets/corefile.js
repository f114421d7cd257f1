import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { complaintsOf } from "../../src/corefile/config-error.ts";
import { parseCorefile } from "../../src/corefile/parse.ts";
import { BUILT_IN_PLUGINS } from "../../src/plugins/index.ts";
import { planCorefile } from "../../src/server/plan.ts";
import { InputError } from "../../src/text/input-error.ts";

/** The examples in the manual. */
export const seeds = () => [
  '(s) {\nerrors "{$A}"\n}\na, 10.0.0.0/15 {\nimport s\n}\nimport d/*.b',
  ...readdirSync("docs/plugins").flatMap(
    (page) => readFileSync(`docs/plugins/${page}`, "utf8").match(/(?<=```corefile\n)[^`]*/g) ?? [],
  ),
];

const env = { A: "{$B}", B: "b" };
const host = {
  env,
  directory: "/",
  resolvConf: "/none",
  hostname: "h",
  addresses: () => [],
  addressesOf: () => undefined,
};

/** The planner reports any throw as a fault in the Corefile, so a plugin's own bugs are caught on their way to it. */
let bug;
const plugins = BUILT_IN_PLUGINS.map((entry) => ({
  ...entry,
  load: entry.load && (async () => watched(await entry.load())),
}));

function watched(plugin) {
  async function parse(...args) {
    try {
      return await plugin.parse(...args);
    } catch (error) {
      if (!(error instanceof InputError)) bug = error;
      throw error;
    }
  }
  return { ...plugin, parse };
}

/** After each form feed comes a further file to import. Nothing is read from the disk, and nothing is started. */
export async function run(input) {
  const [text, ...others] = input.toString().split("\f");
  const files = { read: (file) => others[file.length % 3] ?? "z {\n}", list: () => ["a.b", "bb.b"] };
  let complaints;
  try {
    ({ errors: complaints } = await planCorefile(parseCorefile(text, "Corefile", { env, files }), {
      plugins,
      host,
      dnsPort: 53,
    }));
  } catch (error) {
    complaints = complaintsOf(error);
  }
  if (bug) throw bug;
  for (const { at, problem, suggestion } of complaints) assert.ok(at.file && at.line >= 1 && problem && suggestion);
}
