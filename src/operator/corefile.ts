import { formatIp } from "../dns/ip.ts";
import { formatName } from "../dns/name.ts";
import { MIB } from "../text/numbers.ts";
import { type BlockContent, Blocks, type StubZone } from "./blocks.ts";
import { CONFIG_FOLDER, DNS_PORT, IDENTITY_ZONE, METRICS_PORT, SNAPSHOT_FOLDER } from "./names.ts";
import type { Files } from "./resources.ts";
import type { Forwarding } from "./spec/forwarding.ts";
import type { Isolation } from "./spec/isolate.ts";
import type { Server, Settings } from "./spec/settings.ts";
import { SpecError } from "./spec/shape.ts";

const LOG_CLASSES = { Normal: "error", Debug: "denial error", Trace: "all" } as const;
const CACHE_MIN_SECONDS = 5;
const REVERSE_ZONES = "in-addr.arpa ip6.arpa";

/** The content of the ConfigMap: the Corefile, and the CA bundles that it names. Throws a SpecError. */
export function configFiles(settings: Settings): Files & { readonly Corefile: string } {
  const forwardings = [...settings.servers.map(({ forwarding }) => forwarding), settings.upstreamResolvers];
  const bundles = Object.fromEntries(
    forwardings.flatMap(({ tls }) => tls?.caBundle ?? []).map(({ fileName, pem }) => [fileName, pem]),
  );
  let bytes = Buffer.byteLength(["Corefile", ...Object.entries(bundles).flat()].join(""));
  let Corefile = "";
  for (const lines of printBlocks(settings)) {
    const text = `${lines.join("\n")}\n`;
    bytes += Buffer.byteLength(text);
    if (bytes > MIB) throw new SpecError("spec", "the Corefile and its CA bundles exceed the 1 MiB of a ConfigMap");
    Corefile += text;
  }
  return { ...bundles, Corefile };
}

/** The comment that stands before the text of a field. */
export function headingOf(field: "extraDirectives" | "extraServerBlocks"): string {
  return `# From spec.${field}`;
}

function* printBlocks(settings: Settings): Iterable<string[]> {
  const blocks = new Blocks(settings);
  for (const server of settings.servers) yield serverBlock(server, blocks.contentOf(server), settings);
  yield defaultBlock(blocks, settings);
  const { lines } = settings.extraServerBlocks;
  if (lines.length > 0) yield [headingOf("extraServerBlocks"), ...lines];
  yield block(keys([IDENTITY_ZONE]), ["chaos"]);
}

function serverBlock(server: Server, content: BlockContent, settings: Settings): string[] {
  const { stubZones, leadsToCluster, leadsToDefault } = content;
  const ownZones = server.zones.flatMap(({ names }) => names.map((zone) => ({ zone, server })));
  const forwards =
    stubZones.length === 0 && !leadsToDefault
      ? forward(".", server.forwarding)
      : [
          ...stubForwards([...ownZones, ...stubZones]),
          ...(leadsToDefault ? forward(".", settings.upstreamResolvers) : []),
        ];
  return [
    `# ${server.name}`,
    ...block(keys(server.zones.map(({ text }) => text)), [
      ...reporting(settings),
      ...staticNames(content),
      ...(leadsToCluster ? block(`kubernetes ${settings.clusterDomain}`, clusterOptions(settings)) : []),
      ...resolving(forwards, settings),
    ]),
  ];
}

function defaultBlock(blocks: Blocks, settings: Settings): string[] {
  const { clusterDomain, extraDirectives, upstreamResolvers } = settings;
  const content = blocks.contentOf("default");
  // In one piece, so that the lines of a quoted word are not indented.
  const extra = extraDirectives.lines.some((line) => line.includes('"'))
    ? [extraDirectives.lines.join("\n")]
    : extraDirectives.lines;
  return block(keys(blocks.clusterNeedsKey ? [".", clusterDomain] : ["."]), [
    ...reporting(settings),
    ...block("health", ["lameduck 20s"]),
    "ready",
    ...staticNames(content),
    ...block(`kubernetes ${clusterDomain} ${REVERSE_ZONES}`, clusterOptions(settings, `fallthrough ${REVERSE_ZONES}`)),
    ...stubForwards(content.stubZones),
    // Before our own forward, which would take all names from one that came after it.
    ...(extra.length > 0 ? [headingOf("extraDirectives"), ...extra] : []),
    ...resolving(forward(".", upstreamResolvers), settings),
    ...(extraDirectives.plugins.has("reload") ? [] : ["reload"]),
  ]);
}

function reporting({ logLevel }: Settings): string[] {
  return ["bufsize 1232", "errors", ...block("log .", [`class ${LOG_CLASSES[logLevel]}`])];
}

function staticNames({ rewrites, hosts }: BlockContent): string[] {
  const rules = rewrites.map(({ isWildcard, from, to }) =>
    isWildcard
      ? `rewrite name suffix .${formatName(from)} .${formatName(to)} answer auto`
      : `rewrite name exact ${formatName(from)} ${formatName(to)}`,
  );
  const entries = hosts.map(({ address, name }) => `${formatIp(address)} ${formatName(name)}`);
  // Without a file it would also answer from the Pod's own /etc/hosts, and without "." only in the block's zones.
  return [...rules, ...(hosts.length > 0 ? block("hosts /dev/null .", [...entries, "reload 0", "fallthrough"]) : [])];
}

function clusterOptions(settings: Settings, ...more: string[]): string[] {
  const { isolation, hasPodRecords, clusterSeconds, hasSnapshot } = settings;
  return [
    ...(isolation ? isolating(isolation) : [`pods ${hasPodRecords ? "insecure" : "disabled"}`]),
    ...more,
    ...(clusterSeconds === undefined ? [] : [`ttl ${clusterSeconds}`]),
    ...(hasSnapshot ? [`snapshot ${SNAPSHOT_FOLDER}/snapshot`] : []),
  ];
}

function isolating({ label, shared, trusted }: Isolation): string[] {
  return [
    "pods verified",
    label ? `isolate ${label}` : "isolate",
    ...(shared.length > 0 ? [`isolate_shared ${shared.join(" ")}`] : []),
    ...(trusted.length > 0 ? [`isolate_trusted ${trusted.join(" ")}`] : []),
  ];
}

function resolving(forwards: readonly string[], settings: Settings): string[] {
  return [`prometheus :${METRICS_PORT}`, ...forwards, ...cache(settings)];
}

function cache({ positiveSeconds, negativeSeconds, clusterSeconds = Infinity }: Settings): string[] {
  const denial = `denial 9984 ${negativeSeconds}`;
  // The cache raises every TTL to its minimum, those of the cluster too.
  const lowered = [`success 9984 ${positiveSeconds} ${clusterSeconds}`, `${denial} ${clusterSeconds}`];
  return block(`cache ${positiveSeconds}`, clusterSeconds < CACHE_MIN_SECONDS ? lowered : [denial]);
}

/** The first forward that covers a name takes it, so the longest zones come first. */
function stubForwards(zones: readonly StubZone[]): string[] {
  return zones
    .toSorted((a, b) => b.zone.length - a.zone.length)
    .flatMap(({ zone, server }) => forward(formatName(zone), server.forwarding));
}

function forward(from: string, { targets, policy, forceTcp, tls }: Forwarding): string[] {
  const trust = tls?.caBundle ? `tls ${CONFIG_FOLDER}/${tls.caBundle.fileName}` : "tls";
  return block(`forward ${from} ${targets.map((target) => (tls ? `tls://${target}` : target)).join(" ")}`, [
    ...(tls ? [`tls_servername ${tls.serverName}`, trust] : []),
    `policy ${policy}`,
    ...(forceTcp ? ["force_tcp"] : []),
  ]);
}

function keys(zones: readonly string[]): string {
  return zones.map((zone) => `${zone}:${DNS_PORT}`).join(" ");
}

function block(head: string, body: readonly string[]): string[] {
  return [`${head} {`, ...body.map((line) => `    ${line}`), "}"];
}
