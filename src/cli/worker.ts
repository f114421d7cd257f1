// The entry point of each further thread under `multisocket`.

import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import type { KeyPorts } from "../corefile/keys.ts";
import { loggerClass } from "../log/formats.ts";
import type { LogFormat } from "../log/logger.ts";
import { liftHeapLimit } from "../memory/limits.ts";
import { withUserPlugins } from "../plugins/load.ts";
import { thisHost } from "../server/host.ts";
import type { MemoMode } from "../server/serve.ts";
import { serveAsWorker } from "../server/worker.ts";

const { thread, load, dnsPort, remap, logFormat, memoMode, takesCensus } = workerData as KeyPorts & {
  thread: number;
  load: string[];
  logFormat: LogFormat;
  memoMode: MemoMode;
  takesCensus: boolean;
};
liftHeapLimit();
if (takesCensus) (await import("../admin/census.ts")).census.start();
const host = thisHost();
serveAsWorker(parentPort as MessagePort, thread, {
  host,
  dnsPort,
  remap,
  memoMode,
  Logger: await loggerClass(logFormat),
  inspect: async (engine, call) => (await import("../admin/thread-calls.ts")).answerCall(engine, call),
  plugins: await withUserPlugins(load, host.directory),
});
