// Starts the servers that are measured, and ends them again.
import { mkdirSync } from "node:fs";
import { ApiProxy } from "./api-proxy.js";
import { ask, isAddress } from "./client.js";
import { stockCorefile } from "./corefile.js";
import { compiled } from "./load.js";
import { addressesOf, lastHeadless, range, serviceName } from "./objects.js";
import { CORES, Daemon } from "./processes.js";
import { findProgram } from "./programs.js";
import { secondsUntil } from "./time.js";
import { nextPort, scratch, writeScratch } from "./workspace.js";

const APEX = "@ 30 SOA ns.dns hostmaster 1 7200 1800 86400 30\n@ 30 NS ns.dns\nns.dns 30 A 192.0.2.53\n";

const portolan = () => [process.execPath, scratch("portolan/bin/portolan.js")];

export class Lab {
  #cleanUps = [];
  #upstream;

  constructor(cluster, serverCores = CORES.server) {
    this.cluster = cluster;
    this.serverCores = serverCores;
  }

  /**
   * Starts "Portolan" or "CoreDNS" on the stock Corefile, and waits until it resolves `probe`: by default the newest
   * headless Service, which takes both the Services and the EndpointSlices.
   * `blocks` gives further server blocks for a port.
   */
  async start(product, options = {}) {
    const { args = [], env, probe = this.#newestName(), proxy, blocks, discardsOutput } = options;
    const { forward, extra, podLines } = options;
    const settings = {
      port: nextPort(),
      healthPort: nextPort(),
      readyPort: nextPort(),
      metricsPort: nextPort(),
      kubeconfig: this.cluster.kubeconfig(proxy?.port),
      forward: forward ?? (await this.#knotUpstream()),
      extra,
      podLines,
    };
    const text = stockCorefile(settings) + (blocks?.(settings.port) ?? "");
    const corefile = writeScratch(`Corefile-${settings.port}`, text);
    const command = [...(product === "CoreDNS" ? [findProgram("coredns")] : portolan()), "-conf", corefile, ...args];
    const server = this.launch(product, settings.port, command, { env, discardsOutput });
    const readySeconds = await untilResolving(server, probe);
    if (proxy) await secondsUntil(`${product} watches`, () => proxy.isWatching());
    return Object.assign(server, settings, { product, corefile, readySeconds });
  }

  /** Knot DNS with the cluster's A records as a static zone, and an address for every name in example.com. */
  async startKnot(cores = this.serverCores) {
    const port = nextPort();
    const folder = `knot-${port}`;
    const records = range(this.cluster.services, (i) => addressesOf(i).map((ip) => `${serviceName(i)}. 30 A ${ip}\n`));
    mkdirSync(scratch(folder));
    const config = `server:
  listen: 127.0.0.1@${port}
  udp-workers: 1
  rundir: ${scratch(folder)}
database:
  storage: ${scratch(folder)}
zone:
  - domain: cluster.local
    file: ${writeScratch(`${folder}/cluster`, APEX + records.flat().join(""))}
  - domain: example.com
    file: ${writeScratch(`${folder}/outside`, `${APEX}* 300 A 192.0.2.1\n`)}
`;
    const command = [findProgram("knotd"), "-c", writeScratch(`${folder}/knot.conf`, config)];
    const server = this.launch("Knot", port, command, { cores });
    for (const name of ["www.example.com", "ns.dns.cluster.local"]) await untilResolving(server, name);
    return server;
  }

  /** Unbound as a cache in front of Knot, for the cluster's names too. */
  async startUnbound() {
    const port = nextPort();
    const config = `server:
  interface: 127.0.0.1
  port: ${port}
  username: ""
  chroot: ""
  pidfile: ""
  use-syslog: no
  verbosity: 0
  module-config: "iterator"
  do-not-query-localhost: no
  outgoing-range: 4096
  cache-max-ttl: 30
forward-zone:
  name: .
  forward-addr: ${(await this.#knotUpstream()).replace(":", "@")}
`;
    const command = [findProgram("unbound"), "-d", "-c", writeScratch(`unbound-${port}.conf`, config)];
    const server = this.launch("Unbound", port, command);
    await untilResolving(server, this.#newestName());
    return server;
  }

  async startEcho() {
    const port = nextPort();
    const server = this.launch("echo", port, [compiled("echo"), port]);
    await secondsUntil("the echo replies", async () => (await ask(server, "example.com", 50)).answer);
    return server;
  }

  /** A subcommand of Portolan, on the load's core. */
  run(...args) {
    return this.launch(args[0], nextPort(), [...portolan(), ...args], { cores: CORES.load, discardsOutput: true });
  }

  runOnServerCore(...args) {
    return this.launch(args[0], nextPort(), [...portolan(), ...args]);
  }

  launch(name, port, command, { cores = this.serverCores, ...options } = {}) {
    const daemon = new Daemon(`${name}-${port}`, command, { cores, ...options });
    this.defer(() => daemon.stop());
    return Object.assign(daemon, { port });
  }

  async startProxy() {
    const proxy = await ApiProxy.start(this.cluster);
    this.defer(() => proxy.cut());
    return proxy;
  }

  defer(cleanUp) {
    this.#cleanUps.push(cleanUp);
  }

  async close() {
    for (const cleanUp of this.#cleanUps.reverse()) await cleanUp();
  }

  #newestName() {
    return serviceName(lastHeadless(this.cluster.services));
  }

  async #knotUpstream() {
    this.#upstream ??= this.startKnot(CORES.load);
    return `127.0.0.1:${(await this.#upstream).port}`;
  }
}

function untilResolving(server, name) {
  return secondsUntil(`${server.name} resolves ${name}`, async () => {
    server.assertRunning();
    return isAddress((await ask(server, name, 30)).answer);
  });
}
