// Whether what is sent to the DNS Service reaches a block, and whether each block is reached.

import type { ServerKey } from "../../corefile/keys.ts";
import { isLoopback } from "../../dns/ip.ts";
import { DNS_PORT } from "../../dns/message.ts";
import { type Front, type FrontPort, podLabelsOf } from "../../installation/fronts.ts";
import { podPathOf } from "../../installation/installation.ts";
import { mayShareNamespace } from "../../installation/namespaced.ts";
import { type ServerContainer, sidecarPortsOf } from "../../installation/servers.ts";
import type { Manifest } from "../../manifests/manifest.ts";
import type { FieldPath } from "../../manifests/yaml.ts";
import { readPod } from "../../pod/pod.ts";
import type { Plan, PlannedBlock } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import { type Finding, findingIn, findingOf } from "../finding.ts";
import { directiveOf } from "./block.ts";
import { forwardsOf } from "./forwarding.ts";
import { portUsesOf } from "./ports.ts";
import { isOnLoopback } from "./survey.ts";
import { describeZone } from "./zones.ts";

const RULE = "service-ports";
/** Those of DNS over TLS and over HTTPS. */
const ENCRYPTED_PORTS = [853, 443];

export function* servicePorts({ blocks }: Plan, server: ServerContainer): Iterable<Finding> {
  const reachable = blocks.filter((block) => !isOnLoopback(block));
  const plainPorts = plainPortsOf(reachable);
  const encryptedPorts = reachable.flatMap(({ keys }) =>
    keys.flatMap(({ scheme, port }) => (scheme === "dns" ? [] : port)),
  );
  const tcpPorts = new Set(reachable.flatMap(portUsesOf).map(({ port }) => port));
  const sidecarPorts = sidecarPortsOf(server);

  for (const front of server.fronts) {
    const udpPorts = new Set(front.ports.flatMap(({ port, protocol }) => (protocol === "UDP" ? port : [])));
    const told = new Set<number | string>();
    for (const [index, { port, targetPort, target = 0 }] of front.ports.entries()) {
      // Other ports are for metrics, which stock Services list whether the Corefile serves them or not.
      const isPlain = port === DNS_PORT || udpPorts.has(port);
      if (!isPlain && !ENCRYPTED_PORTS.includes(port)) continue;
      const isServed = sidecarPorts.has(target) || (isPlain ? plainPorts : tcpPorts).has(target);
      if (isServed || told.has(target || targetPort)) continue;
      told.add(target || targetPort);
      yield deadEnd(front, index, (isPlain ? [...plainPorts] : encryptedPorts)[0]);
    }
  }

  // If the Service reaches no block at all, that has been told, or a sidecar stands between.
  const ports = server.fronts.flatMap((front) => front.ports);
  const entrance = ports.find((each) => each.port === DNS_PORT && plainPorts.has(each.target ?? 0))?.target;
  if (entrance) yield* unreachedBlocks(blocks, server, entrance);
}

export function plainPortsOf(blocks: readonly PlannedBlock[]): Set<number> {
  return new Set(blocks.flatMap(({ keys }) => keys.flatMap(({ scheme, port }) => (scheme === "dns" ? port : []))));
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

/** `strays` are the cluster's DNS Services that select none of the supplied workloads. */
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

export function inService(service: Manifest, path: FieldPath, problem: string, fix: string): Finding {
  const what = { severity: "warning", rule: RULE, problem: `Service ${quote(service.name)} ${problem}`, fix } as const;
  return findingIn(service, ["spec", ...path], what);
}
