import type { Forwarding } from "./forwarding.ts";
import { CLUSTER_DOMAIN, CONFIG_FOLDER, DNS_PORT, IDENTITY_ZONE, METRICS_PORT } from "./names.ts";
import type { Files } from "./resources.ts";
import type { Settings } from "./spec.ts";

const LOG_CLASSES = { Normal: "error", Debug: "denial error", Trace: "all" } as const;

/** The content of the ConfigMap: the Corefile, and the CA bundles that it names. */
export function configFiles(settings: Settings): Files & { readonly Corefile: string } {
  const forwardings = [...settings.servers.map(({ forwarding }) => forwarding), settings.upstreamResolvers];
  const bundles = forwardings.flatMap(({ tls }) => tls?.caBundle ?? []);
  return {
    ...Object.fromEntries(bundles.map(({ fileName, pem }) => [fileName, pem])),
    Corefile: printCorefile(settings),
  };
}

function printCorefile(settings: Settings): string {
  const { servers, upstreamResolvers } = settings;
  // The longest match wins, so a server for `local` would otherwise be sent the cluster's own names.
  const isShadowed = servers.some(({ zones }) => zones.some((zone) => CLUSTER_DOMAIN.endsWith(`.${zone}`)));
  const lines = [
    ...servers.flatMap(({ name, zones, forwarding }) => [
      `# ${name}`,
      ...block(keys(zones), [...reporting(settings), ...resolving(forwarding, settings)]),
    ]),
    ...block(keys(isShadowed ? [".", CLUSTER_DOMAIN] : ["."]), [
      ...reporting(settings),
      ...block("health", ["lameduck 20s"]),
      "ready",
      ...block(`kubernetes ${CLUSTER_DOMAIN} in-addr.arpa ip6.arpa`, [
        "pods insecure",
        "fallthrough in-addr.arpa ip6.arpa",
      ]),
      ...resolving(upstreamResolvers, settings),
      "reload",
    ]),
    ...block(keys([IDENTITY_ZONE]), ["chaos"]),
  ];
  return `${lines.join("\n")}\n`;
}

function reporting({ logLevel }: Settings): string[] {
  return ["bufsize 1232", "errors", ...block("log .", [`class ${LOG_CLASSES[logLevel]}`])];
}

function resolving(forwarding: Forwarding, { positiveSeconds, negativeSeconds }: Settings): string[] {
  return [
    `prometheus :${METRICS_PORT}`,
    ...forward(forwarding),
    ...block(`cache ${positiveSeconds}`, [`denial 9984 ${negativeSeconds}`]),
  ];
}

function forward({ targets, policy, forceTcp, tls }: Forwarding): string[] {
  const trust = tls?.caBundle ? `tls ${CONFIG_FOLDER}/${tls.caBundle.fileName}` : "tls";
  return block(`forward . ${targets.map((target) => (tls ? `tls://${target}` : target)).join(" ")}`, [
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
