import { joinHostPort } from "../text/host-port.ts";
import { listNames } from "../text/list-names.ts";
import { MIB } from "../text/numbers.ts";
import type { Pod } from "./pod.ts";
import type { DeclaredPort, DeclaredService, ServiceName } from "./service.ts";
import { isSameService } from "./service-names.ts";

type Variable = readonly [name: string, value: string];

export interface ServiceEnvironment {
  /** Sorted by name. */
  readonly variables: readonly Variable[];
  readonly warnings: readonly string[];
}

type Addressed = Extract<DeclaredService, { kind: "addressed" }>;

export const API_SERVICE: ServiceName = { name: "kubernetes", namespace: "default" };

/** What execve(2) takes of arguments and variables whatever the stack's limit is. Programs size buffers by it. */
const ASSURED_BYTES = 128 * 1024;
/** A quarter of the usual stack. */
const USUAL_MAX_BYTES = 2 * MIB;
/** The kernel counts one for each variable. */
const POINTER_BYTES = 8;
const TYPICAL_ADDRESS = "10.96.100.100";

function isApiService(service: ServiceName): boolean {
  return isSameService(service, API_SERVICE);
}

/** Whether the kubelet tells this Pod of the Service, provided that it has a cluster IP. */
export function isLinked(pod: Pod, service: ServiceName): boolean {
  return isApiService(service) || (pod.enableServiceLinks && service.namespace === pod.namespace);
}

/** The variables that the kubelet gives each of a Pod's containers. */
export function serviceEnvironment(pod: Pod, services: readonly DeclaredService[]): ServiceEnvironment {
  const linked = services.filter((service) => isLinked(pod, service));
  const unallocated = linked.filter(({ kind }) => kind === "unallocated");
  const warnings = unallocated.length > 0 ? [describeUnallocated(unallocated)] : [];
  if (!linked.some(isApiService)) {
    warnings.push('Service "kubernetes" of namespace "default" was not found, so KUBERNETES_* is left out');
  }
  // A Service of the Pod's own namespace that is called "kubernetes" takes the place of the real one.
  const inOrder = [...linked.filter(isApiService), ...linked.filter((service) => !isApiService(service))];
  const byName = new Map(inOrder.filter((service) => service.kind === "addressed").map((one) => [one.name, one]));
  const variables = new Map([...byName.values()].flatMap(variablesOf));
  warnings.push(...sizeWarnings([...variables, ...unallocated.flatMap(futureVariablesOf)], unallocated.length > 0));
  return { variables: [...variables].sort(([a], [b]) => (a < b ? -1 : 1)), warnings };
}

/** A script would take a made-up address for a real one, so none is printed. */
function describeUnallocated(services: readonly ServiceName[]): string {
  const names = listNames(services.map(({ name }) => `"${name}"`));
  return services.length === 1
    ? `Service ${names} has no clusterIP yet, so its variables are left out`
    : `${services.length} Services have no clusterIP yet, so their variables are left out: ${names}`;
}

/** Only their size counts. */
function futureVariablesOf(service: DeclaredService): Variable[] {
  const [first, ...others] = service.ports;
  return first ? variablesOf({ name: service.name, clusterIp: TYPICAL_ADDRESS, ports: [first, ...others] }) : [];
}

function sizeWarnings(variables: readonly Variable[], isForecast: boolean): string[] {
  const bytes = variables.reduce((sum, [name, value]) => sum + `${name}=${value}\0`.length + POINTER_BYTES, 0);
  if (bytes <= ASSURED_BYTES) return [];
  const size = bytes < MIB ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / MIB).toFixed(1)} MiB`;
  const effect =
    bytes > USUAL_MAX_BYTES
      ? 'Linux usually allows 2 MiB, so the container fails to start with "argument list too long"'
      : "above 128 KiB some programs fail or start slowly, and at 2 MiB the container does not start";
  const take = isForecast ? "will take about" : "take";
  return [
    `the ${variables.length} variables ${take} ${size}; ${effect}; set enableServiceLinks: false in the Pod's spec`,
  ];
}

function variablesOf({ name, clusterIp, ports }: Pick<Addressed, "name" | "clusterIp" | "ports">): Variable[] {
  const prefix = variableName(name);
  const url = ({ protocol, port }: DeclaredPort): string =>
    `${protocol.toLowerCase()}://${joinHostPort(clusterIp, port)}`;
  const variables: Variable[] = [
    [`${prefix}_SERVICE_HOST`, clusterIp],
    [`${prefix}_SERVICE_PORT`, String(ports[0].port)],
    [`${prefix}_PORT`, url(ports[0])],
  ];
  for (const port of ports) {
    if (port.name) variables.push([`${prefix}_SERVICE_PORT_${variableName(port.name)}`, String(port.port)]);
    // As `docker run --link` named them.
    const link = `${prefix}_PORT_${port.port}_${port.protocol}`;
    variables.push(
      [link, url(port)],
      [`${link}_PROTO`, port.protocol.toLowerCase()],
      [`${link}_PORT`, String(port.port)],
      [`${link}_ADDR`, clusterIp],
    );
  }
  return variables;
}

function variableName(name: string): string {
  return name.toUpperCase().replaceAll("-", "_");
}
