// Whether a DNS Service has what clients use: port 53, over both UDP and TCP. That shows even without a Corefile.
import { DNS_PORT } from "../../dns/message.ts";
import type { Front, FrontPort } from "../../installation/fronts.ts";
import type { Plan } from "../../server/plan.ts";
import type { Finding } from "../finding.ts";
import { inService, plainPortsOf } from "./service-ports.ts";

const LACKS = { TCP: "replies that are too large for UDP never arrive", UDP: "ordinary queries get no answer" };

/** `fronts` lead to the same Pods. */
export function* missingProtocols(fronts: readonly Front[], plan: Plan | undefined): Iterable<Finding> {
  const plainPorts = plainPortsOf(plan?.blocks ?? []);
  const lone = fronts.flatMap(lonePortsOf);
  // A load balancer that cannot mix protocols gets a Service for each.
  const halves = new Set(lone.map(({ port, protocol }) => `${port} ${protocol}`));
  for (const { service, index, port, protocol, lacking, target, targetPort } of lone) {
    if (!(port === DNS_PORT || plainPorts.has(target ?? 0)) || halves.has(`${port} ${lacking}`)) continue;
    yield inService(
      service,
      ["ports", index],
      `has port ${port} for ${protocol} and not for ${lacking}, so ${LACKS[lacking]}`,
      `add {name: dns-${lacking.toLowerCase()}, port: ${port}, protocol: ${lacking}, targetPort: ${target ?? targetPort}} to its ports`,
    );
  }
  for (const { service, ports } of fronts) {
    // An excerpt of a Service may leave out its ports.
    if (service.name !== "kube-dns" || ports.length === 0 || ports.some(({ port }) => port === DNS_PORT)) continue;
    const problem = `has no port ${DNS_PORT}, and Pods ask no other, so nothing answers`;
    yield inService(service, ["ports"], problem, `write "port: ${DNS_PORT}", and the server's port as "targetPort"`);
  }
}

/** A port that its Service has for one protocol alone. */
interface LonePort extends FrontPort, Pick<Front, "service"> {
  readonly index: number;
  readonly lacking: keyof typeof LACKS;
}

function lonePortsOf({ service, ports }: Front): LonePort[] {
  const present = new Set(ports.map(({ port, protocol }) => `${port} ${protocol}`));
  return ports.flatMap((each, index) => {
    const lacking = each.protocol === "TCP" ? "UDP" : "TCP";
    return present.has(`${each.port} ${lacking}`) ? [] : { ...each, service, index, lacking };
  });
}
