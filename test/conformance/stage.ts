// Puts a case's Corefile in the surroundings in which it was recorded, with no privilege and no fixed port.
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseCorefile } from "../../src/corefile/parse.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { parseIp } from "../../src/dns/ip.ts";
import { BUILT_IN_PLUGINS } from "../../src/plugins/index.ts";
import { secondary } from "../../src/plugins/secondary/index.ts";
import { startEmbedded } from "../../src/server/embedded.ts";
import { freePort } from "../support/scratch.ts";
import { startUpstream } from "../support/upstream.ts";
import { readLookup } from "./dig.ts";

const CLUSTER = fileURLToPath(new URL("cluster", import.meta.url));
const RESOLV_CONF = fileURLToPath(new URL("resolv.conf", import.meta.url));
const LOOPBACK_UPSTREAM = /^(dns:\/\/)?(?:127\.0\.0\.1|\[::1\]):(\d+)$/;

/** In an embedded server `secondary` would transfer nothing. */
const transferring = {
  ...secondary,
  create: (options, context) => secondary.create(options, { ...context, role: "primary" }),
};
const PLUGINS = BUILT_IN_PLUGINS.map((entry) =>
  entry.name === "secondary" ? { ...entry, load: async () => transferring } : entry,
);

/** The server is embedded, so that a query can come from any address; but what it forwards crosses real sockets. */
export async function stage({ directory, queries }) {
  const file = join(directory, "Corefile");
  const written = parseCorefile(readFileSync(file, "utf8"), file, { env: { KUBECONFIG: "kubeconfig" } });
  const log = [];
  let server = null;

  async function exchange({ server: asked, port, source, sourcePort = 40_000, transport }, request) {
    const listeners = server.listenAddresses.filter((endpoint) => endpoint.port === port);
    const endpoint = listeners.find(({ host }) => host === asked) ?? listeners.find(({ host }) => !host);
    const address = parseIp(source ?? (asked.startsWith("127.") ? "127.0.0.1" : asked));
    const localAddress = parseIp(asked);
    const client = { transport, address, port: Number(sourcePort), localAddress, localPort: port, scope: 0 };
    return endpoint ? server.exchange(request, client, endpoint) : [];
  }

  // Each port that the case forwards to gets a free one, from which queries reach the case's own blocks.
  const relays = [];
  const realPorts = new Map();
  for (const port of upstreamPorts(written)) {
    const relay = async ({ message, transport, send }) => {
      for (const packet of await exchange({ server: "127.0.0.1", port, transport }, encodeMessage(message)))
        send(packet);
    };
    const isServed = written.blocks.some(({ keys }) => keys.some(({ text }) => text.endsWith(`:${port}`)));
    if (isServed) relays.push(await startUpstream(relay));
    realPorts.set(port, isServed ? relays.at(-1).port : await freePort());
  }

  const named = queries.map(({ text }) => readLookup(text)).flatMap((lookup) => [lookup.server, lookup.source ?? []]);
  const host = {
    env: {},
    directory,
    resolvConf: RESOLV_CONF,
    nameserverPort: realPorts.get(53),
    hostname: "conformance",
    addresses: () => [...new Set(["127.0.0.1", "::1", ...named.flat()])].map(parseIp),
    addressesOf: () => undefined,
  };
  const cluster = mkdtempSync(join(tmpdir(), "portolan-"));
  for (const objects of [CLUSTER, join(directory, "objects")].filter(existsSync)) {
    cpSync(objects, cluster, { recursive: true });
  }
  const blocks = written.blocks.map(({ keys, directives }) => ({
    keys,
    directives: directives.map((directive) => relocate(directive, realPorts, cluster)),
  }));
  const settings = { plugins: PLUGINS, host, dnsPort: 53, log: (line) => log.push(line) };
  const close = async () => {
    await Promise.all([server?.close(), ...relays.map((relay) => relay.close())]);
    rmSync(cluster, { recursive: true, force: true });
  };
  try {
    server = await startEmbedded({ ...written, blocks }, settings);
  } catch (error) {
    await close();
    throw error;
  }
  return { exchange, log, close };
}

function upstreamPorts({ blocks }) {
  const words = blocks
    .flatMap(({ directives }) => directives)
    .flatMap(({ args, options }) => [args, options.map((option) => option.args)].flat(2));
  return new Set([53, ...words.flatMap(({ text }) => LOOPBACK_UPSTREAM.exec(text)?.[2] ?? []).map(Number)]);
}

/** Moves upstreams to their real ports, and reads the cluster from manifests. Nothing else is touched. */
function relocate({ name, args, options }, realPorts, cluster) {
  const moved = (token) => ({
    ...token,
    text: token.text.replace(
      LOOPBACK_UPSTREAM,
      (_, scheme = "", port) => `${scheme}127.0.0.1:${realPorts.get(Number(port))}`,
    ),
  });
  const movedOption = (option) =>
    option.name.text === "kubeconfig"
      ? { name: { ...option.name, text: "manifests" }, args: [{ ...option.name, text: cluster }] }
      : { ...option, args: option.args.map(moved) };
  return { name, args: args.map(moved), options: options.map(movedOption) };
}
