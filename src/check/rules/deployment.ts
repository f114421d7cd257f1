import { type HostPort, readHostPort } from "../../corefile/arguments.ts";
import type { Complaint, Directive } from "../../corefile/syntax.ts";
import { isLoopback, parseIp } from "../../dns/ip.ts";
import type { Plan } from "../../server/plan.ts";
import { formatDuration, parseDuration } from "../../text/duration.ts";
import { quote } from "../../text/printable.ts";
import type { Server } from "../servers.ts";
import { directivesOf, ifValid, optionsOf } from "./block.ts";

const ENDPOINTS = [
  { path: "/ready", plugin: "ready", defaultPort: 8181 },
  { path: "/health", plugin: "health", defaultPort: 8080 },
] as const;

const PROBES = [
  ["startupProbe", "Pods never start"],
  ["livenessProbe", "Pods keep being restarted"],
  ["readinessProbe", "Pods never turn ready"],
] as const;

export function* probeUnserved(plan: Plan, { workload, container, containerPath }: Server): Iterable<Complaint> {
  for (const [probe, effect] of PROBES) {
    const request = container[probe]?.httpGet;
    const path = `/${request?.path.replace(/^\/|\?.*/g, "")}`;
    const endpoint = ENDPOINTS.find((candidate) => candidate.path === path);
    if (!request || !endpoint) continue;
    const { plugin, defaultPort } = endpoint;
    const port = container.ports.find(({ name }) => name === request.port)?.containerPort ?? Number(request.port);
    const served = everywhere(plan, plugin).map(({ args: [address] }) =>
      address ? ifValid(() => readHostPort(address)) : { host: "", port: defaultPort },
    );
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

export function* lameduckOverGrace(plan: Plan, { workload, pod }: Server): Iterable<Complaint> {
  const lameducks = everywhere(plan, "health").flatMap((health) => optionsOf(health, "lameduck").slice(-1));
  const totalMs = lameducks.reduce((sum, { args }) => sum + (parseDuration(args[0]?.text ?? "") ?? 0), 0);
  const graceSeconds = pod.terminationGracePeriodSeconds;
  if (!lameducks[0] || totalMs === 0 || totalMs < graceSeconds * 1000) return;
  yield {
    at: lameducks[0].name,
    rule: "lameduck-over-grace",
    problem: `lameduck lasts ${formatDuration(totalMs)}${lameducks.length > 1 ? " over all blocks" : ""}, but the Pods of ${workload.kind} ${quote(workload.name)} are killed after ${graceSeconds}s, before they have drained`,
    suggestion: `set terminationGracePeriodSeconds to ${Math.ceil(totalMs / 1000) + 10} or more, or shorten lameduck`,
  };
}

function everywhere({ blocks }: Plan, name: string): Directive[] {
  return blocks.flatMap((block) => directivesOf(block, name));
}

/** Unless the probe names a host, the kubelet asks the Pod's own address. */
function reaches(probed: string | undefined, { host }: HostPort): boolean {
  const ip = parseIp(host);
  return probed !== undefined || !(host === "localhost" || (ip && isLoopback(ip)));
}
