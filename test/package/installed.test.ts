import { cpSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ask } from "../support/client.ts";
import { describeWith } from "../support/programs.ts";
import { freePort, scratchFolder } from "../support/scratch.ts";
import { startUpstream } from "../support/upstream.ts";
import { copyProject, ROOT, run, SLOW_MS, startServing, temporaryFolder } from "./checkout.ts";

const describeWithCompiler = describeWith(["cc"], "install gcc");
const NO_COMPILER = { CC: "no-such-compiler" };
const PORTOLAN = "node_modules/.bin/portolan";
const WHOAMI = ". {\nbind 127.0.0.1\nwhoami\n}\n";

const workshop = temporaryFolder();
const tarballs = {};

beforeAll(async () => {
  const project = copyProject(join(workshop, "project"));
  symlinkSync(join(ROOT, "node_modules"), join(project, "node_modules"));
  tarballs.whole = join(workshop, (await run(workshop, ["npm", "pack", "--silent", project])).trim());
  // As on a platform other than the one that it was packed on.
  await run(workshop, ["tar", "xzf", tarballs.whole, "--exclude=*.node"]);
  await run(workshop, ["tar", "czf", "sources.tgz", "package"]);
  tarballs.sources = join(workshop, "sources.tgz");
}, SLOW_MS);

afterAll(() => rmSync(workshop, { recursive: true, force: true }));

async function install(tarball, { files = {}, flags = [], env = {} } = {}) {
  const folder = scratchFolder({ "package.json": '{"type": "module"}', Corefile: WHOAMI, ...files });
  await run(folder.directory, ["npm", "install", "--offline", ...flags, tarball], env);
  return folder;
}

async function serveIn(directory, ...command) {
  const port = await freePort();
  const { log } = await startServing(directory, [...command, "-dns.port", `${port}`]);
  return { log, ask: (question) => ask(port, question) };
}

async function expectToServe({ directory }, { withAddon, command = PORTOLAN }) {
  const { ask, log } = await serveIn(directory, command);
  expect((await ask("example.org")).additional).toContain("example.org. 0 IN A 127.0.0.1");
  expect(log.filter((line) => line.includes("addon is not loaded"))).toHaveLength(withAddon ? 0 : 1);
}

describe("an installed tarball", { timeout: SLOW_MS }, () => {
  describeWithCompiler("serves with the addon", () => {
    test("that it carries, where npm runs no install script", async () => {
      await expectToServe(await install(tarballs.whole, { flags: ["--ignore-scripts"] }), { withAddon: true });
    });

    test("that its install script builds", async () => {
      await expectToServe(await install(tarballs.sources), { withAddon: true });
    });
  });

  test("serves without the addon where there is no compiler", async () => {
    await expectToServe(await install(tarballs.sources, { env: NO_COMPILER }), { withAddon: false });
  });

  test("has the notices, the lists for audits and the source maps", () => {
    const filesIn = (folder) => readdirSync(join(workshop, folder, "dist"), { recursive: true }).sort();
    expect(filesIn("package")).toEqual(filesIn("project"));
    const names = ["NOTICES.txt", "portolan.cdx.json", "package-lock.json", "node_modules/yaml/package.json"];
    expect(filesIn("package")).toEqual(
      expect.arrayContaining(["portolan.js.map", ...names.map((name) => `third-party/${name}`)]),
    );
  });

  test("has types that need no others, and exports only what its manual lists", async () => {
    const { directory } = await install(tarballs.whole, {
      files: {
        "stop-rebind.js": readFileSync(join(ROOT, "examples/plugin/stop-rebind.js")),
        "use.ts": `import type { Context } from "portolan";
          import { mount } from "portolan/testing";
          import plugin from "./stop-rebind.js";
          const { ask } = await mount(plugin, "stop_rebind");
          export const records: readonly string[] = (await ask("a.")).answer;
          // @ts-expect-error: a question is text
          ask(1);
          // @ts-expect-error: the server's controls are not promised
          export type Hidden = Context["server"];`,
      },
    });
    const flags = "--noEmit --strict --checkJs --module nodenext --target es2022 use.ts".split(" ");
    await run(directory, [join(ROOT, "node_modules/.bin/tsc"), ...flags]);

    const list = 'for (const name of ["portolan", "portolan/testing"]) console.log(...Object.keys(await import(name)))';
    const exported = (await run(directory, [process.execPath, "--input-type=module", "-e", list])).trim().split(/\s+/);
    const manual = readFileSync(join(ROOT, "docs/writing-plugins.md"), "utf8");
    expect(exported).toContain("mount");
    expect(exported.filter((name) => !new RegExp(`\`${name}[(\`]`).test(manual))).toEqual([]);
  });

  test("passes the example plugin's own tests", async () => {
    const { directory } = await install(tarballs.whole);
    cpSync(join(directory, "node_modules/portolan/examples/plugin"), directory, { recursive: true });
    const output = await run(directory, [process.execPath, "--test", "--test-reporter=tap", "stop-rebind.test.js"]);
    expect(output).toMatch(/^# pass 6$/m);
  });

  test("loads a plugin from a package that has its own copy of portolan", async () => {
    const upstream = await startUpstream(({ name }) => ({ answer: [`${name} 60 IN A 10.0.0.1`] }));
    const block = (directive) => `. {\nbind 127.0.0.1\n${directive}\nforward . ${upstream.address}\n}\n`;
    const { directory, write } = await install(tarballs.whole, {
      files: { Corefile: block("stop_rebind {\nexcept corp.example\n}"), Wrong: block("stop_rebind {\nexept a\n}") },
    });
    write("node_modules/rebind/package.json", '{"type": "module", "exports": {"import": "./main.js"}}');
    write("node_modules/rebind/main.js", readFileSync(join(ROOT, "examples/plugin/stop-rebind.js")));
    cpSync(join(workshop, "package"), join(directory, "node_modules/rebind/node_modules/portolan"), {
      recursive: true,
    });

    const { ask } = await serveIn(directory, PORTOLAN, "-load", "rebind");
    expect(await ask("example.org")).toMatchObject({ rcode: "REFUSED", answer: [] });
    expect((await ask("db.corp.example")).answer).toEqual(["db.corp.example. 60 IN A 10.0.0.1"]);
    expect(await run(directory, [PORTOLAN, "check", "-load", "rebind"])).toContain("no problems");
    await expect(run(directory, [PORTOLAN, "check", "-load", "rebind", "-conf", "Wrong"])).rejects.toThrow(
      /Wrong:4: error \[syntax\].*\n.*did you mean "except"/,
    );
  });

  test("pays one SERVFAIL and one line for each fault of a plugin", async () => {
    const { directory } = await install(tarballs.whole, {
      files: {
        Corefile: WHOAMI.replace("whoami", "errors\ncache\nfaulty\nwhoami"),
        "faulty.js": `const faults = {
            "throws.": () => { throw new Error("thrown"); },
            "rejects.": async () => { throw new Error("rejected"); },
            "forgets.": () => {},
            "forgets.later.": async () => {},
          };
          export default {
            name: "faulty", after: "cache", parse() {},
            create: () => (next) => (query) => (faults[query.nameText] ?? next)(query),
          };`,
      },
    });
    const { ask, log } = await serveIn(directory, PORTOLAN, "-load", "./faulty.js");
    for (const name of ["throws", "rejects", "forgets", "forgets.later"]) {
      expect((await ask(name)).rcode).toBe("SERVFAIL");
      expect((await ask("example.org")).rcode).toBe("NOERROR");
    }
    const lines = ["thrown", "rejected", "no outcome", "no outcome"].map((text) => new RegExp(`faulty.*${text}`));
    await expect
      .poll(() => log.filter((line) => line.startsWith("[ERROR]")))
      .toEqual(lines.map((line) => expect.stringMatching(line)));
  });
});

describeWith(["git", "cc"], "install git and gcc")("a git URL", () => {
  test.for(["locally", "globally"])("installs %s, and serves with the addon", { timeout: SLOW_MS }, async (how) => {
    const repository = copyProject(scratchFolder().directory);
    const author = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"];
    for (const command of ["init -q", "add -A", "commit -qm Test"]) {
      await run(repository, ["git", ...author, ...command.split(" ")]);
    }
    const { directory } = scratchFolder({ "package.json": "{}", Corefile: WHOAMI });
    const flags = how === "globally" ? ["--global", "--prefix", directory] : [];
    await run(directory, ["npm", "install", ...flags, `git+file://${repository}`]);
    await expectToServe({ directory }, { withAddon: true, command: how === "globally" ? "bin/portolan" : PORTOLAN });
  });
});
