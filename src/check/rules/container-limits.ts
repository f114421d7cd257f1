// Whether the container allows the server what its Corefile needs.

import type { Complaint } from "../../corefile/syntax.ts";
import { type Ip, parseIp } from "../../dns/ip.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { ServerContainer } from "../../installation/servers.ts";
import { parseQuantity } from "../../kube/quantity.ts";
import { fieldAt } from "../../manifests/manifest.ts";
import { LEAST_MEMORY_MIB, THREAD_MEMORY_MIB } from "../../memory/needs.ts";
import { readPod } from "../../pod/pod.ts";
import type { Plan } from "../../server/plan.ts";
import { MIB } from "../../text/numbers.ts";
import { quote } from "../../text/printable.ts";
import type { Finding } from "../finding.ts";
import { directiveOf } from "./block.ts";
import { inContainer } from "./container.ts";
import { portUsesOf } from "./ports.ts";

const MEMORY_LIMIT = ["resources", "limits", "memory"];
/** As the chart has it. */
const ADVISED_MIB = { first: 170, further: 70 };
const FIRST_UNPRIVILEGED_PORT = 1024;
const PORT_SYSCTL = "net.ipv4.ip_unprivileged_port_start";

export function* memoryTooLow(server: ServerContainer, plan: Plan | undefined): Iterable<Finding> {
  const written = fieldAt(server.workload.object, [...server.containerPath, ...MEMORY_LIMIT]);
  if (typeof written !== "string" && typeof written !== "number") return;
  const thousandths = parseQuantity(String(written));
  if (thousandths === undefined) {
    const problem = `the memory limit ${quote(String(written))} is not an amount, so Kubernetes refuses the workload`;
    yield inContainer(server, MEMORY_LIMIT, "error", problem, "write it like 170Mi");
    return;
  }
  // A bare `multisocket` goes by the node's cores, which are not known here.
  const threads = (plan?.blocks ?? []).reduce(
    (most, block) => Math.max(most, pluginOf(block, "multisocket")?.options ?? 1),
    1,
  );
  const neededMib = LEAST_MEMORY_MIB + (threads - 1) * THREAD_MEMORY_MIB;
  if (thousandths === 0 || thousandths / 1000 >= neededMib * MIB) return;
  const problem = `the memory limit is ${written}, and the server needs ${neededMib}Mi${threads > 1 ? ` with ${threads} threads` : ""} before it holds any data, so it will not start, or be killed`;
  const fix = `allow ${ADVISED_MIB.first + (threads - 1) * ADVISED_MIB.further}Mi`;
  yield inContainer(server, MEMORY_LIMIT, "warning", problem, fix);
}

/** Not an error, since some runtimes let any process open any port. */
export function* privilegedPort(server: ServerContainer, { blocks }: Plan): Iterable<Finding> {
  const { privileged, capabilities } = server.container.securityContext;
  const hasIt = (names: readonly string[]): boolean =>
    names.some((name) => /^(ALL|(CAP_)?NET_BIND_SERVICE)$/i.test(name));
  if (privileged || !hasIt(capabilities.drop) || hasIt(capabilities.add)) return;
  const sysctl = server.pod.securityContext.sysctls.find(({ name }) => name.replaceAll("/", ".") === PORT_SYSCTL);
  const first = sysctl ? Number(sysctl.value) : FIRST_UNPRIVILEGED_PORT;
  const port = blocks.flatMap(portUsesOf).find((use) => use.port < first)?.port;
  if (port === undefined) return;
  yield inContainer(
    server,
    ["securityContext", "capabilities"],
    "warning",
    `the container drops NET_BIND_SERVICE, so unless the node's runtime frees the low ports, the server cannot open port ${port} and will not start`,
    `add that capability, or set the Pod's sysctl ${PORT_SYSCTL} to "${port}"`,
  );
}

/** A Service's address is on no interface of the Pod's. A cache on the node's network may be given it. */
export function* serviceAddressBound({ workload, addresses }: ServerContainer, { blocks }: Plan): Iterable<Complaint> {
  if (readPod(workload, "default").hostNetwork) return;
  const ofServices = new Set<Ip | undefined>(addresses);
  for (const block of blocks) {
    const bind = directiveOf(block, "bind");
    const address = block.settings.addresses?.find((each) => ofServices.has(parseIp(each)));
    if (!bind || !address) continue;
    const problem = `${address} is the address of the Service, which the Pod does not have, so the server will not start`;
    yield { at: bind.name, rule: "container", problem, suggestion: "remove bind" };
  }
}
