import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { describeWithApiServer } from "../support/api-server.ts";
import { PORTOLAN } from "../support/process.ts";
import { freePort, scratchFolder } from "../support/scratch.ts";
import { metricIn } from "../support/setting.ts";
import { CRITICAL_PODS_NEED_QUOTA, MIRRORING } from "./admission.ts";
import {
  CONFIG_MAP,
  DAEMON_SET,
  DNS,
  eventually,
  MANAGED,
  NAMESPACE,
  named,
  SERVICE,
  startCluster,
} from "./cluster.ts";

const OPERATOR = named("apps/v1", "Deployment", "portolan-operator", NAMESPACE);
const QUOTA = named("v1", "ResourceQuota", "portolan-critical-pods", NAMESPACE);
const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

/** The arguments of each kubectl command in a section's first listing. */
function commandsIn(heading) {
  const [, listing] = new RegExp(`^#+ ${heading}\n[^]*?\`\`\`sh\n([^]*?)\`\`\``, "m").exec(read("docs/operator.md"));
  const lines = listing.replaceAll("\\\n", " ").match(/^kubectl .*/gm);
  return lines.map((line) => line.replaceAll("'", "").split(/ +/).slice(1));
}

function monitoringObjects(...flags) {
  const yaml = execFileSync(process.execPath, [PORTOLAN, "operator", "monitoring", ...flags], { encoding: "utf8" });
  return parseAllDocuments(yaml, { version: "1.1" }).map((document) => document.toJS());
}

test("operator monitoring prints the chart's alerts and dashboard, with the given labels", () => {
  const byKind = Object.fromEntries(monitoringObjects("--label", "watched=on").map((object) => [object.kind, object]));
  expect(byKind.PrometheusRule.spec).toEqual(parse(read("deploy/monitoring/alerts.yaml")));
  expect(Object.values(byKind.ConfigMap.data).map(JSON.parse)).toEqual([
    JSON.parse(read("deploy/monitoring/dashboard.json")),
  ]);
  for (const kind of ["ServiceMonitor", "PrometheusRule"])
    expect(byKind[kind].metadata.labels).toEqual({ watched: "on" });
});

describeWithApiServer("an installed operator", () => {
  let cluster: Awaited<ReturnType<typeof startCluster>>;
  let operator: ReturnType<typeof cluster.startOperator>;
  let removeScratch = () => {};
  let port = 0;
  const get = (path) => fetch(`http://127.0.0.1:${port}${path}`, { headers: { connection: "close" } });
  const runPodOf = async (workload, namespace = NAMESPACE) => {
    const { spec } = (await cluster.get(workload)).spec.template;
    await cluster.apply({ ...named("v1", "Pod", workload.metadata.name, namespace), spec });
  };

  beforeAll(async () => {
    const { directory } = scratchFolder({ admission: CRITICAL_PODS_NEED_QUOTA }, (remove) => (removeScratch = remove));
    cluster = await startCluster({
      "admission-control-config-file": join(directory, "admission"),
      "feature-gates": "MutatingAdmissionPolicy=true",
      "runtime-config": "admissionregistration.k8s.io/v1beta1=true",
    });
    port = await freePort();
    const addresses = ["--health-address", `127.0.0.1:${port}`, "--metrics-address", `127.0.0.1:${port}`];
    operator = cluster.startOperator({ args: [...addresses, "--image-pull-secret", "registry"] });
    await cluster.observes(1);
    await cluster.reportPods(3);
    await cluster.reasonBecomes("Progressing", "AsExpected");
  });
  afterAll(async () => {
    await cluster?.close();
    removeScratch();
  });

  test("starts, as do its DNS Pods, where critical priority classes need a quota", async () => {
    for (const workload of [OPERATOR, DAEMON_SET]) {
      await expect(runPodOf(workload, "default")).rejects.toThrow("insufficient quota");
      await runPodOf(workload);
    }
  });

  test("hands its pull secrets on", async () => {
    expect((await cluster.get(DAEMON_SET)).spec.template.spec.imagePullSecrets).toEqual([{ name: "registry" }]);
  });

  test("answers its probes, and exports its conditions", async () => {
    const { readinessProbe, livenessProbe } = (await cluster.get(OPERATOR)).spec.template.spec.containers[0];
    for (const { httpGet } of [readinessProbe, livenessProbe]) expect((await get(httpGet.path)).status).toBe(200);
    const metrics = await (await get("/metrics")).text();
    expect(metricIn(metrics, "portolan_controller_leader")).toBe(1);
    expect(metricIn(metrics, "portolan_operator_condition", { type: "Available", status: "True" })).toBe(1);
    const second = cluster.startOperator({ args: ["--health-address", "192.0.2.1:8081"] });
    expect([await second.exited, second.log()]).toEqual([
      1,
      expect.stringMatching(/^cannot listen on 192.0.2.1:8081: .*\n$/),
    ]);
  });

  test("has monitoring Services that lead to its Pods and the DNS Pods", async () => {
    const services = monitoringObjects().filter(({ kind }) => kind === "Service");
    await cluster.apply(...services);
    for (const [index, workload] of [DAEMON_SET, OPERATOR].entries()) {
      const { metadata, spec } = (await cluster.get(workload)).spec.template;
      expect(metadata.labels).toMatchObject(services[index].spec.selector);
      expect(spec.containers[0].ports.flatMap(Object.values)).toContain(services[index].spec.ports[0].targetPort);
    }
  });

  test("keeps the conditions of other managers", async () => {
    const theirs = { type: "example.com/Audited", status: "Unknown", observedGeneration: 1 };
    const patch = JSON.stringify([{ op: "add", path: "/status/conditions/0", value: theirs }]);
    await cluster.kubectl("patch", "dns/default", "--subresource=status", "--type=json", "-p", patch);
    await cluster.setSpec({ logLevel: "Debug" });
    expect(await cluster.condition(theirs.type)).toEqual(theirs);
  });

  test("tells of an object that a finalizer keeps from going", async () => {
    await cluster.patch(SERVICE, { metadata: { finalizers: ["example.com/hold"] } });
    await cluster.delete(SERVICE);
    await cluster.reasonBecomes("Degraded", "StuckInDeletion");
    expect((await cluster.condition("Degraded")).message).toMatch(
      /^Service portolan-dns\/dns-default .* example.com\/hold/,
    );
    await cluster.patch(SERVICE, { metadata: { finalizers: null } });
    await eventually(async () => expect((await cluster.get(DNS)).status.reason).toBe("AsExpected"));
  });

  test("repairs an object 25 times in a fight, names the other writer, and limits its events", async () => {
    const good = await cluster.corefile();
    const edit = (round) => {
      const resource = { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps" };
      const data = { Corefile: `theirs ${round}` };
      return cluster.client.patch(resource, CONFIG_MAP.metadata, { data }, { fieldManager: "addon-manager" });
    };
    for (let round = 0; round < 25; round++) {
      await edit(round);
      await eventually(async () => expect(await cluster.corefile()).toBe(good));
    }
    const written = await cluster.writesDuring(() => edit(25));
    expect(written).not.toContain("configmaps");
    expect(await cluster.condition("Degraded")).toMatchObject({
      reason: "ChangedByAnotherWriter",
      message: expect.stringMatching(/dns-default: "addon-manager" keeps changing \.data\.Corefile, .* five minutes/),
    });
    const events = await cluster.events();
    expect(events.length).toBeLessThanOrEqual(25);
    expect(events).toContainEqual(expect.stringMatching(/^Warning ChangedByAnotherWriter/));

    // Neither a deletion nor a new spec has to wait.
    await cluster.delete(CONFIG_MAP);
    await eventually(async () => expect(await cluster.corefile()).toBe(good));
    await cluster.setSpec({ logLevel: "Trace" });
    expect(await cluster.corefile()).toContain("class all");
  });

  test("goes on under a role and a CRD that know nothing of Pods and of the newer status", async () => {
    await operator.stop();
    const remove = (...paths) => ["--type=json", "-p", JSON.stringify(paths.map((path) => ({ op: "remove", path })))];
    const { rules } = await cluster.get(named("rbac.authorization.k8s.io/v1", "Role", "portolan-operator", NAMESPACE));
    const aboutPods = rules.flatMap(({ resources }, index) => (resources.includes("pods") ? `/rules/${index}` : []));
    await cluster.kubectl("patch", "-n", NAMESPACE, "role/portolan-operator", ...remove(...aboutPods.reverse()));
    const status = "/spec/versions/0/schema/openAPIV3Schema/properties/status/properties";
    await cluster.kubectl(
      "patch",
      "crd/dnses.operator.portolan.dev",
      ...remove(`${status}/reason`, `${status}/message`),
    );
    operator = cluster.startOperator();
    await cluster.setSpec({});
    expect(await cluster.corefile()).toContain("class error");
    // This one has no pull secret.
    expect((await cluster.get(DAEMON_SET)).spec.template.spec.imagePullSecrets).toBeUndefined();
    expect((await cluster.writesDuring(() => {})).filter((resource) => resource !== "events")).toEqual([]);
  });

  test("does not fight an admission policy that changes what it writes", async () => {
    await cluster.apply(...MIRRORING);
    await eventually(async () => {
      await cluster.patch(DAEMON_SET, { metadata: { labels: { touched: `${Date.now()}` } } });
      expect((await cluster.get(DAEMON_SET)).spec.template.spec.containers[0].image).toBe("mirror.example/portolan");
    });
    await cluster.writesDuring(() => {});
    const written = await cluster.writesDuring(async () => {
      for (const available of [1, 2, 3]) await cluster.reportPods(available);
    });
    expect(written).not.toContain("daemonsets");
    await cluster.delete(...MIRRORING);
  });

  async function expectDnsToStay() {
    expect((await cluster.get(named("v1", "Namespace", NAMESPACE))).status.phase).toBe("Active");
    for (const object of [...MANAGED, QUOTA]) expect(await cluster.get(object)).toBeDefined();
    expect(await cluster.corefile()).toContain("class all");
  }

  test("is uninstalled as the manual says, twice over, and DNS stays", async () => {
    await cluster.setSpec({ logLevel: "Trace" });
    for (const args of [...commandsIn("Uninstall"), ...commandsIn("Uninstall")]) await cluster.kubectl(...args);
    expect(await cluster.get(OPERATOR)).toBeUndefined();
    expect(await cluster.kubectl("get", "crd,clusterroles,roles", "-A", "-o", "name")).not.toMatch(
      /portolan.operator|dnses/,
    );
    await expectDnsToStay();
  });

  test("takes no DNS away when all that was installed is deleted, however often", async () => {
    for (let round = 0; round < 2; round++) {
      await expect(cluster.kubectl("delete", "--ignore-not-found", "-k", "deploy")).rejects.toThrow("runs cluster DNS");
      // The API server takes a second to notice that a policy has gone.
      await new Promise((resolve) => setTimeout(resolve, 1500));
    }
    await expectDnsToStay();
  });

  test("lets DNS be removed as the manual says", async () => {
    for (const args of commandsIn("Remove DNS too")) {
      await eventually(() => cluster.kubectl(...args, ...(args[0] === "delete" ? ["--wait=false"] : [])));
    }
    expect((await cluster.get(named("v1", "Namespace", NAMESPACE))).status.phase).toBe("Terminating");
    expect(await cluster.kubectl("get", "validatingadmissionpolicies,clusterroles", "-o", "name")).not.toContain(
      "portolan",
    );
  });
});
