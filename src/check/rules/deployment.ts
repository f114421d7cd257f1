import type { HostPort } from "../../corefile/arguments.ts";
import type { Complaint } from "../../corefile/syntax.ts";
import { isLoopback, parseIp } from "../../dns/ip.ts";
import { isTrial, type ServerContainer } from "../../installation/servers.ts";
import type { Plan } from "../../server/plan.ts";
import { formatDuration } from "../../text/duration.ts";
import { quote } from "../../text/printable.ts";
import { isRefused, lineOf, pluginOf } from "./block.ts";

const ENDPOINTS = [
  { path: "/ready", plugin: "ready", defaultPort: 8181 },
  { path: "/health", plugin: "health", defaultPort: 8080 },
] as const;

const PROBES = [
  ["startupProbe", "Pods never start"],
  ["livenessProbe", "Pods keep being restarted"],
  ["readinessProbe", "Pods never turn ready"],
] as const;

export function* probeUnserved(
  plan: Plan,
  { workload, container, containerPath }: ServerContainer,
): Iterable<Complaint> {
  for (const [probe, effect] of PROBES) {
    const request = container[probe]?.httpGet;
    const path = `/${request?.path.replace(/^\/|\?.*/g, "")}`;
    const endpoint = ENDPOINTS.find((candidate) => candidate.path === path);
    if (!request || !endpoint) continue;
    const { plugin, defaultPort } = endpoint;
    const port = container.ports.find(({ name }) => name === request.port)?.containerPort ?? Number(request.port);
    const served = plan.blocks.flatMap((block) => {
      const parsed = pluginOf(block, plugin);
      return parsed || isRefused(block, plugin) ? [parsed?.options.address] : [];
    });
    // An address that cannot be read has a finding of its own.
    if (served.some((address) => !address || (address.port === port && reaches(request.host, address)))) continue;

    const [other] = served;
    const isNamed = Number.isNaN(port);
    const repair = other
      ? `${plugin} listens on ${other.host}:${other.port}: correct that, or the probe`
      : `add "${plugin}${port === defaultPort ? "" : ` :${port}`}" to a server block`;
    yield {
      at: { file: workload.file, line: workload.locate([...containerPath, probe, "httpGet", "port"])?.line ?? 1 },
      rule: "probe-unserved",
      problem: isNamed
        ? `the ${probe} names the port ${quote(String(request.port))}, which the container lacks, so ${effect}`
        : `the ${probe} asks for ${path} on port ${port}, where no block serves it to the kubelet, so ${effect}`,
      suggestion: isNamed ? `write the number of the port that ${plugin} listens on` : repair,
    };
  }
}

export function* lameduckOverGrace(plan: Plan, { workload, pod, container }: ServerContainer): Iterable<Complaint> {
  if (isTrial(container)) return;
  const lameducks = plan.blocks
    .flatMap((block) => pluginOf(block, "health") ?? [])
    .filter(({ options }) => options.lameduckMs > 0);
  const totalMs = lameducks.reduce((sum, { options }) => sum + options.lameduckMs, 0);
  const graceSeconds = pod.terminationGracePeriodSeconds;
  if (!lameducks[0] || totalMs < graceSeconds * 1000) return;
  yield {
    at: lineOf(lameducks[0].directives, "lameduck").name,
    rule: "lameduck-over-grace",
    problem: `lameduck lasts ${formatDuration(totalMs)}${lameducks.length > 1 ? " over all blocks" : ""}, but the Pods of ${workload.kind} ${quote(workload.name)} are killed after ${graceSeconds}s, before they have drained`,
    suggestion: `set terminationGracePeriodSeconds to ${Math.ceil(totalMs / 1000) + 10} or more, or shorten lameduck`,
  };
}

/** Unless the probe names a host, the kubelet asks the Pod's own address. */
function reaches(probed: string, { host }: HostPort): boolean {
  const ip = parseIp(host);
  return probed !== "" || !(host === "localhost" || (ip && isLoopback(ip)));
}
