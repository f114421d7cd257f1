import { afterAll, beforeAll, expect, test } from "vitest";
import { IMAGE, kubectl } from "./cluster.ts";
import { testInspection } from "./inspection.ts";
import { installKubeDns, removeKubeDns } from "./kube-dns.ts";
import { processStatus, testLookups, testRollout } from "./lookups.ts";

const DEPLOYMENT = "deployment/coredns";

beforeAll(() => installKubeDns({ image: IMAGE }));
afterAll(() => removeKubeDns());

test("in kubeadm's Deployment the server is not root, gains no privilege, and has one capability", async ({
  annotate,
}) => {
  const NET_BIND_SERVICE = "0000000000000400";
  const expected = { Uid: "65532", NoNewPrivs: "1", CapBnd: NET_BIND_SERVICE, CapPrm: NET_BIND_SERVICE };
  const status = await processStatus("kube-system", DEPLOYMENT);
  expect(status).toMatchObject(expected);
  // Some runtimes open all ports to all users, and then the capability is never raised.
  await annotate(`effective capabilities: ${status.CapEff}`);
  expect(await kubectl("logs", "-n", "kube-system", DEPLOYMENT)).not.toMatch(/dgram|WARNING|ERROR/);
});

test("portolan's other commands run in the Pod", async () => {
  await kubectl("exec", "-n", "kube-system", DEPLOYMENT, "--", "portolan", "check", "-conf", "/etc/coredns/Corefile");
});

testLookups();
testInspection();
// kubeadm's lameduck ends before its readiness probe has failed. Until the kubelet reports the exit, conntrack then
// sends a reused source port to the dead Pod, whatever server it ran.
testRollout("kube-system", DEPLOYMENT, "k8s-app=kube-dns", { sourcePorts: "unique" });
