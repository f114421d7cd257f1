// The entry point of each further thread under `multisocket`.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { withUserPlugins } from "../plugins/load.ts";
import { thisHost } from "../server/host.ts";
import { serveAsWorker } from "../server/worker.ts";

const { thread, load, dnsPort } = workerData as { thread: number; load: string[]; dnsPort: number };
const host = thisHost();
serveAsWorker(parentPort as MessagePort, thread, {
  host,
  dnsPort,
  plugins: await withUserPlugins(load, host.directory),
});
