import { afterAll, beforeAll, expect, test } from "vitest";
import { describeWithApiServer } from "../support/api-server.ts";
import { BINDING, DAEMON_SET, DNS, eventually, named, SERVICE, startCluster } from "./cluster.ts";
import { server } from "./specs.ts";

const inSystem = (apiVersion, kind, name = "portolan-dns") => named(apiVersion, kind, name, "kube-system");
const KUBE_DNS = inSystem("v1", "Service", "kube-dns");
const ADOPTED = {
  daemonSet: inSystem("apps/v1", "DaemonSet"),
  configMap: inSystem("v1", "ConfigMap"),
  account: inSystem("v1", "ServiceAccount"),
};
const adopt = (name = "kube-dns") => ({ service: { adopt: { namespace: "kube-system", name } } });
const dnsPorts = (udp, tcp) => [
  { name: "udp", port: 53, protocol: "UDP", targetPort: udp },
  { name: "tcp", port: 53, protocol: "TCP", targetPort: tcp },
];
const [OLD, OURS] = [["coredns-66bc5c9577-abcde"], ["portolan-dns-aaaaa", "portolan-dns-bbbbb", "portolan-dns-ccccc"]];

describeWithApiServer("adopting a Service", () => {
  let cluster: Awaited<ReturnType<typeof startCluster>>;
  let operator: ReturnType<typeof cluster.startOperator>;
  const podTemplate = async () => (await cluster.get(ADOPTED.daemonSet)).spec.template;
  const corefile = async () => (await cluster.get(ADOPTED.configMap)).data.Corefile;
  const says = (type, text) => eventually(async () => expect((await cluster.condition(type)).message).toContain(text));

  /** Does the EndpointSlice controller's part. */
  function reportEndpoints(ready, unready = []) {
    const slice = inSystem("discovery.k8s.io/v1", "EndpointSlice", "kube-dns-1");
    const endpoints = [...ready, ...unready].map((name, at) => ({
      addresses: [`10.244.0.${at + 1}`],
      conditions: { ready: ready.includes(name) },
      targetRef: { kind: "Pod", name },
    }));
    const metadata = { ...slice.metadata, labels: { "kubernetes.io/service-name": "kube-dns" } };
    return cluster.apply({ ...slice, metadata, addressType: "IPv4", endpoints });
  }

  beforeAll(async () => {
    cluster = await startCluster();
    const spec = { clusterIP: "10.96.0.10", selector: { "k8s-app": "kube-dns" }, ports: dnsPorts(53, 53) };
    await cluster.apply({ ...KUBE_DNS, spec });
    await reportEndpoints(OLD);
    operator = cluster.startOperator();
    await cluster.reasonBecomes("Degraded", "ClusterIPInUse");
  });
  afterAll(() => cluster?.close());

  test("lookups are not said to fail while another DNS has the address", async () => {
    const message = expect.stringContaining("kube-system/kube-dns");
    expect(await cluster.condition("Available")).toMatchObject({ status: "Unknown", message });
    await reportEndpoints([], OLD);
    await cluster.reasonBecomes("Available", "NoService");
    await reportEndpoints(OLD);
  });

  test("needs the overlay, and starts once that is applied", async () => {
    await cluster.setSpec({ ...adopt(), servers: [server()] });
    await says("Degraded", "needs the rights of the overlay deploy/adopt");
    expect(await cluster.get(ADOPTED.daemonSet)).toBeUndefined();
    const written = await cluster.writesDuring(async () => {
      await cluster.kubectl("apply", "-k", "deploy/adopt");
      await eventually(async () => expect(await cluster.get(DAEMON_SET)).toBeUndefined());
    });
    expect(written).not.toContain("services");
    expect((await cluster.get(DNS)).status.clusterIP).toBe("10.96.0.10");
    expect(await cluster.get(SERVICE)).toBeUndefined();
    expect(await corefile()).toContain("corp.example:5353");
  });

  test("makes Pods with the label and the port that NetworkPolicies name, under the restricted level", async () => {
    const { metadata, spec } = await podTemplate();
    expect(metadata.labels["k8s-app"]).toBe("kube-dns");
    expect(spec.containers[0].ports.map(({ containerPort }) => containerPort)).toEqual([53, 53, 9153]);
    expect(spec.containers[0].args.join(" ")).toContain("-dns.remap 5353:53");
    await cluster.apply({ ...named("v1", "Pod", "restricted", "portolan-dns"), spec });
    const account = `system:serviceaccount:kube-system:${spec.serviceAccountName}`;
    expect(await cluster.kubectl("auth", "can-i", "watch", "endpointslices", "-A", "--as", account)).toBe("yes\n");
  });

  test("says that the old Deployment can go only once every new Pod serves", async () => {
    await cluster.reportPods(2, ADOPTED.daemonSet);
    await reportEndpoints([...OLD, ...OURS.slice(1)], OURS.slice(0, 1));
    await says("Adopted", "2 of 3 DNS Pods serve Service kube-system/kube-dns. Keep the old DNS running.");
    await cluster.reportPods(3, ADOPTED.daemonSet);
    await reportEndpoints([...OLD, ...OURS]);
    await says("Adopted", "can be scaled to zero");
    expect(await cluster.kubectl("get", "dns")).toMatch(/10\.96\.0\.10 +True +False +False +OldDNSCanBeScaledDown/);
    await reportEndpoints(OURS, OLD);
    await cluster.reasonBecomes("Adopted", "AsExpected");
  });

  test("holds through an invalid spec and a new leader, with no write", async () => {
    await cluster.setSpec({ ...adopt(), servers: [server()], resources: { limits: { cpu: "0.5" } }, snapshot: false });
    await cluster.reportPods(3, ADOPTED.daemonSet);
    await cluster.setSpec({ ...adopt(), servers: [server({}, { upstreams: ["10.96.0.10"] })] });
    await cluster.reasonBecomes("Degraded", "InvalidSpec");
    await cluster.reasonBecomes("Progressing", "AsExpected");
    const written = await cluster.writesDuring(async () => {
      operator = await cluster.restart(operator);
    });
    expect(written.filter((resource) => resource !== "events")).toEqual([]);
  });

  test("is not forgotten with a binding that is lost unseen, while a canary holds a change", async () => {
    await operator.stop();
    await cluster.delete(BINDING);
    await cluster.replaceSpec({ ...adopt(), rollout: { canary: true } });
    operator = cluster.startOperator();
    await says("Progressing", "canary");
    await eventually(async () => expect((await cluster.get(BINDING)).subjects).toHaveLength(2));
  });

  test("keeps the last Pods behind the Service as they are, even if the resource is deleted unseen", async () => {
    await operator.stop();
    await cluster.delete(DNS);
    operator = cluster.startOperator();
    await says("Adopted", "Scale the old Deployment up");
    await cluster.delete(ADOPTED.configMap, ADOPTED.daemonSet);
    await eventually(async () => expect(await corefile()).toContain("corp.example:5353"));
    expect((await eventually(podTemplate)).spec.containers[0].resources.limits).toEqual({ cpu: "500m" });
  });

  test("goes on giving back under a new leader, whatever the spec has become", async () => {
    await cluster.setSpec({ clusterTTL: "9h" });
    await cluster.reasonBecomes("Degraded", "InvalidSpec");
    const written = await cluster.writesDuring(async () => {
      operator = await cluster.restart(operator);
    });
    expect(written.filter((resource) => resource !== "events")).toEqual([]);
    await cluster.setSpec({});
  });

  test("gives the Service back once another Pod is ready, and leaves nothing behind after its Pods", async () => {
    const pod = inSystem("v1", "Pod", OURS[0]);
    const { metadata, spec } = await podTemplate();
    await cluster.apply({ ...pod, metadata: { ...pod.metadata, labels: metadata.labels }, spec });
    await cluster.writesDuring(async () => {
      await reportEndpoints([...OLD, ...OURS]);
      await eventually(async () => expect(await cluster.get(ADOPTED.daemonSet)).toBeUndefined());
    });
    expect(await cluster.get(ADOPTED.account)).toBeDefined();
    await cluster.delete(pod);
    await eventually(async () => expect(await cluster.condition("Adopted")).toBeUndefined());
    for (const object of Object.values(ADOPTED)) expect(await cluster.get(object)).toBeUndefined();
    await eventually(async () => expect((await cluster.get(BINDING)).subjects).toHaveLength(1));
    expect((await cluster.get(BINDING)).metadata.annotations ?? {}).toEqual({});
    expect((await cluster.get(KUBE_DNS)).spec.selector).toEqual({ "k8s-app": "kube-dns" });
  });

  test.for([
    { name: "absent", says: "does not exist" },
    { name: "manual", spec: { ports: dnsPorts(53, 53) }, says: "has no selector" },
    { name: "web", spec: { selector: { a: "b" }, ports: [{ port: 80 }] }, says: "has no UDP port 53" },
    { name: "split", spec: { selector: { a: "b" }, ports: dnsPorts(53, 54) }, says: "one port for both" },
  ])("refuses a Service that $says", async ({ name, spec, says: text }) => {
    if (spec) await cluster.apply({ ...inSystem("v1", "Service", name), spec });
    await cluster.setSpec(adopt(name));
    await says("Degraded", `spec.service.adopt: Service kube-system/${name} `);
    expect(await cluster.condition("Degraded")).toMatchObject({
      reason: "AdoptionFailed",
      message: expect.stringContaining(text),
    });
    expect(await cluster.get(ADOPTED.daemonSet)).toBeUndefined();
  });

  test("follows a Service's own labels and ports, and goes on serving a Service of the operator's", async () => {
    await cluster.delete(KUBE_DNS);
    await cluster.setSpec({});
    await eventually(async () => expect(await cluster.get(SERVICE)).toBeDefined());
    const selector = { "app.kubernetes.io/name": "rke2-coredns" };
    await cluster.apply({ ...inSystem("v1", "Service", "rke2"), spec: { selector, ports: dnsPorts("udp-53", 1053) } });
    await cluster.setSpec({ ...adopt("rke2"), logLevel: "Trace" });
    const { metadata, spec } = await eventually(podTemplate);
    expect(metadata.labels).toMatchObject(selector);
    expect(metadata.labels).not.toHaveProperty("k8s-app");
    expect(spec.containers[0].ports[0]).toEqual({ name: "udp-53", containerPort: 1053, protocol: "UDP" });
    expect([await cluster.corefile(), await corefile()]).toEqual(Array(2).fill(expect.stringContaining("class all")));
    expect(await cluster.get(DAEMON_SET)).toBeDefined();
  });
});
