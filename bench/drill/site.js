// Two replicas under steady traffic, and the Prometheus that scrapes them. Each fault has a site of its own.
import { ask } from "../lab/client.js";
import { Lab } from "../lab/lab.js";
import { range, serviceName } from "../lab/objects.js";
import { CORES } from "../lab/processes.js";
import { answeringUpstream, fickleUpstream } from "../lab/upstreams.js";
import { Prometheus } from "./prometheus.js";

export const STUB_ZONE = "corp.example.";

const QUERY_EVERY_MS = 100;
/** One query in this many is for the stub domain: too few for the share of SERVFAIL to show its failure. */
const STUB_EVERY = 50;

export async function openSite(cluster) {
  const lab = new Lab(cluster, CORES.all);
  const [proxy, stub, forward] = [await lab.startProxy(), await fickleUpstream(lab), await answeringUpstream(lab)];
  // As most stub domains are written: in a block without `prometheus`.
  const blocks = (port) => `${STUB_ZONE}:${port} {\n errors\n cache 30\n forward . ${stub.address}\n}\n`;
  const startReplica = (options) => lab.start("Portolan", { forward, blocks, ...options });
  // Only the first reaches the API server through the proxy.
  const replicas = [await startReplica({ proxy }), await startReplica()];
  const prometheus = new Prometheus(lab, replicas);

  const names = [...range(cluster.services, serviceName), "www.example.com"];
  let sent = 0;
  const traffic = setInterval(() => {
    const name = ++sent % STUB_EVERY === 0 ? `host-${sent}.${STUB_ZONE}` : names[sent % names.length];
    for (const replica of replicas) void ask(replica, name, 5000);
  }, QUERY_EVERY_MS);
  lab.defer(() => clearInterval(traffic));
  return { lab, proxy, stub, replicas, prometheus, startReplica };
}
