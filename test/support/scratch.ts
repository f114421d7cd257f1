import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";

const FIRST_PORT = 10_000;
const [WORKERS, PORTS_PER_WORKER] = [8, 2750];
/** A port lies unused between being chosen and being bound, so each of vitest's workers has ports of its own. */
const ownPorts = FIRST_PORT + (Number(process.env.VITEST_POOL_ID ?? 0) % WORKERS) * PORTS_PER_WORKER;
let portsGiven = randomInt(PORTS_PER_WORKER);

/** Free for UDP and TCP, and below the range from which the system gives ports to clients. */
export async function freePort() {
  for (;;) {
    const port = ownPorts + (portsGiven++ % PORTS_PER_WORKER);
    const [tcp, udp] = [createServer().listen(port), createSocket("udp4").bind(port)];
    const results = await Promise.allSettled([once(tcp, "listening"), once(udp, "listening")]);
    await Promise.all([tcp, udp].map((socket) => new Promise((resolve) => socket.close(resolve))));
    if (results.every(({ status }) => status === "fulfilled")) return port;
  }
}

/** A folder with these files, removed when the test ends. `write` replaces a file in one step. */
export function scratchFolder(files = {}, onEnd = onTestFinished) {
  const directory = mkdtempSync(join(tmpdir(), "portolan-"));
  const write = (name, content) => {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${directory}.draft`, content);
    renameSync(`${directory}.draft`, path);
    return path;
  };
  for (const [name, content] of Object.entries(files)) write(name, content);
  onEnd(() => rmSync(directory, { recursive: true, force: true }));
  return { directory, write };
}

/** Runs `cleanUp` when the test ends. Outside a test, as in `beforeAll`, the caller must call `close`. */
export function atTestEnd(cleanUp) {
  try {
    onTestFinished(cleanUp);
  } catch {}
}
