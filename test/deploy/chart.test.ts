import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { parseCorefile } from "../../src/corefile/parse.ts";
import { BUILT_IN_PLUGINS } from "../../src/plugins/index.ts";
import { thisHost } from "../../src/server/host.ts";
import { planCorefile } from "../../src/server/plan.ts";
import { describeWithApiServer, startApiServer } from "../support/api-server.ts";
import { describeWith, findProgram } from "../support/programs.ts";

const describeWithHelm = describeWith(["helm"], "install conda-forge's kubernetes-helm");
const CHART = fileURLToPath(new URL("../../deploy/chart", import.meta.url));
const image = { repository: "registry.example/portolan", tag: "1.0" };

const EVERYTHING = {
  image: { ...image, digest: `sha256:${"0".repeat(64)}` },
  imagePullSecrets: [{ name: "pull" }],
  clusterDomain: "k8s.example",
  pods: "verified",
  upstreams: ["192.0.2.1", "[2001:db8::1]:5300"],
  cacheSeconds: 2_000_000,
  extraDirectives: "log {\n  class error\n}\n",
  extraServerBlocks: "corp.example:5353 {\n  forward . 192.0.2.2\n}\n",
  extraFiles: { "extra.hosts": "  192.0.2.3 odd\n---\nkind: Secret\n" },
  snapshot: { enabled: true },
  service: { clusterIP: "10.96.0.10", ipFamilyPolicy: "SingleStack", labels: { a: "b" }, annotations: { c: "d" } },
  autoscaling: { enabled: true },
  podDisruptionBudget: { maxUnavailable: "25%" },
  podLabels: { "app.kubernetes.io/name": "other", e: "true" },
  podAnnotations: { f: "1" },
  extraArgs: ["-quiet"],
  extraEnv: [{ name: "ZONE", value: "a" }],
  extraVolumes: [{ name: "more", emptyDir: {} }],
  extraVolumeMounts: [{ name: "more", mountPath: "/more" }],
};

function helm(args, values, kubeconfig = "/dev/null") {
  const all = [...args, "--kubeconfig", kubeconfig, ...(values ? ["--values", "-"] : [])];
  const { status, stdout, stderr } = spawnSync(findProgram("helm"), all, {
    input: JSON.stringify(values),
    encoding: "utf8",
  });
  if (status !== 0) throw new Error(stdout + stderr);
  return stdout;
}

const template = (values, namespace = "dns") => helm(["template", "test", CHART, "-n", namespace], values);

/** The chart's objects, by kind. */
function render(values = {}) {
  const objects = parseAllDocuments(template({ image, ...values })).map((document) => document.toJS());
  return Object.fromEntries(objects.map((object) => [object.kind, object]));
}

async function plan({ data }) {
  const settings = { plugins: BUILT_IN_PLUGINS, host: thisHost(), dnsPort: 53 };
  return planCorefile(parseCorefile(data.Corefile, "Corefile"), settings);
}

describeWithHelm("the chart", () => {
  test.for([{ image }, EVERYTHING])("passes helm lint (%#)", (values) => {
    expect(helm(["lint", "--strict", CHART], values)).toContain("0 chart(s) failed");
  });

  test.for([
    { values: { image: {} }, message: "set image.repository" },
    { values: { image: { repository: "a" } }, message: "set image.tag or image.digest" },
    { values: { image: { repository: "a", tag: 1.1 } }, message: "tag" },
    { values: { replicas: 3 }, message: "replicas" },
    { values: { pods: "yes" }, message: "pods" },
    { values: { clusterDomain: "a {\nlog" }, message: "clusterDomain" },
    { values: { upstreams: ["192.0.2.1\nlog"] }, message: "upstreams" },
    { values: { upstreams: [] }, message: "upstreams" },
    { values: { extraFiles: { Corefile: "." } }, message: "Corefile" },
  ])("refuses $values", ({ values, message }) => {
    expect(() => render(values)).toThrow(message);
  });

  test.for([{}, EVERYTHING])("writes a Corefile that serves the ports of its Pod (%#)", async (values) => {
    const { ConfigMap, Deployment } = render(values);
    const { errors, warnings, blocks } = await plan(ConfigMap);
    expect([...errors, ...warnings]).toEqual([]);
    const portOf = (name) => blocks[0].plugins.find(({ plugin }) => plugin.name === name).options.address.port;
    expect(Deployment.spec.template.spec.containers[0]).toMatchObject({
      ports: [blocks[0].keys[0].port, blocks[0].keys[0].port, portOf("prometheus")].map((containerPort) => ({
        containerPort,
      })),
      readinessProbe: { httpGet: { port: portOf("ready") } },
      livenessProbe: { httpGet: { port: portOf("health") } },
    });
  });

  test("carries values into the Corefile, and files as they are", () => {
    const { Corefile, ...files } = render(EVERYTHING).ConfigMap.data;
    expect(files).toEqual(EVERYTHING.extraFiles);
    expect(Corefile.split("\n").map((line) => line.trim())).toEqual(
      expect.arrayContaining([
        "kubernetes k8s.example in-addr.arpa ip6.arpa {",
        "pods verified",
        "forward . 192.0.2.1 [2001:db8::1]:5300",
        "cache 2000000",
        "class error",
        "corp.example:5353 {",
      ]),
    );
  });

  test("takes a whole Corefile", () => {
    const corefile = ".:5353 {\n\thealth\n\tready\n}\n";
    expect(render({ corefile }).ConfigMap.data).toEqual({ Corefile: corefile });
  });

  test.for([
    { volume: {}, source: { emptyDir: {} } },
    { volume: { hostPath: { path: "/var/lib/dns" } }, source: { hostPath: { path: "/var/lib/dns" } } },
  ])("gives the snapshot a writable $source", ({ volume, source }) => {
    const { ConfigMap, Deployment } = render({ snapshot: { enabled: true, volume } });
    const { containers, volumes } = Deployment.spec.template.spec;
    const mountPath = /snapshot (.*)\/snapshot/.exec(ConfigMap.data.Corefile)[1];
    expect(containers[0].volumeMounts).toContainEqual({ name: "snapshot", mountPath });
    expect(volumes).toContainEqual({ name: "snapshot", ...source });
  });

  test("leaves the number of replicas to the autoscaler, if there is one", () => {
    expect(render().Deployment.spec.replicas).toBe(2);
    const { Deployment, HorizontalPodAutoscaler } = render({ autoscaling: { enabled: true } });
    expect(Deployment.spec).not.toHaveProperty("replicas");
    expect(HorizontalPodAutoscaler.spec.scaleTargetRef.name).toBe(Deployment.metadata.name);
  });

  test("has selectors that match, whatever labels are added", () => {
    const all = render({ ...EVERYTHING, serviceMonitor: { enabled: true } });
    const { metadata, spec } = all.Deployment.spec.template;
    expect(metadata.labels).toMatchObject(all.Service.spec.selector);
    for (const { matchLabels } of [
      all.PodDisruptionBudget.spec.selector,
      spec.topologySpreadConstraints[0].labelSelector,
    ]) {
      expect(matchLabels).toEqual(all.Service.spec.selector);
    }
    expect(all.Service.metadata.labels).toMatchObject(all.ServiceMonitor.spec.selector.matchLabels);
    expect(all.Service.spec.ports.map(({ name }) => name)).toContain(all.ServiceMonitor.spec.endpoints[0].port);
  });

  describeWithApiServer("on a real API server", () => {
    let api: Awaited<ReturnType<typeof startApiServer>>;
    beforeAll(async () => {
      api = await startApiServer();
    });
    afterAll(() => api?.close());

    async function restrictedNamespace(name) {
      const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
      await api.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
    }

    test.for([
      { namespace: "plain", values: { image }, mayListPods: false },
      { namespace: "everything", values: EVERYTHING, mayListPods: true },
    ])("applies, runs under the restricted policy and reads no more than it must ($namespace)", async (row) => {
      const { namespace, values, mayListPods } = row;
      await restrictedNamespace(namespace);
      const file = join(api.folder, `${namespace}.yaml`);
      writeFileSync(file, template(values, namespace));
      await api.kubectl("apply", "--server-side", "--validate=strict", "-f", file);

      // No controller runs here, so the test makes the Pod that the Deployment would.
      const { spec } = await api.get({
        apiVersion: "apps/v1",
        kind: "Deployment",
        metadata: { name: "test-portolan", namespace },
      });
      await api.apply({
        apiVersion: "v1",
        kind: "Pod",
        metadata: { name: "dns", namespace },
        spec: spec.template.spec,
      });

      const account = `system:serviceaccount:${namespace}:${spec.template.spec.serviceAccountName}`;
      const may = (verb, resource) =>
        api.kubectl("auth", "can-i", verb, resource, "--all-namespaces", "--as", account).then(
          () => true,
          () => false,
        );
      await expect.poll(() => may("watch", "endpointslices"), { timeout: 10_000 }).toBe(true);
      const verdicts = await Promise.all([may("list", "services"), may("list", "pods"), may("list", "secrets")]);
      expect(verdicts).toEqual([true, mayListPods, false]);
    });

    test("installs and upgrades with helm", async () => {
      await restrictedNamespace("release");
      const upgrade = (values) =>
        helm(["upgrade", "--install", "portolan", CHART, "-n", "release"], values, api.kubeconfig);
      expect(upgrade({ image })).toContain("kubectl -n release get service portolan");
      upgrade({ image, snapshot: { enabled: true } });
      expect(await api.kubectl("get", "-n", "release", "configmap", "portolan", "-o", "yaml")).toContain("snapshot /");
    });
  });
});
