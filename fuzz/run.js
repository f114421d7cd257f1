// npm run fuzz -- [--seconds N] [--replay FILE] [TARGET...]
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect, parseArgs } from "node:util";
import { Worker } from "node:worker_threads";
import { bundle } from "./bundle.js";
import { Board } from "./loop.js";

/** An input that takes this long counts as a hang. The largest job that the limits allow takes a fraction of it. */
const HANG_SECONDS = 60;
const MAX_HEAP_MIB = 1024;
const TARGETS = readdirSync(new URL("targets", import.meta.url)).map((file) => basename(file, ".js"));

function readCommandLine() {
  try {
    const options = { seconds: { type: "string", default: "60" }, replay: { type: "string" } };
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    if (!(values.seconds > 0) || !positionals.every((name) => TARGETS.includes(name))) throw new Error("bad argument");
    const replay = values.replay && readFileSync(values.replay);
    return { seconds: Number(values.seconds), replay, targets: positionals.length > 0 ? positionals : TARGETS };
  } catch ({ message }) {
    console.error(`${message}\nusage: npm run fuzz -- [--seconds N] [--replay FILE] [${TARGETS.join("|")}]...`);
    process.exit(2);
  }
}

/** The loop has a thread of its own, so that this one can still tell which input hung it or ate its memory. */
async function supervise(file, board, settings) {
  const workerData = { ...settings, memory: board.memory };
  const worker = new Worker(file, { workerData, resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MIB } });
  let watchdog;
  try {
    return await new Promise((resolve, reject) => {
      worker.on("message", resolve).on("error", reject);
      let [seen, stalledSeconds] = [0, 0];
      watchdog = setInterval(() => {
        stalledSeconds = board.executions === seen ? stalledSeconds + 1 : 0;
        seen = board.executions;
        if (stalledSeconds >= HANG_SECONDS) reject(`one input has run for ${HANG_SECONDS} s`);
      }, 1000);
    });
  } finally {
    clearInterval(watchdog);
    await worker.terminate();
  }
}

const { seconds, replay, targets } = readCommandLine();
process.chdir(fileURLToPath(new URL("..", import.meta.url)));
for (const target of targets) {
  const folder = mkdtempSync(join(tmpdir(), "portolan-fuzz-"));
  const { file, branches, words } = await bundle(target, folder);
  const board = new Board();
  try {
    const { bySeeds, reached, kept } = await supervise(file, board, { seconds, replay, branches, words });
    const coverage = `${reached} of ${branches} branches (${bySeeds} by the seeds)`;
    console.log(`${target}: no fault in ${board.executions} executions; ${coverage}; ${kept} inputs kept`);
    rmSync(folder, { recursive: true });
  } catch (fault) {
    const saved = join(folder, "input");
    writeFileSync(saved, board.input);
    console.error(`${target}: a fault at execution ${board.executions}: ${inspect(fault).slice(0, 2000)}`);
    console.error(`To see it again: npm run fuzz -- --replay ${saved} ${target}`);
    process.exitCode = 1;
  }
}
