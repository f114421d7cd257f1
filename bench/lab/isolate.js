// Everything runs in a network namespace with nothing but loopback: every port is free, and no packet can leave.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { findProgram, requirePrograms } from "./programs.js";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"];

/** Runs this program again inside the namespace. Returns only there. */
export async function isolate(programs) {
  if (process.env.PORTOLAN_BENCH_ISOLATED) {
    // Ethernet's MTU, because TCP sizes its buffers by it.
    execFileSync(findProgram("ip"), ["link", "set", "lo", "up", "mtu", "1500"]);
    // Through `exit`, whose handlers end the children and remove the files.
    for (const signal of SIGNALS) process.on(signal, () => process.exit(128 + constants.signals[signal]));
    return;
  }
  if (process.platform !== "linux") throw new Error("this needs Linux, for network namespaces and /proc");
  requirePrograms(["unshare", "ip", "taskset", "etcd", "kube-apiserver", ...programs]);
  const flags = process.getuid() === 0 ? ["--net"] : ["--net", "--map-root-user"];
  const env = { ...process.env, PORTOLAN_BENCH_ISOLATED: "1" };
  const child = spawn(findProgram("unshare"), [...flags, ...process.argv], { stdio: "inherit", env });
  for (const signal of SIGNALS) process.on(signal, () => child.kill(signal));
  const [status] = await once(child, "exit");
  process.exit(status ?? 1);
}
