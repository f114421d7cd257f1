// Fuzzes each target. The same --seed and --executions give the same inputs.
import { randomInt } from "node:crypto";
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

const USAGE = `npm run fuzz -- [--seed N] [--seconds N | --executions N] [--replay FILE] [${TARGETS.join("|")}]...`;

function readCommandLine() {
  try {
    const text = { type: "string" };
    const options = { seed: text, seconds: text, executions: text, replay: text };
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const unknown = positionals.find((name) => !TARGETS.includes(name));
    if (unknown) throw new Error(`there is no target "${unknown}"`);
    const number = (name, otherwise) => {
      if (values[name] === undefined) return otherwise;
      if (!/^[1-9]\d{0,9}$/.test(values[name])) throw new Error(`--${name} takes a whole number above 0`);
      return Number(values[name]);
    };
    return {
      targets: positionals.length > 0 ? positionals : TARGETS,
      seed: number("seed", randomInt(1, 2 ** 31)),
      seconds: number("seconds", values.executions ? Infinity : 60),
      executions: number("executions", Infinity),
      replay: values.replay && readFileSync(values.replay),
    };
  } catch ({ message }) {
    console.error(`${message}\nusage: ${USAGE}`);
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

const { targets, ...settings } = readCommandLine();
console.log(`Seed ${settings.seed}`);
process.chdir(fileURLToPath(new URL("..", import.meta.url)));
for (const target of targets) {
  const folder = mkdtempSync(join(tmpdir(), "portolan-fuzz-"));
  const { file, branches, words } = await bundle(target, folder);
  const board = new Board();
  try {
    const { bySeeds, reached, kept, digest } = await supervise(file, board, { ...settings, branches, words });
    const coverage = `${reached} of ${branches} branches (${bySeeds} by the seeds)`;
    console.log(`${target}: no fault in ${board.executions} executions; ${coverage}; ${kept} inputs kept (${digest})`);
    rmSync(folder, { recursive: true });
  } catch (fault) {
    const saved = join(folder, "input");
    writeFileSync(saved, board.input);
    console.error(`${target}: a fault at execution ${board.executions}: ${inspect(fault).slice(0, 2000)}`);
    console.error(`To see it again: npm run fuzz -- --seed ${settings.seed} --replay ${saved} ${target}`);
    process.exitCode = 1;
  }
}
