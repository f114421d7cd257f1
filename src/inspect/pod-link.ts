import type { Duplex } from "node:stream";
import { ADMIN_PORT } from "../admin/protocol.ts";
import { parsePort } from "../corefile/keys.ts";
import { ApiError } from "../kube/api-error.ts";
import type { KubeClient } from "../kube/client.ts";
import { forwardPort } from "../kube/port-forward/index.ts";
import { flagValue } from "../manifests/container-flags.ts";
import { withinTime } from "../scheduling/waiting.ts";
import type { AdminLink } from "./admin-client.ts";
import type { Pod } from "./pod.ts";

/** The API server would wait half a minute for a dead node. */
const NODE_TIMEOUT_MS = 6000;
const COREDNS_IMAGE = /coredns[^/]*$/;

/** The way to a Pod's admin port through the API server. */
export function podLink(client: KubeClient, pod: Pod): AdminLink {
  return {
    async connect(signal): Promise<Duplex> {
      const forwarding = forwardPort(client, pod.metadata, adminPortOf(pod), signal);
      return withinTime(NODE_TIMEOUT_MS, "reaching its node", forwarding).catch((error) => {
        throw error instanceof ApiError ? new Error(problemOf(error, pod), { cause: error }) : error;
      });
    },
    whenRefused: whyRefused(pod),
  };
}

/** The image's name only explains a refusal, as kubeadm can be made to run any image under CoreDNS's. */
function whyRefused({ spec, status }: Pod): string {
  if (status?.phase === "Pending") return "it is not running yet";
  if (spec.containers.some(({ image = "" }) => COREDNS_IMAGE.test(image)))
    return "it runs CoreDNS, which has no admin port";
  return "no admin port: the server is not running, or is too old to have one";
}

/** Throws if the Pod shows that it has none. */
function adminPortOf({ spec }: Pod): number {
  if (!spec.nodeName) throw new Error("it is not running: no node has been found for it");
  const address = spec.containers.map((container) => flagValue(container, "admin")).find(Boolean);
  if (address === "off") throw new Error("its admin port is turned off by -admin off");
  // Here the forwarded port would be the node's, and whatever listens on it someone else's.
  if (address === undefined && spec.hostNetwork) {
    throw new Error(`its admin port is off under hostNetwork; add -admin 127.0.0.1:${ADMIN_PORT} to its args`);
  }
  return parsePort(address?.split(":").at(-1) ?? "") ?? ADMIN_PORT;
}

function problemOf({ fault, problem }: ApiError, { metadata, status }: Pod): string {
  if (fault === "forbidden") return `you may not create pods/portforward in ${metadata.namespace}; ask for that right`;
  if (status?.phase === "Pending") return "it is not running yet";
  return fault === "not-found" ? "the Pod is gone" : `cannot forward a port: ${problem.replace(/\s+/g, " ")}`;
}
