import { afterAll, beforeAll, expect, test } from "vitest";
import { describeWithApiServer, startApiServer } from "../support/api-server.ts";
import { startPortolan } from "../support/process.ts";
import { freePort } from "../support/scratch.ts";
import { startUpstream } from "../support/upstream.ts";
import { idsOf, networkPolicy, pod, portolan, service, slice } from "./support.ts";

describeWithApiServer("the Pod commands on a live cluster", () => {
  let api: Awaited<ReturnType<typeof startApiServer>>;
  const addresses = {};
  const run = (args, kubeconfig = api.kubeconfig) => portolan(`${args} --kubeconfig ${kubeconfig} -o json`);

  beforeAll(async () => {
    api = await startApiServer();
    for (const name of ["shop", "analytics"]) {
      await api.apply(
        { apiVersion: "v1", kind: "Namespace", metadata: { name } },
        { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default", namespace: name } },
        pod({}, { namespace: name }),
      );
    }
    for (const [name, namespace] of [
      ["kube-dns", "kube-system"],
      ["web", "shop"],
    ]) {
      addresses[name] = (await api.apply(service(name, namespace))).spec.clusterIP;
    }
    await api.apply(slice("web", "shop", [{ addresses: ["10.244.0.9"], conditions: { ready: false } }]));
  });
  afterAll(() => api?.close());

  const clusterDns = () =>
    startUpstream(({ name, type }) => {
      if (name !== "web.shop.svc.cluster.local.") return { rcode: "NXDOMAIN" };
      return { answer: type === "A" ? [`${name} 5 IN A ${addresses.web}`] : [] };
    });

  test("resolv-conf finds the cluster DNS address", async () => {
    expect((await run("resolv-conf --pod app -n shop")).json()).toMatchObject({
      nameservers: [addresses["kube-dns"]],
      searches: ["shop.svc.cluster.local", "svc.cluster.local", "cluster.local"],
    });
  });

  test("env has the namespace's Services and the API's", async () => {
    const variables = (await run("env --pod app -n shop")).json();
    expect(variables).toMatchObject({ WEB_SERVICE_HOST: addresses.web, KUBERNETES_SERVICE_PORT: "443" });
    expect(variables).not.toHaveProperty("KUBE_DNS_SERVICE_HOST");
  });

  test("env leaves out a Service that is newer than the containers", async () => {
    const created = async (object) => (await api.get(object)).metadata.creationTimestamp;
    const startedAt = await created(service("web", "shop"));
    const status = { containerStatuses: [{ name: "main", state: { running: { startedAt } } }] };
    await api.apply({ ...pod({}, { name: "old", namespace: "shop" }), status });
    // Kubernetes keeps whole seconds.
    await expect.poll(Date.now, { timeout: 5000 }).toBeGreaterThan(Date.parse(startedAt) + 1000);
    await api.apply(service("late", "shop"));
    const { json, stderr } = await run("env --pod old -n shop");
    expect(json()).toHaveProperty("WEB_SERVICE_HOST");
    expect(json()).not.toHaveProperty("LATE_SERVICE_HOST");
    expect(stderr).toContain('Service "late" is newer');
  });

  test("explain knows the Services and their endpoints", async () => {
    const { address } = await clusterDns();
    expect(idsOf(await run(`explain web --pod app -n analytics --server ${address}`))).toEqual([
      "failed",
      "other-namespace",
    ]);
    expect(idsOf(await run(`explain web --pod app -n shop --server ${address}`))).toEqual([
      "found",
      "no-ready-endpoints",
    ]);
  });

  test("a user who may only read Pods gets the walk, and no guesses", async () => {
    const token = await api.tokenFor("pod-reader", [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }]);
    const kubeconfig = api.writeKubeconfig({ token });
    const refusal = async () => (await run("resolv-conf --pod app -n shop", kubeconfig)).stderr;
    await expect.poll(refusal, { timeout: 20_000 }).toContain("give it with --cluster-dns");
    const result = await run(`explain web --pod app -n analytics --server ${(await clusterDns()).address}`, kubeconfig);
    expect(idsOf(result)).toEqual(["failed"]);
    expect(result.json().warnings).toContain("you may not list the Services of all namespaces");
    expect(result.json().warnings).toContain('you may not list the NetworkPolicies of namespace "analytics"');
  });

  test("explain asks as a workload's running Pod, and heeds the NetworkPolicies", async () => {
    const labels = { app: "cart" };
    const template = { metadata: { labels }, spec: pod().spec };
    const member = (name, status) => ({ ...pod({}, { name, namespace: "shop", labels }), status });
    await api.apply(
      {
        apiVersion: "apps/v1",
        kind: "Deployment",
        metadata: { name: "cart", namespace: "shop" },
        spec: { selector: { matchLabels: labels }, template },
      },
      member("cart-1", { phase: "Pending" }),
      member("cart-2", { phase: "Running", podIP: "10.244.7.2", podIPs: [{ ip: "10.244.7.2" }] }),
      networkPolicy("closed", "shop", { podSelector: { matchLabels: labels }, policyTypes: ["Egress"] }),
    );
    const admin = `127.0.0.1:${await freePort()}`;
    const corefile = '. {\ntemplate IN A {\nanswer "{{ .Name }} 5 IN A {{ .Remote }}"\n}\n}';
    await startPortolan(corefile, { args: ["-admin", admin] });
    const result = await run(`explain me.example. --type A --pod deploy/cart -n shop --admin ${admin}`);
    expect({ status: result.status, ids: idsOf(result) }).toEqual({ status: 1, ids: ["failed", "network-policy"] });
    expect(result.json()).toMatchObject({ addresses: [], steps: [{ addresses: ["10.244.7.2"] }] });
  });

  test("explain asks isolate as a Pod of the namespace", async () => {
    const status = { phase: "Running", podIP: "10.244.8.2", podIPs: [{ ip: "10.244.8.2" }] };
    await api.apply({ ...pod({}, { name: "report", namespace: "analytics" }), status });
    const admin = `127.0.0.1:${await freePort()}`;
    const corefile = `. {\ncache\nkubernetes cluster.local {\nkubeconfig ${api.kubeconfig}\nstartup_timeout 20s\npods verified\nisolate\n}\n}`;
    await startPortolan(corefile, { args: ["-admin", admin] });
    const result = await run(`explain web.shop.svc.cluster.local. -n analytics --admin ${admin}`);
    expect([result.json().route.client, idsOf(result)]).toEqual(["10.244.8.2", ["failed", "hidden-by-isolate"]]);
  });

  test("an unknown Pod is refused by name", async () => {
    const { status, stderr } = await run("env --pod gone -n shop");
    expect({ status, stderr }).toEqual({ status: 1, stderr: 'the cluster has no Pod "gone" in namespace "shop"\n' });
  });

  test("without kube-dns, the chart's Service is the cluster's DNS, in any namespace", async () => {
    await api.delete(service("kube-dns", "kube-system"));
    const ours = service("edge-portolan", "analytics", undefined, { ports: [{ port: 53 }] });
    const metadata = { ...ours.metadata, labels: { "app.kubernetes.io/name": "portolan" } };
    const { spec } = await api.apply({ ...ours, metadata });
    const nameservers = async () => (await run("resolv-conf --pod app -n shop")).stdout;
    await expect.poll(nameservers, { timeout: 20_000 }).toContain(`"${spec.clusterIP}"`);
  });
});
