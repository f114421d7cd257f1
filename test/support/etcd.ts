import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { describeWith, findProgram } from "./programs.ts";
import { freePort, scratchFolder } from "./scratch.ts";

export const describeWithEtcd = describeWith(
  ["etcd", "etcdctl"],
  "run `micromamba create -p DIR -c conda-forge etcd` and set KUBEBUILDER_ASSETS to DIR/bin",
);

/**
 * Starts a real etcd on loopback. With `certificates` it also has a `tlsPort`, where it demands a client's certificate.
 * Call `close` when done.
 */
export async function startEtcd({ certificates = undefined } = {}) {
  const cleanUps = [];
  const { directory } = scratchFolder(certificates, (each) => cleanUps.push(each));
  const [port, tlsPort, peerPort] = [await freePort(), await freePort(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const peerUrl = `http://127.0.0.1:${peerPort}`;
  const flags = {
    "data-dir": join(directory, "data"),
    "listen-client-urls": certificates ? `${url},https://127.0.0.1:${tlsPort}` : url,
    "advertise-client-urls": url,
    "listen-peer-urls": peerUrl,
    "initial-advertise-peer-urls": peerUrl,
    "initial-cluster": `default=${peerUrl}`,
    "unsafe-no-fsync": true,
    "heartbeat-interval": 10,
    "election-timeout": 100,
    "bcrypt-cost": 4,
    "max-txn-ops": 30_000,
    "max-request-bytes": 16_000_000,
    logger: "zap",
    ...(certificates && {
      "cert-file": "server.crt",
      "key-file": "server.key",
      "trusted-ca-file": "ca.crt",
      "client-cert-auth": true,
    }),
  };
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  const child = spawn(findProgram("etcd"), args, { cwd: directory, stdio: ["ignore", "ignore", "pipe"] });
  const kill = () => child.kill("SIGKILL");
  process.on("exit", kill);
  await new Promise((resolve, reject) => {
    let log = "";
    child.on("exit", () => reject(new Error(`etcd has ended:\n${log}`)));
    child.stderr.on("data", (text) => {
      log += text;
      if (/serving client traffic insecurely/.test(log)) resolve(undefined);
    });
  });
  child.stderr.removeAllListeners("data").resume();

  async function ctl(args, input = "") {
    const running = promisify(execFile)(findProgram("etcdctl"), [`--endpoints=${url}`, ...args], { env: {} });
    running.child.stdin.on("error", () => {}).end(input);
    return (await running).stdout;
  }

  return {
    url,
    port,
    tlsPort,
    ctl: (...args) => ctl(args),
    /** Writes `{ KEY: VALUE }` in one transaction. A value that is not a string is written as JSON. */
    put(values, ...flags) {
      const lines = Object.entries(values).map(([key, value]) => {
        const words = [key, typeof value === "string" ? value : JSON.stringify(value)];
        return `put ${words.map((word) => JSON.stringify(word)).join(" ")} ${flags.join(" ")}\n`;
      });
      return ctl(["txn", "--interactive=false", "--command-timeout=30s"], `\n${lines.join("")}\n\n`);
    },
    /** Returns the flag that puts a key under the new lease. */
    grant: async (seconds) => `--lease=${(await ctl(["lease", "grant", `${seconds}`])).split(" ")[1]}`,
    /** How often etcd has been called with this gRPC method. */
    async calls(method) {
      const metrics = await (await fetch(`${url}/metrics`, { headers: { connection: "close" } })).text();
      return Number(metrics.match(new RegExp(`^grpc_server_started_total{grpc_method="${method}".* (\\d+)$`, "m"))[1]);
    },
    async close() {
      process.off("exit", kill);
      if (kill()) await once(child, "exit");
      cleanUps.pop()();
    },
  };
}
