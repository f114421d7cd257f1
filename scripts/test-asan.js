// Runs the tests of the real process with the addon under AddressSanitizer and UndefinedBehaviorSanitizer.
// It works in a copy of the project, so the addon in native/ stays as it is. Further arguments go to vitest.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";

const PARTS = "bin deploy examples native scripts src test package.json tsconfig.json vitest.config.js".split(" ");
/** None may weigh the process, since the sanitizer holds freed memory back. */
const SERVER_TESTS = ["packets", "serving", "life-cycle", "threads", "memo", "repeats", "tap"];
const TESTS = [...SERVER_TESTS.map((name) => `test/server/${name}.test.ts`), "test/admin/routes.test.ts"];
const CFLAGS = "-g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all";

const project = fileURLToPath(new URL("..", import.meta.url));
const copy = mkdtempSync(join(tmpdir(), "portolan-asan-"));
process.on("exit", () => rmSync(copy, { recursive: true, force: true }));

function node(args, env = {}) {
  return spawnSync(process.execPath, args, { cwd: copy, stdio: "inherit", env: { ...process.env, ...env } }).status;
}

function fail(problem) {
  console.error(problem);
  process.exit(1);
}

const runtime = execFileSync(process.env.CC ?? "cc", ["-print-file-name=libasan.so"], { encoding: "utf8" }).trim();
if (!isAbsolute(runtime)) fail("The C compiler has no libasan.so. Install gcc, and name it in CC.");

for (const part of PARTS)
  cpSync(join(project, part), join(copy, part), { recursive: true, filter: (path) => !path.endsWith(".node") });
symlinkSync(join(project, "node_modules"), join(copy, "node_modules"));
node(["native/build.js"], { CFLAGS });
if (!existsSync(join(copy, "native/udp.node")) || node(["scripts/build.js"]) !== 0) fail("The build failed.");

// Reports go to files, so that one counts even if it comes from a server whose end no test looks at.
const logPath = `log_path=${join(copy, "report")}`;
const sanitized = {
  LD_PRELOAD: runtime,
  // Node leaves its own memory to the system at exit, which would count as leaks.
  ASAN_OPTIONS: `detect_leaks=0:${logPath}`,
  UBSAN_OPTIONS: `print_stacktrace=1:${logPath}`,
  PORTOLAN_NO_NATIVE: "",
};
// A server that cannot load the addon does without it, and would pass every test.
if (node(["-e", 'require("./native/udp.node")'], sanitized) !== 0) fail("The addon does not load.");
const status = node(["node_modules/vitest/vitest.mjs", "run", ...TESTS, ...process.argv.slice(2)], sanitized);

const reports = readdirSync(copy).filter((name) => name.startsWith("report."));
if (reports[0]) fail(`${readFileSync(join(copy, reports[0]), "utf8")}\nProcesses with a report: ${reports.length}`);
if (status !== 0) fail("Tests failed, though the sanitizers found nothing.");
