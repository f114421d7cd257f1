// Whether what is sent to the DNS Service reaches a block, and whether each block is reached.
import type { ServerKey } from "../../corefile/keys.ts";
import { isLoopback, parseIp } from "../../dns/ip.ts";
import { DNS_PORT } from "../../dns/message.ts";
import { mayShareNamespace } from "../../installation/config-maps.ts";
import { type Front, type FrontPort, podLabelsOf } from "../../installation/fronts.ts";
import { podPathOf } from "../../installation/installation.ts";
import type { ServerContainer } from "../../installation/servers.ts";
import type { Manifest } from "../../manifests/manifest.ts";
import type { FieldPath } from "../../manifests/yaml.ts";
import { readPod } from "../../pod/pod.ts";
import type { Plan, PlannedBlock } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import { type Finding, findingIn, findingOf } from "../finding.ts";
import { directiveOf } from "./block.ts";
import { forwardsOf } from "./forwarding.ts";
import { describeZone } from "./zones.ts";

const RULE = "service-ports";
const TLS_PORT = 853;
const LACKS = { TCP: "replies that are too large for UDP never arrive", UDP: "ordinary queries get no answer" };

export function* servicePorts({ blocks }: Plan, server: ServerContainer): Iterable<Finding> {
  const keys = blocks.filter((block) => !isOnLoopback(block)).flatMap((block) => block.keys);
  const plainPorts = new Set(keys.flatMap(({ scheme, port }) => (scheme === "dns" ? port : [])));
  const allPorts = new Set(keys.map(({ port }) => port));
  const isDns = ({ port, target = 0 }: FrontPort): boolean => port === DNS_PORT || plainPorts.has(target);
  const isServed = ({ port, target = 0 }: FrontPort): boolean =>
    (port === DNS_PORT ? plainPorts : allPorts).has(target);
  const sidecarPorts = new Set(
    [...server.pod.containers, ...server.pod.initContainers]
      .filter((container) => container !== server.container)
      .flatMap(({ ports }) => ports.map(({ containerPort }) => containerPort)),
  );

  for (const front of server.fronts) {
    yield* missingProtocol(front, server.fronts, isDns);
    const told = new Set<number | string>();
    for (const [index, each] of front.ports.entries()) {
      const needsBlock = (each.port === DNS_PORT || each.port === TLS_PORT) && !sidecarPorts.has(each.target ?? 0);
      if (!needsBlock || isServed(each) || told.has(each.target ?? each.targetPort)) continue;
      told.add(each.target ?? each.targetPort);
      const others = each.port === DNS_PORT ? [...plainPorts] : [...allPorts].filter((port) => !plainPorts.has(port));
      yield deadEnd(front, index, others[0]);
    }
  }

  // If the Service reaches no block at all, that has been told, or a sidecar stands between.
  const ports = server.fronts.flatMap((front) => front.ports);
  const entrance = ports.find((each) => each.port === DNS_PORT && isServed(each))?.target;
  if (entrance) yield* unreachedBlocks(blocks, server, entrance);
}

/** A load balancer that cannot mix protocols gets a Service for each. */
function* missingProtocol(front: Front, all: readonly Front[], isDns: (port: FrontPort) => boolean): Iterable<Finding> {
  const protocolsOf = ({ ports }: Front, port: number): Set<string> =>
    new Set(ports.flatMap((each) => (each.port === port ? each.protocol : [])));
  for (const [index, { port, protocol, targetPort }] of front.ports.entries()) {
    const lacking = protocol === "TCP" ? "UDP" : "TCP";
    if (!isDns(front.ports[index] as FrontPort) || protocolsOf(front, port).has(lacking)) continue;
    const isOtherHalf = (protocols: Set<string>): boolean => protocols.has(lacking) && !protocols.has(protocol);
    if (all.some((other) => isOtherHalf(protocolsOf(other, port)))) continue;
    const target = front.ports[index]?.target ?? targetPort;
    yield inService(
      front.service,
      ["ports", index],
      `has port ${port} for ${protocol} and not for ${lacking}, so ${LACKS[lacking]}`,
      `add {name: dns-${lacking.toLowerCase()}, port: ${port}, protocol: ${lacking}, targetPort: ${target}} to its ports`,
    );
  }
}

function deadEnd({ service, ports }: Front, index: number, served: number | undefined): Finding {
  const { port, protocol, targetPort, target } = ports[index] as FrontPort;
  const destination =
    target === undefined
      ? `${quote(String(targetPort))}, which names no ${protocol} port of the Pod`
      : `port ${target} of the Pod, where no block serves it`;
  const move = target === undefined ? "name that port in the container" : `serve a block on ${target}`;
  const fix = served === undefined ? move : `write "targetPort: ${served}", or ${move}`;
  return inService(
    service,
    ["ports", index, "targetPort"],
    `leads port ${port} to ${destination}, so nothing answers`,
    fix,
  );
}

function* unreachedBlocks(
  blocks: readonly PlannedBlock[],
  server: ServerContainer,
  entrance: number,
): Iterable<Finding> {
  const { workload, container, fronts } = server;
  // Clients may come by the node's address.
  if (readPod(workload, "default").hostNetwork) return;
  const ownUpstreams = blocks.flatMap(forwardsOf).flatMap(({ to }) => to);
  const reached = new Set([
    ...fronts.flatMap(({ ports }) => ports.map(({ target }) => target)),
    ...container.ports.flatMap(({ hostPort, containerPort }) => (hostPort ? containerPort : [])),
    ...ownUpstreams.flatMap((to) => {
      const isOwn = to.kind === "address" ? isLoopback(to.address) : to.kind === "host" && to.host === "localhost";
      return isOwn && to.kind !== "file" ? to.port : [];
    }),
  ]);
  for (const block of blocks.filter((each) => !isOnLoopback(each))) {
    const idOf = ({ scheme, zone }: ServerKey): string => scheme + zone;
    const served = new Set(block.keys.filter(({ port }) => reached.has(port)).map(idOf));
    const key = block.keys.find((each) => !served.has(idOf(each)));
    if (!key) continue;
    const zone = describeZone(key.zone);
    yield findingOf("warning", {
      at: key.token,
      rule: RULE,
      problem: `this block is on port ${key.port}, but the Service leads port ${DNS_PORT} to ${entrance} and nothing to ${key.port}, so it gets no query for ${zone}`,
      suggestion: key.scheme === "dns" ? `write ":${entrance}" after the zone` : `add port ${key.port} to the Service`,
    });
  }
}

function isOnLoopback({ settings: { addresses = [""] } }: PlannedBlock): boolean {
  return addresses.map((address) => parseIp(address)).every((ip) => ip && isLoopback(ip));
}

/** `strays` are the Services named kube-dns that select none of the supplied workloads. */
export function* unselectedServer(
  { blocks }: Plan,
  server: ServerContainer,
  strays: readonly Manifest[],
): Iterable<Finding> {
  const { workload, fronts } = server;
  const service = strays.find((each) => mayShareNamespace(each, workload));
  // An excerpt of a workload may leave out its labels.
  if (!service || fronts.length > 0 || !podLabelsOf(workload, podPathOf(server))) return;
  if (!blocks.some((block) => directiveOf(block, "kubernetes"))) return;
  const problem = `does not select the Pods of ${workload.kind} ${quote(workload.name)}, nor any other that was supplied, so nothing answers`;
  yield inService(service, ["selector"], problem, "make the selector and the Pods' labels agree");
}

function inService(service: Manifest, path: FieldPath, problem: string, fix: string): Finding {
  const what = { severity: "warning", rule: RULE, problem: `Service ${quote(service.name)} ${problem}`, fix } as const;
  return findingIn(service, ["spec", ...path], what);
}
