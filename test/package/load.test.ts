import { expect, test } from "vitest";
import { checkCorefile } from "../../src/check/index.ts";
import { SILENCE } from "../../src/index.ts";
import { withUserPlugins } from "../../src/plugins/load.ts";
import { mount } from "../../src/testing.ts";
import { portolan } from "../pod/support.ts";
import { startPortolan } from "../support/process.ts";
import { scratchFolder } from "../support/scratch.ts";

const plugin = (fields) => `{ parse() {}, create() {}, ${fields} }`;
const load = (source, module = "./a.mjs", file = "a.mjs") =>
  withUserPlugins([module], scratchFolder({ [file]: source }).directory);

test.for([
  { source: plugin('name: "a", before: "cache"'), order: "acl a cache" },
  { source: plugin('name: "a", after: "cache"'), order: "cache a header" },
  { source: `[${plugin('name: "a", after: "cache"')}, ${plugin('name: "b", after: "a"')}]`, order: "cache a b header" },
  { source: plugin('name: "trace"'), order: "debug trace ready" },
  { source: plugin('name: "trace", before: "debug"'), order: "bind trace debug ready" },
  { source: plugin('name: "pprof"'), order: "health pprof shed" },
  { source: plugin('name: "pprof", after: "log"'), order: "health shed prometheus errors log pprof dnstap" },
])("gives the order $order", async ({ source, order }) => {
  const entries = await load(`export default ${source}`);
  expect(entries.flatMap(({ name, load }) => (load ? name : [])).join(" ")).toContain(order);
});

test.for([
  { kind: "a bare file name", module: "a.mjs", file: "a.mjs", opening: "export default" },
  { kind: "CommonJS", module: "./a.cjs", file: "a.cjs", opening: "module.exports =" },
  {
    kind: "compiled CommonJS",
    module: "./a.cjs",
    file: "a.cjs",
    opening: "exports.__esModule = true; exports.default =",
  },
  { kind: "a package", module: "@me/a", file: "node_modules/@me/a/index.js", opening: "module.exports =" },
])("loads $kind", async ({ module, file, opening }) => {
  const plugins = await load(`${opening} ${plugin('name: "a", after: "log"')}`, module, file);
  expect(await checkCorefile(". {\na\n}", { plugins })).toEqual([]);
});

test.for([
  ["export const a = 1", "no default export"],
  ["export default () => {}", "not a plugin"],
  ["export default {", 'cannot load "./a.mjs"'],
  ['throw new Error("no licence")', "no licence"],
  [`export default ${plugin('name: "a b", after: "log"')}`, 'needs a "name"'],
  [`export default ${plugin('name: "a"')}`, "names no place"],
  [`export default ${plugin('name: "a", after: "cahce"')}`, 'did you mean "cache"'],
  [`export default ${plugin('name: "a", after: "log", before: "cache"')}`, "keep one"],
  [`export default ${plugin('name: "log", after: "cache"')}`, "already a plugin"],
  [`export default [${plugin('name: "pprof"')}, ${plugin('name: "pprof"')}]`, "already a plugin"],
  ['export default { name: "a", after: "log", parse() {} }', 'no "create" function'],
])("refuses %s", async ([source, message]) => {
  await expect(load(source)).rejects.toThrow(message);
});

test.for([
  ["./absent.js", "there is no file"],
  ["absent", "no such file or installed package"],
  ["./", "it is a folder"],
])("says why %s is not found", async ([module, message]) => {
  await expect(load("", module)).rejects.toThrow(message);
});

const SINCE_BUILT_IN = ["pprof", "dnstap", "secondary", "tsig", "dnssec", "etcd", "proxyproto", "shed", "https"];

test.for(SINCE_BUILT_IN)("a user's plugin keeps the name %s, with a warning", async (name) => {
  const plugins = await load(`export default ${plugin(`name: "${name}"`)}`);
  expect(await checkCorefile(`. {\n${name} not for the built-in one\n}`, { plugins })).toMatchObject([
    { severity: "warning", line: 2, problem: expect.stringContaining(`"${name}" from -load is used in the place`) },
  ]);
});

const BESIDE = {
  "a.js": `import { name } from "./name.js"; export default ${plugin('name, after: "log"')}`,
  "name.js": 'import { RecordType } from "portolan"; export const name = "type" + RecordType.SRV;',
};

test.for([
  { does: "a sibling file imports the library", files: {}, name: "type33" },
  { does: "a package.json above says CommonJS", files: { "package.json": '{"type": "commonjs"}' }, name: "type33" },
  { does: "a package.json above has no type", files: { "package.json": "{}" }, name: "type33" },
  {
    does: "CommonJS requires the library",
    files: { "mount/name.js": 'exports.name = "type" + require("portolan").RecordType.MX;' },
    name: "type15",
  },
  {
    does: "the plugin has its own copy",
    files: { "mount/node_modules/portolan/index.js": 'exports.RecordType = { SRV: "_own" };' },
    name: "type_own",
  },
])("check loads a mounted plugin when $does", async ({ files, name }) => {
  const mounted = Object.entries(BESIDE).map(([file, text]) => [`mount/${file}`, text]);
  const { directory } = scratchFolder({ ...Object.fromEntries(mounted), ...files });
  const result = await portolan(["check", "-load", `${directory}/mount/a.js`], { Corefile: `. {\n${name}\n}` });
  expect(result).toMatchObject({ status: 0, stderr: "" });
});

test("no other package of ours is lent", async () => {
  const { status, stderr } = await portolan("-plugins -load a.js", { "a.js": 'import "valibot"; export default []' });
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^cannot load "a.js": Cannot find package 'valibot'/)]);
});

test("every thread loads the plugin, and lends it the library", async () => {
  const source = `import { threadId } from "node:worker_threads";
    import { Rcode } from "portolan";
    const rcode = threadId ? Rcode.NXDOMAIN : Rcode.NOERROR;
    export default { name: "a", after: "log", parse() {}, create: () => () => (query) => query.reply({ rcode }) };`;
  const { ask } = await startPortolan("multisocket 2\na", {
    files: { "a #1.js": source },
    args: ["-load", "a #1.js"],
  });
  const seen = new Set();
  await expect
    .poll(async () => [...seen.add((await ask("a.")).rcode)].sort(), { interval: 1, timeout: 20_000 })
    .toEqual(["NOERROR", "NXDOMAIN"]);
});

test("mount shows what a plugin passes on, logs and leaves unanswered", async () => {
  const { ask, passedOn, log, close } = await mount(
    {
      name: "udp_only",
      before: "cache",
      parse: () => undefined,
      create(_, context) {
        context.onStop(() => context.log.info("stopped"));
        return (next) => (query) => (query.client.transport === "tcp" ? SILENCE : next(query));
      },
    },
    "udp_only",
    { zone: "example.org" },
  );
  expect((await ask("A.example.org MX")).rcode).toBe("NXDOMAIN");
  expect((await ask("example.net")).rcode).toBe("REFUSED");
  await expect(ask("example.org", { transport: "tcp" })).rejects.toThrow("no reply");
  expect(passedOn).toMatchObject([{ nameText: "a.example.org.", type: 15 }]);
  await close();
  expect(log).toEqual(["[INFO] plugin/udp_only: stopped"]);
});
