import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { startPortolan } from "./process.ts";
import { startUpstream } from "./upstream.ts";

const CLUSTER = fileURLToPath(new URL("../../examples/cluster", import.meta.url));
export const CLUSTER_NAME = "kubernetes.default.svc.cluster.local.";

/** kubeadm's Corefile over the example cluster, with `more` added to its block. */
export function stockCorefile(more = "", lameduck = "0s") {
  return `. {
    errors
    health 127.0.0.1:{$HEALTH_PORT} {
      lameduck ${lameduck}
    }
    ready 127.0.0.1:{$READY_PORT}
    kubernetes cluster.local in-addr.arpa ip6.arpa {
      manifests ${CLUSTER}
      pods insecure
      fallthrough in-addr.arpa ip6.arpa
      ttl 30
    }
    prometheus 127.0.0.1:{$METRICS_PORT}
    forward . {$UPSTREAM}
    cache 30
    loop
    reload
    loadbalance
    ${more}
  }\n`;
}

export async function startStock(corefile = stockCorefile(), { env, ...options } = {}) {
  const upstream = await startUpstream();
  return { ...(await startPortolan(corefile, { env: { UPSTREAM: upstream.address, ...env }, ...options })), upstream };
}

/** `field` is VmRSS for now, or VmHWM for the peak. */
export function memoryMiB({ pid }, field = "VmRSS") {
  return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

export function openFiles({ pid }) {
  return readdirSync(`/proc/${pid}/fd`).length;
}

export const withHost = (last) => `hosts {\n192.0.2.${last} fixed.example\nfallthrough\n}`;

/** Each reload changes the Corefile, and is followed by a query over each transport. */
export async function reloadOften(server, count) {
  for (let turn = 0; turn < count; turn++) {
    expect(await server.reload(stockCorefile(withHost(turn)))).toBe(true);
    for (const tcp of [true, false]) await server.ask(`n${turn}.example. A`, { tcp });
  }
}
