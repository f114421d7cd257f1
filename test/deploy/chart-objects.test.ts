import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { PORTOLAN } from "../support/process.ts";
import { CHART, describeWithHelm, EVERYTHING, helm, image, render, template } from "./chart.ts";

const BY_SIZE = { ...EVERYTHING, autoscaling: { enabled: false }, autoscaler: { enabled: true } };
const named = ({ all }, kind, name) => all.find((object) => object.kind === kind && object.metadata.name === name);

describeWithHelm("the chart's objects", () => {
  test.for([{ image }, EVERYTHING])("pass helm lint (%#)", (values) => {
    expect(helm(["lint", "--strict", CHART], values)).toContain("0 chart(s) failed");
  });

  test.for([{}, EVERYTHING, BY_SIZE])("give portolan check nothing to say (%#)", (values) => {
    const args = [PORTOLAN, "check", "--strict", "-f", "-"];
    const { status, stdout } = spawnSync(process.execPath, args, { input: template(values), encoding: "utf8" });
    expect(stdout).toMatch(/^Checked 2 Corefiles and \d workloads: no problems\.\n$/);
    expect(status).toBe(0);
  });

  test("are made from values that the manual lists", () => {
    const manual = readFileSync(new URL("../../docs/install.md", import.meta.url), "utf8");
    const values = Object.keys(parse(readFileSync(`${CHART}/values.yaml`, "utf8")));
    expect(values.filter((name) => !new RegExp(`\`${name}[.\`]`).test(manual))).toEqual([]);
  });

  test.for([
    { snapshot: {}, source: { emptyDir: {} } },
    { snapshot: { volume: { hostPath: { path: "/var/lib/dns" } } }, source: { hostPath: { path: "/var/lib/dns" } } },
  ])("give the snapshot a writable $source", ({ snapshot, source }) => {
    const { corefile, container, pod } = render({ snapshot });
    const mountPath = /snapshot (.*)\/snapshot/.exec(corefile)[1];
    expect(container.volumeMounts).toContainEqual({ name: "snapshot", mountPath });
    expect(pod.volumes).toContainEqual({ name: "snapshot", ...source });
  });

  test("have no trace of a snapshot that is turned off", () => {
    expect(template({ snapshot: { enabled: false } })).not.toContain("snapshot");
  });

  test.for([
    { mountPath: "/var/lib/portolan/", volumes: ["config", "snapshot"] },
    { mountPath: "/other", volumes: ["config", "portolan-snapshot", "snapshot"] },
  ])("leave room for a user's volume named snapshot at $mountPath", ({ mountPath, volumes }) => {
    const extra = { extraVolumes: [{ name: "snapshot" }], extraVolumeMounts: [{ name: "snapshot", mountPath }] };
    const { pod, container } = render(extra);
    expect(pod.volumes.map(({ name }) => name)).toEqual(volumes);
    expect(container.volumeMounts.map(({ name }) => name)).toEqual(volumes);
  });

  const ownBlock = (options) => `a {\nkubernetes {\n${options}\n}\n}`;
  test.for([
    { values: { isolate: { enabled: true } }, more: ["pods"] },
    { values: { isolate: { enabled: true }, extraServerBlocks: ownBlock("pods verified\nisolate") }, more: ["pods"] },
    { values: { corefile: ownBlock("pods verified\nisolate tenant") }, more: ["pods"] },
    { values: { corefile: `(iso) {\npods verified\nisolate\n}\n${ownBlock("import iso")}` }, more: ["pods"] },
    { values: { corefile: ownBlock("multicluster a") }, more: ["serviceimports"] },
    { values: { corefile: ownBlock("# multicluster a") }, more: [] },
    { values: { rbac: { watchServiceImports: true } }, more: ["serviceimports"] },
  ])("may also watch $more for $values", ({ values, more }) => {
    const { ClusterRole, hooks } = render(values);
    const resources = ClusterRole.rules.flatMap((rule) => rule.resources);
    expect(resources.sort()).toEqual(["endpointslices", "namespaces", ...more, "services"]);
    expect(hooks.trial.ClusterRole.rules).toEqual(ClusterRole.rules);
  });

  test("do not change with isolate's values until it is enabled", () => {
    expect(render({ isolate: { ...EVERYTHING.isolate, enabled: false } }).all).toEqual(render().all);
  });

  const usual = { cpu: "100m", memory: "70Mi" };
  test.for([
    { values: {}, requests: usual, limit: "170Mi" },
    { values: { extraDirectives: "multisocket 3" }, requests: { memory: "130Mi" }, limit: "310Mi" },
    { values: { extraDirectives: "multisocket # 2" }, limit: "380Mi" },
    { values: { extraDirectives: "# multisocket 8" }, limit: "170Mi" },
    { values: { extraDirectives: "multisocket {$N}", extraEnv: [{ name: "N", value: "2" }] }, limit: "240Mi" },
    { values: { extraDirectives: "multisocket 2", extraServerBlocks: "a {\nmultisocket 3\n}" }, limit: "310Mi" },
    { values: { corefile: ". {\r\n\tmultisocket 2\r\n}" }, limit: "240Mi" },
    { values: { extraDirectives: "import *.in", extraFiles: { "a.in": "multisocket 2" } }, limit: "240Mi" },
    { values: { isolate: { enabled: true }, extraDirectives: "multisocket 2" }, limit: "320Mi" },
    { values: { extraFiles: { unused: "multisocket 2" } }, limit: "170Mi" },
    { values: { autoscaling: { enabled: true } }, requests: { cpu: "500m" }, limit: "170Mi" },
    {
      values: { autoscaling: { enabled: true }, extraDirectives: "multisocket 2" },
      requests: { cpu: "1000m" },
      limit: "240Mi",
    },
    {
      values: { autoscaling: { enabled: true }, resources: { limits: { cpu: 0.2 } } },
      requests: { cpu: 0.2 },
      limit: "170Mi",
    },
    {
      values: { extraDirectives: "multisocket", resources: { limits: { memory: "100M" } } },
      requests: { memory: "100M" },
      limit: "100M",
    },
    { values: { resources: { requests: { memory: "1Gi" } } }, limit: "1Gi" },
  ])("are sized for $values", ({ values, requests = {}, limit }) => {
    expect(render(values).container.resources).toMatchObject({ requests, limits: { memory: limit } });
  });

  test.for([
    { values: {}, seconds: 30 },
    { values: { lameduckSeconds: 40 }, seconds: 50 },
    { values: { lameduckSeconds: 0, terminationGracePeriodSeconds: 1 }, seconds: 1 },
    { values: { corefile: ". {\nhealth {\nlameduck 1m500ms\n}\n}\na {\nhealth {\nlameduck 5s\n}\n}" }, seconds: 76 },
  ])("give Pods $seconds seconds to drain", ({ values, seconds }) => {
    expect(render(values).pod.terminationGracePeriodSeconds).toBe(seconds);
  });

  test("leave the number of replicas to the autoscaler, if there is one", () => {
    expect(render().Deployment.spec.replicas).toBe(2);
    const { Deployment, HorizontalPodAutoscaler } = render({ autoscaling: { enabled: true } });
    expect(Deployment.spec).not.toHaveProperty("replicas");
    expect(HorizontalPodAutoscaler.spec.scaleTargetRef.name).toBe(Deployment.metadata.name);
  });

  test("scale with the cluster's size", () => {
    const chart = render({ autoscaler: { enabled: true, nodesPerReplica: 8, preventSinglePointFailure: false } });
    expect(chart.Deployment.spec).not.toHaveProperty("replicas");
    const { command } = named(chart, "Deployment", "test-portolan-autoscaler").spec.template.spec.containers[0];
    expect(command).toContain(`--target=Deployment/${chart.Deployment.metadata.name}`);
    const { data } = named(chart, "ConfigMap", /--configmap=(\S+)/.exec(command.join(" "))[1]);
    const linear = { coresPerReplica: 256, nodesPerReplica: 8, min: 2, preventSinglePointFailure: false };
    expect(JSON.parse(data.linear)).toEqual(linear);
  });

  test("have selectors that match the server's Pods and no others, whatever labels are added", () => {
    const chart = render({ ...BY_SIZE, customLabels: { "k8s-app": "kube-dns" } });
    const { selector } = chart.Service.spec;
    expect(chart.PodDisruptionBudget.spec.selector.matchLabels).toEqual(selector);
    expect(chart.pod.topologySpreadConstraints[0].labelSelector.matchLabels).toEqual(selector);
    const workloads = chart.all.filter(({ spec }) => spec?.template);
    expect(workloads).toHaveLength(5);
    for (const wanted of [selector, { "k8s-app": "kube-dns" }]) {
      const selects = ({ spec }) =>
        Object.entries(wanted).every(([key, value]) => spec.template.metadata.labels[key] === value);
      expect(workloads.filter(selects)).toEqual([chart.Deployment]);
    }
  });

  test("all have the common labels and annotations", () => {
    for (const { metadata, spec } of render(BY_SIZE).all) {
      expect(metadata).toMatchObject({ labels: EVERYTHING.customLabels, annotations: EVERYTHING.customAnnotations });
      if (spec?.template) expect(spec.template.metadata.labels).toMatchObject(EVERYTHING.customLabels);
    }
  });

  test("take security contexts and probes as changes to the defaults", () => {
    const { pod, container } = render({
      podSecurityContext: { runAsUser: null, fsGroup: 0 },
      securityContext: { readOnlyRootFilesystem: false, capabilities: { add: ["NET_BIND_SERVICE"] } },
      livenessProbe: { enabled: false },
      readinessProbe: { enabled: true, periodSeconds: 1 },
    });
    const seccompProfile = { type: "RuntimeDefault" };
    expect(pod.securityContext).toEqual({ runAsNonRoot: true, runAsGroup: 65532, fsGroup: 0, seccompProfile });
    expect(container.securityContext).toEqual({
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: false,
      capabilities: { add: ["NET_BIND_SERVICE"], drop: ["ALL"] },
    });
    expect(container).not.toHaveProperty("livenessProbe");
    const httpGet = { path: "/ready", port: 8181 };
    expect(container.readinessProbe).toEqual({ httpGet, periodSeconds: 1, timeoutSeconds: 3 });
  });

  test("use a service account that exists", () => {
    const { all, pod, ClusterRoleBinding, hooks } = render({ serviceAccount: { create: false, name: "mine" } });
    expect(all.filter(({ kind }) => kind === "ServiceAccount")).toEqual([hooks.handover.ServiceAccount]);
    expect([pod, hooks.trial.Job.spec.template.spec]).toMatchObject(Array(2).fill({ serviceAccountName: "mine" }));
    expect([ClusterRoleBinding, hooks.trial.ClusterRoleBinding]).toMatchObject(
      Array(2).fill({ subjects: [{ name: "mine" }] }),
    );
  });

  test.for([
    { serviceType: "ClusterIP", scraped: "test-portolan" },
    { serviceType: "LoadBalancer", scraped: "test-portolan-metrics" },
  ])("show the metrics of a $serviceType Service once, inside the cluster", ({ serviceType, scraped }) => {
    const relabelings = [{ action: "labeldrop", regex: "pod" }];
    const serviceMonitor = { enabled: true, namespace: "monitoring", relabelings, metricRelabelings: relabelings };
    const { all, Service, ServiceMonitor } = render({ serviceType, serviceMonitor });
    const { endpoints, selector, namespaceSelector } = ServiceMonitor.spec;
    expect(Service.spec.type).toBe(serviceType);
    expect(endpoints).toEqual([{ port: "metrics", interval: "30s", relabelings, metricRelabelings: relabelings }]);
    expect(
      all.filter(({ kind, spec }) => kind === "Service" && spec.ports.some(({ name }) => name === "metrics")),
    ).toMatchObject([
      { metadata: { name: scraped, namespace: namespaceSelector.matchNames[0], labels: selector.matchLabels } },
    ]);
  });

  test("hold the repository's alerts and dashboard, on request", () => {
    const read = (name) => parse(readFileSync(new URL(`../../deploy/monitoring/${name}`, import.meta.url), "utf8"));
    expect(template({})).not.toMatch(/monitoring\.coreos\.com|dashboard/);
    const chart = render({ prometheusRule: { enabled: true }, dashboard: { enabled: true } });
    expect(chart.PrometheusRule.spec).toEqual(read("alerts.yaml"));
    const { metadata, data } = named(chart, "ConfigMap", "test-portolan-dashboard");
    expect(metadata.labels.grafana_dashboard).toBe("1");
    expect(JSON.parse(data["portolan.json"])).toEqual(read("dashboard.json"));
  });
});
