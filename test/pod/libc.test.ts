import { execFile, spawnSync } from "node:child_process";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, test } from "vitest";
import { describeWith } from "../support/programs.ts";
import { scratchFolder } from "../support/scratch.ts";
import { SCENARIOS } from "./libc/scenarios.ts";
import { PORTOLAN } from "./support.ts";

const run = promisify(execFile);
const here = (file) => fileURLToPath(new URL(`libc/${file}`, import.meta.url));
const COMPILERS = { glibc: "gcc", musl: "musl-gcc" };
const NAMESPACES = ["--map-root-user", "--mount", "--net", "--uts"];
const ENTER = `ip link set lo up
mount --bind "$1" /etc/resolv.conf
mount --bind "$2" /etc/nsswitch.conf
mount --bind /dev/null /etc/hosts
shift 2
exec "$@"`;

const mayUnshare = spawnSync("unshare", [...NAMESPACES, "true"]).status === 0;
const describeWithLibraries = describeWith(
  ["gcc", "musl-gcc", "ip", mayUnshare ? "unshare" : "an unshare that may make user namespaces"],
  "on Debian, install gcc, musl-tools, iproute2 and util-linux",
);

describeWithLibraries("explain, beside the real C libraries", () => {
  const { directory, write } = scratchFolder({ "nsswitch.conf": "hosts: dns\n" }, afterAll);
  beforeAll(async () => {
    for (const [library, compiler] of Object.entries(COMPILERS)) {
      await run(compiler, ["-o", join(directory, library), here("lookup.c")]);
    }
  });

  describe.for(Object.keys(COMPILERS))("%s", (library) => {
    const scenarios = SCENARIOS.filter(({ only = library }) => only === library);

    // Concurrent, because most of the time goes in waiting for timeouts.
    test.concurrent.for(scenarios)("$does", async ({ name, conf, servers }, { expect, task }) => {
      const commands = [
        [join(directory, library), name],
        [process.execPath, PORTOLAN, "explain", name, "--resolver", library, "-o", "json"],
      ];
      const files = [write(task.id, conf), join(directory, "nsswitch.conf")];
      const observer = [process.execPath, here("observe.js"), JSON.stringify({ servers, commands })];
      const { stdout } = await run("unshare", [...NAMESPACES, "sh", "-ec", ENTER, "sh", ...files, ...observer]);
      const [real, ours] = JSON.parse(stdout);

      expect(namesOf(ours)).toEqual(namesOf(real));
      expect(ours.status).toBe(real.status);
      expect(JSON.parse(ours.stdout).addresses.sort()).toEqual(real.stdout.split("\n").filter(Boolean).sort());
      // How often musl repeats a query depends on a race between its servers, and between A and AAAA.
      const comparable = library === "musl" ? (queries) => new Set(queries) : (queries) => queries.sort();
      expect(comparable(queriesOf(ours))).toEqual(comparable(queriesOf(real)));
    });
  });
});

/** By first arrival. A later one may be read after the next name's, if it went to another server. */
function namesOf({ queries }) {
  return [...new Set(queries.map(({ name }) => name))];
}

function queriesOf({ queries }) {
  return queries.map((query) => Object.values(query).join(" "));
}
