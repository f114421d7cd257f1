import { afterAll, beforeAll, expect, test } from "vitest";
import { describeWithApiServer } from "../support/api-server.ts";
import {
  ACCOUNT,
  BINDING,
  CONFIG_MAP,
  DAEMON_SET,
  DNS,
  eventually,
  IMAGE,
  MANAGED,
  NAMESPACE,
  named,
  ROLE,
  SERVICE,
  startCluster,
} from "./cluster.ts";
import { server } from "./specs.ts";

describeWithApiServer("the operator's objects", () => {
  let cluster: Awaited<ReturnType<typeof startCluster>>;
  let operator: ReturnType<typeof cluster.startOperator>;

  beforeAll(async () => {
    cluster = await startCluster();
    operator = cluster.startOperator();
    await cluster.observes(1);
  });
  afterAll(() => cluster?.close());

  /** Without what the API server changes on every write. */
  async function contentOf(object) {
    const { metadata, status: _, ...content } = await cluster.get(object);
    return { labels: metadata.labels, adopted: metadata.annotations?.["operator.portolan.dev/adopted"], ...content };
  }

  test("come from nothing, labelled, announced and owned by nobody", async () => {
    expect((await cluster.get(DNS)).spec).toEqual({});
    for (const object of MANAGED) {
      const { metadata } = await cluster.get(object);
      expect(metadata.labels).toEqual({ "app.kubernetes.io/managed-by": "portolan-operator" });
      expect(metadata.ownerReferences ?? metadata.finalizers).toBeUndefined();
      expect(metadata.managedFields ?? []).not.toContainEqual(expect.objectContaining({ operation: "Update" }));
    }
    const created = async () => (await cluster.events()).filter((event) => event.startsWith("Normal Created"));
    await eventually(async () => expect(await created()).toHaveLength(MANAGED.length));
    const { template } = (await cluster.get(DAEMON_SET)).spec;
    const { spec } = await cluster.get(SERVICE);
    expect(spec).toMatchObject({ clusterIPs: ["10.96.0.10"], trafficDistribution: "PreferSameNode" });
    expect(template.metadata.labels).toMatchObject(spec.selector);
    expect(template.spec.containers).toMatchObject([{ image: IMAGE, args: ["-conf", "/etc/coredns/Corefile"] }]);
    expect(operator.log()).not.toContain("permission is missing");
  });

  test("make Pods that the restricted Pod Security level admits", async () => {
    const { spec } = (await cluster.get(DAEMON_SET)).spec.template;
    const pod = named("v1", "Pod", "trial", NAMESPACE);
    await expect(cluster.apply({ ...pod, spec: { ...spec, securityContext: {} } })).rejects.toThrow("PodSecurity");
    await cluster.apply({ ...pod, spec });
  });

  test("show their health in kubectl get dns", async () => {
    await cluster.reportPods(0);
    await cluster.reasonBecomes("Degraded", "NoPodsAvailable");
    const rows = (await cluster.kubectl("get", "dns")).split("\n").map((row) => row.split(/ +/).slice(1, 6).join(" "));
    expect(rows[0]).toBe("CLUSTER-IP AVAILABLE PROGRESSING DEGRADED REASON");
    expect(rows[1]).toBe("10.96.0.10 False False True NoPodsAvailable");
    await cluster.reportPods(3);
    await cluster.reasonBecomes("Available", "AsExpected");
    await eventually(async () =>
      expect((await cluster.events()).slice(-2)).toEqual([
        "Warning NoPodsAvailable: No DNS Pod is available.",
        "Normal Recovered: NoPodsAvailable has cleared.",
      ]),
    );
  });

  test("are not written to at rest, after a restart, or for others' additions", async () => {
    const metadata = { labels: { team: "net" }, annotations: { note: "ours" } };
    const written = await cluster.writesDuring(async () => {
      for (const object of MANAGED) await cluster.patch(object, { metadata });
      operator = await cluster.restart(operator);
    });
    expect(written).toEqual([]);
    await cluster.kubectl("rollout", "restart", "-n", NAMESPACE, "daemonset/dns-default");
    await cluster.setSpec({ nodePlacement: { tolerations: [] }, logLevel: "Debug" });
    expect((await cluster.get(CONFIG_MAP)).metadata).toMatchObject(metadata);
    const { generation } = (await cluster.get(DAEMON_SET)).metadata;
    expect(generation).toBe(2);
  });

  const POD = "/spec/template/spec";
  const CONTAINER = `${POD}/containers/0`;
  const set = (path, value, op = "add") => ({ op, path, value });
  const remove = (path) => ({ op: "remove", path });

  test.for(
    [
      ...MANAGED.map((object) => [object, remove("/metadata/labels/app.kubernetes.io~1managed-by")]),
      [CONFIG_MAP, set("/data/Corefile", ". {\n whoami\n}")],
      [CONFIG_MAP, remove("/data")],
      [DAEMON_SET, set(`${CONTAINER}/image`, "other:1")],
      [DAEMON_SET, set(`${CONTAINER}/command`, ["sleep"])],
      [DAEMON_SET, set(`${CONTAINER}/resources/limits`, { memory: "80Mi" })],
      [DAEMON_SET, set(`${CONTAINER}/securityContext/capabilities/add`, ["NET_RAW"])],
      [DAEMON_SET, set(`${CONTAINER}/ports/0/containerPort`, 53)],
      [DAEMON_SET, set(`${CONTAINER}/ports/2/hostPort`, 9153)],
      [DAEMON_SET, set(`${CONTAINER}/volumeMounts/0/subPath`, "Corefile")],
      [DAEMON_SET, set(`${CONTAINER}/readinessProbe`, { tcpSocket: { port: 1 } })],
      [DAEMON_SET, set(`${CONTAINER}/livenessProbe/httpGet/host`, "192.0.2.1")],
      [DAEMON_SET, set(`${POD}/containers/-`, { name: "second", image: "other:1" })],
      [DAEMON_SET, set(`${POD}/volumes/0`, { name: "config", emptyDir: {} }, "replace")],
      [DAEMON_SET, set(`${CONTAINER}/volumeMounts/1/readOnly`, true)],
      [DAEMON_SET, set(`${POD}/hostNetwork`, true)],
      [DAEMON_SET, set(`${POD}/nodeSelector/disk`, "ssd")],
      [DAEMON_SET, set("/spec/updateStrategy", { type: "OnDelete" })],
      [SERVICE, set("/spec/selector/extra", "label")],
      [SERVICE, set("/spec/internalTrafficPolicy", "Local")],
      [SERVICE, set("/spec/ports/0/port", 54)],
      [SERVICE, set("/spec/type", "NodePort")],
      [SERVICE, set("/spec/ipFamilyPolicy", "RequireDualStack")],
      [ROLE, set("/rules/0/resourceNames", ["one"])],
      [BINDING, set("/metadata/annotations/operator.portolan.dev~1adopted", "a/b")],
      [BINDING, set("/subjects/-", { kind: "User", name: "mallory" })],
    ].map(([object, edit]) => ({ object, kind: object.kind, edit })),
  )("$kind is repaired after $edit.op $edit.path", async ({ object, kind, edit }) => {
    const before = await contentOf(object);
    const args = ["-n", NAMESPACE, kind, object.metadata.name, "--type=json", "-p", JSON.stringify([edit])];
    expect(await cluster.kubectl("patch", ...args)).toMatch(/patched\n$/);
    await eventually(async () => expect(await contentOf(object)).toEqual(before));
  });

  test("Service is repaired after it became a LoadBalancer with source ranges", async () => {
    const before = await contentOf(SERVICE);
    await cluster.patch(SERVICE, { spec: { type: "LoadBalancer", loadBalancerSourceRanges: ["192.0.2.0/24"] } });
    await eventually(async () => expect(await contentOf(SERVICE)).toEqual(before));
  });

  test.for(MANAGED)("$kind returns when it is deleted", async (object) => {
    const { uid } = (await cluster.get(object)).metadata;
    await cluster.delete(object);
    await eventually(async () => expect((await cluster.get(object)).metadata.uid).not.toBe(uid));
  });

  test("are let be while Unmanaged, with the status kept", async () => {
    await cluster.setSpec({ managementState: "Unmanaged", servers: [server()] });
    const written = await cluster.writesDuring(async () => {
      await cluster.patch(CONFIG_MAP, { data: { Corefile: "by hand" } });
      await cluster.delete(SERVICE);
      await cluster.reasonBecomes("Available", "NoService");
    });
    expect(written).toEqual(["dnses"]);
    expect((await cluster.get(DNS)).status.clusterIP).toBe("");
    expect(await cluster.condition("Upgradeable")).toMatchObject({ status: "False", reason: "OperatorUnmanaged" });
  });

  test("wait for an address that another Service holds, and take it when it is free", async () => {
    const kubeDns = named("v1", "Service", "kube-dns", "kube-system");
    await cluster.apply({ ...kubeDns, spec: { clusterIP: "10.96.0.10", ports: [{ port: 53 }] } });
    await cluster.reasonBecomes("Degraded", "ClusterIPInUse");
    await cluster.setSpec({ managementState: "Removed", servers: [server()] });
    expect((await cluster.condition("Degraded")).message).toContain("kube-system/kube-dns");
    expect(await cluster.corefile()).toContain("corp.example");
    expect(await cluster.get(SERVICE)).toBeUndefined();
    await cluster.delete(kubeDns);
    await eventually(async () => expect((await cluster.get(DNS)).status.clusterIP).toBe("10.96.0.10"));
  });

  test("keep their placement while the new one fits no Node", async () => {
    const selector = async () => (await cluster.get(DAEMON_SET)).spec.template.spec.nodeSelector;
    await cluster.reportPods(3);
    await cluster.reasonBecomes("Available", "AsExpected");
    await cluster.setSpec({ nodePlacement: { nodeSelector: { constructor: "dns" } }, logLevel: "Trace" });
    expect((await cluster.condition("Degraded")).reason).toBe("PlacementMatchesNoNode");
    expect(await selector()).toEqual({ "kubernetes.io/os": "linux" });
    expect(await cluster.corefile()).toContain("class all");
    await cluster.apply({ apiVersion: "v1", kind: "Node", metadata: { name: "a", labels: { constructor: "dns" } } });
    await eventually(async () => expect(Object.entries(await selector())).toEqual([["constructor", "dns"]]));
    await cluster.reasonBecomes("Degraded", "AsExpected");
  });

  test("go on when one cannot be written, which is ApplyFailed after a minute", { timeout: 120_000 }, async () => {
    await cluster.patch(CONFIG_MAP, { immutable: true });
    const { generation } = (await cluster.patch(DNS, { spec: { logLevel: "Normal" } })).metadata;
    await operator.logs("immutable");
    await cluster.delete(ACCOUNT);
    await eventually(async () => expect(await cluster.get(ACCOUNT)).toBeDefined());
    expect((await cluster.condition("Degraded")).status).toBe("False");
    await expect
      .poll(() => cluster.condition("Degraded"), { timeout: 90_000, interval: 500 })
      .toMatchObject({ reason: "ApplyFailed", message: expect.stringContaining("ConfigMap portolan-dns/dns-default") });
    expect((await cluster.get(DNS)).status.observedGeneration).toBe(generation - 1);
    await cluster.delete(CONFIG_MAP);
    await cluster.reasonBecomes("Degraded", "AsExpected");
    expect(await cluster.corefile()).toContain("class error");
  });

  test("outlive the resource, which comes back empty", async () => {
    const { uid } = (await cluster.get(DAEMON_SET)).metadata;
    await cluster.delete(DNS);
    await cluster.observes(1);
    expect((await cluster.get(DNS)).spec).toEqual({});
    expect((await cluster.get(DAEMON_SET)).metadata.uid).toBe(uid);
  });
});
