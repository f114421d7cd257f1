import { expect } from "vitest";
import { getJson, kubectl, NODE } from "./cluster.ts";
import { addressOf, eventually } from "./lookups.ts";

const BUSYBOX = process.env.PORTOLAN_E2E_BUSYBOX_IMAGE ?? "docker.io/library/busybox:1";

/** Takes away one Pod's route to the API server. The route outlives a restart of its containers. */
async function cutOff({ namespace, name }) {
  const apiServer = await addressOf("default", "service/kubernetes");
  const securityContext = { runAsNonRoot: false, runAsUser: 0, capabilities: { add: ["NET_ADMIN"] } };
  const cutter = {
    name: "cut",
    image: BUSYBOX,
    command: ["ip", "route", "add", "unreachable", apiServer],
    securityContext,
  };
  const patch = JSON.stringify({ spec: { ephemeralContainers: [cutter] } });
  await kubectl("patch", "pod", "-n", namespace, name, "--subresource=ephemeralcontainers", "-p", patch);
  await eventually(async () => {
    const { status } = await getJson("pod", "-n", namespace, name);
    expect(status.ephemeralContainerStatuses).toMatchObject([{ state: { terminated: { exitCode: 0 } } }]);
  });
}

/** Resolves once the Pod's server has started again, and has failed to reach the API server. */
export async function restartWithoutApiServer({ metadata, spec }) {
  const [{ name: server }] = spec.containers;
  const inServer = ["-n", metadata.namespace, metadata.name, "-c", server];
  await cutOff(metadata);
  // The server ends at once, and takes this command with it.
  await kubectl("exec", ...inServer, "--", NODE, "-e", 'process.kill(1, "SIGQUIT")').catch(() => {});
  await eventually(async () => {
    const { containerStatuses } = (await getJson("pod", "-n", metadata.namespace, metadata.name)).status;
    expect(containerStatuses.find(({ name }) => name === server).restartCount).toBe(1);
    const log = await kubectl("logs", ...inServer);
    expect(log).toMatch(/^Portolan-/m);
    expect(log).toMatch(/cannot list services/);
  });
}
