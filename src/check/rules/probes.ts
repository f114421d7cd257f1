// Whether the server answers what the kubelet asks of it.
import type { HostPort } from "../../corefile/arguments.ts";
import { isLoopback, parseIp } from "../../dns/ip.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { Probe } from "../../installation/pod-spec.ts";
import { type ServerContainer, sidecarPortsOf } from "../../installation/servers.ts";
import type { FieldPath } from "../../manifests/yaml.ts";
import { isEveryAddress } from "../../net/local-address.ts";
import type { Plan, PlannedBlock } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import { type Finding, findingIn } from "../finding.ts";
import { directiveOf, isRefused } from "./block.ts";
import { portUsesOf } from "./ports.ts";
import { hasOtherPlugin } from "./survey.ts";

const ENDPOINTS = [
  { path: "/ready", plugin: "ready", defaultPort: 8181 },
  { path: "/health", plugin: "health", defaultPort: 8080 },
  { path: "/metrics", plugin: "prometheus", defaultPort: undefined },
] as const;
export const USE_ENDPOINTS = 'probe /health or /ready with "httpGet"';

/** Each with what comes of its failing. */
export const PROBES = [
  ["startupProbe", "Pods never start"],
  ["livenessProbe", "Pods keep being restarted"],
  ["readinessProbe", "Pods never turn ready"],
] as const;

interface Fault {
  /** Within the probe. */
  readonly path: FieldPath;
  readonly problem: string;
  readonly fix: string;
}

export function* probeUnserved({ blocks }: Plan, server: ServerContainer, arePortsKnown: boolean): Iterable<Finding> {
  for (const [name, effect] of PROBES) {
    const probe = server.container[name];
    const fault = probe && faultOf(probe, blocks, server, arePortsKnown);
    if (!fault) continue;
    yield findingIn(server.workload, [...server.containerPath, name, ...fault.path], {
      severity: "error",
      rule: "probe-unserved",
      problem: `the ${name} ${fault.problem}, so ${effect}`,
      fix: fault.fix,
    });
  }
}

function faultOf(
  probe: Probe,
  blocks: readonly PlannedBlock[],
  server: ServerContainer,
  arePortsKnown: boolean,
): Fault | undefined {
  const kind = (["httpGet", "tcpSocket", "grpc"] as const).find((each) => probe[each]);
  const request = kind && probe[kind];
  if (!kind || !request) return undefined;
  const path = [kind, "port"];
  const port = server.container.ports.find(({ name }) => name === request.port)?.containerPort ?? Number(request.port);
  if (Number.isNaN(port)) {
    const problem = `names the port ${quote(String(request.port))}, which the container lacks`;
    return { path, problem, fix: "write the port's number" };
  }
  if (sidecarPortsOf(server).has(port)) return undefined;
  const target = { host: request.host, port };
  const urlPath = probe.httpGet && `/${probe.httpGet.path.replace(/^\/|\?.*/g, "")}`;
  const endpoint = ENDPOINTS.find((each) => each.path === urlPath);
  if (endpoint) return endpointFault(endpoint, probe.httpGet?.scheme === "HTTPS", target, blocks);

  // A sidecar need not declare its ports, and a plugin from -load may open one.
  if (server.pod.containers.length > 1 || server.pod.initContainers.length > 0) return undefined;
  if (!arePortsKnown || blocks.some((block) => hasOtherPlugin(block) || hasUnreadAddress(block))) return undefined;
  if (kind === "grpc") return { path, problem: "speaks gRPC, which the server does not", fix: USE_ENDPOINTS };
  const uses = blocks.flatMap(portUsesOf).filter((use) => reaches(target, use));
  if (uses.length === 0) return { path, problem: `asks port ${port}, where nothing listens`, fix: USE_ENDPOINTS };
  if (!urlPath || uses.some(({ protocol, at }) => protocol === "https://" || at.text === "pprof")) return undefined;
  return { path: [kind, "path"], problem: `asks for ${quote(urlPath)}, which nothing serves`, fix: USE_ENDPOINTS };
}

function endpointFault(
  { path: urlPath, plugin, defaultPort }: (typeof ENDPOINTS)[number],
  usesTls: boolean,
  target: HostPort,
  blocks: readonly PlannedBlock[],
): Fault | undefined {
  const addresses = blocks.flatMap((block) => {
    const parsed = pluginOf(block, plugin);
    return parsed || isRefused(block, plugin) ? [parsed?.options.address] : [];
  });
  // An address that cannot be read has a finding of its own.
  if (addresses.some((address) => !address || reaches(target, address))) {
    if (!usesTls || plugin === "prometheus") return undefined;
    const problem = `asks for ${urlPath} over TLS, which ${plugin} does not speak`;
    return { path: ["httpGet", "scheme"], problem, fix: 'write "scheme: HTTP"' };
  }
  const [other] = addresses;
  const { host, port } = target;
  return {
    path: ["httpGet", "port"],
    problem: `asks for ${urlPath} on port ${port}${host && ` of ${host}`}, where no block serves it to the kubelet`,
    fix: other
      ? `${plugin} listens on ${other.host}:${other.port}: correct that, or the probe`
      : `add "${plugin}${port === defaultPort ? "" : ` :${port}`}" to a server block`,
  };
}

function hasUnreadAddress(block: PlannedBlock): boolean {
  return ENDPOINTS.some(({ plugin }) => directiveOf(block, plugin) && !pluginOf(block, plugin)?.options.address);
}

/** Unless the probe names a host, the kubelet asks the Pod's own address. */
function reaches(target: HostPort, { host, port }: HostPort): boolean {
  if (port !== target.port) return false;
  if (isEveryAddress(host)) return true;
  const [asked, bound] = [target.host, host].map((each) => parseIp(each === "localhost" ? "127.0.0.1" : each));
  if (target.host === "") return !(bound && isLoopback(bound));
  return !asked || !bound || asked === bound;
}
