import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { describeWithApiServer, startApiServer } from "../support/api-server.ts";
import { namespace as namespaceObject, pod, service, slice } from "../support/cluster.ts";
import { PORTOLAN } from "../support/process.ts";
import { CHART, describeWithHelm, EVERYTHING, helm, image, render, template } from "./chart.ts";

// This API server lacks the Prometheus Operator's kinds.
const BUILT_IN = { ...EVERYTHING, serviceMonitor: {}, prometheusRule: {} };
const KUBE_DNS = { "k8s-app": "kube-dns" };
const dnsPorts = (udp, tcp = udp) => [
  { name: "udp", port: 53, protocol: "UDP", targetPort: udp },
  { name: "tcp", port: 53, protocol: "TCP", targetPort: tcp },
];

describeWithHelm("the chart", () => {
  describeWithApiServer("on a real API server", () => {
    let api: Awaited<ReturnType<typeof startApiServer>>;
    beforeAll(async () => {
      api = await startApiServer();
    });
    afterAll(() => api?.close());

    let namespaces = 0;
    /** A new namespace under the restricted policy. With a `spec`, it has the Service kube-dns. */
    async function prepare(spec = undefined) {
      const namespace = `n${++namespaces}`;
      await api.apply(namespaceObject(namespace, { "pod-security.kubernetes.io/enforce": "restricted" }));
      const kubeDns = service(`kube-dns.${namespace}`, undefined, { selector: KUBE_DNS, ports: dnsPorts(53), ...spec });
      const address = spec && (await api.apply(kubeDns)).spec.clusterIP;
      return { namespace, kubeconfig: api.kubeconfig, address };
    }

    async function applyText(namespace, text, ...flags) {
      const file = join(api.folder, `${namespace}.yaml`);
      writeFileSync(file, text);
      await api.kubectl("apply", "--validate=strict", ...flags, "-f", file);
    }

    /** No controller runs here, so this makes the Pods that the Deployments and Jobs would. */
    async function admitPods(namespace) {
      const { items } = JSON.parse(await api.kubectl("get", "deployments,jobs", "-n", namespace, "-o", "json"));
      for (const { metadata, spec } of items) {
        await api.apply({
          apiVersion: "v1",
          kind: "Pod",
          metadata: { name: metadata.name, namespace },
          spec: spec.template.spec,
        });
      }
      return items.length;
    }

    const install = ({ namespace }, values, ...flags) =>
      helm(
        ["upgrade", "--install", "test", CHART, "-n", namespace, "--no-hooks", ...flags],
        { image, ...values },
        api.kubeconfig,
      );

    const may = (namespace, account, ...request) =>
      api.kubectl("auth", "can-i", ...request, "--as", `system:serviceaccount:${namespace}:${account}`).then(
        () => true,
        () => false,
      );

    test.for([
      { values: {}, account: "test-portolan", pods: 3, mayListPods: false },
      { values: BUILT_IN, account: "resolver", pods: 4, mayListPods: true },
    ])("applies, runs under the restricted policy and reads no more than it must (%#)", async (row) => {
      const { namespace } = await prepare();
      await applyText(namespace, template(row.values, { namespace }), "--server-side");
      expect(await admitPods(namespace)).toBe(row.pods);
      const mayList = (resource) => may(namespace, row.account, "list", resource, "--all-namespaces");
      await expect.poll(() => mayList("endpointslices"), { timeout: 10_000 }).toBe(true);
      expect(await Promise.all(["services", "pods", "secrets"].map(mayList))).toEqual([true, row.mayListPods, false]);
    });

    test("lets its autoscaler scale one Deployment only", async () => {
      const place = await prepare();
      install(place, { autoscaler: { enabled: true } });
      expect(await admitPods(place.namespace)).toBe(2);
      const mayScale = (name) =>
        may(
          place.namespace,
          "test-portolan-autoscaler",
          "update",
          `deployment/${name}`,
          "--subresource=scale",
          "-n",
          place.namespace,
        );
      await expect.poll(() => mayScale("test-portolan"), { timeout: 10_000 }).toBe(true);
      expect(await mayScale("coredns")).toBe(false);
    });

    test("keeps its replicas when a scaler takes over", async () => {
      const place = await prepare();
      install(place, { replicaCount: 6 });
      install(place, { autoscaler: { enabled: true } });
      expect(
        await api.kubectl("get", "-n", place.namespace, "deployment/test-portolan", "-o=jsonpath={.spec.replicas}"),
      ).toBe("6");
    });

    test("can be printed and applied again and again, with other values", async () => {
      const { namespace } = await prepare();
      for (const values of [{}, {}, { extraArgs: ["-quiet"], image: { ...image, tag: "2.0" } }]) {
        await applyText(namespace, template(values, { namespace }));
      }
      expect((await api.kubectl("get", "jobs", "-n", namespace, "-o", "name")).match(/-trial-/g)).toHaveLength(2);
    });

    test("installs and upgrades with helm, and warns of what will not work as hoped", async () => {
      const place = await prepare();
      const notes = install(place, {});
      expect(notes).toContain(`kubectl -n ${place.namespace} get service test-portolan`);
      expect(notes).not.toContain("Warning");
      const corefile = "a:53 {\nkubernetes\n}\nb:1053 {\nkubernetes\n}\n";
      expect(install(place, { corefile, extraDirectives: "log" }).match(/(?<=Warning: )\w+ \w+/g)).toEqual([
        "extraDirectives has",
        "no Service",
        "no snapshot",
        "a Pod",
      ]);
      expect(
        await api.kubectl("get", "-n", place.namespace, "configmap/test-portolan", "-o=jsonpath={.data.Corefile}"),
      ).toBe(corefile);
    });

    describe("with replaces", () => {
      const values = { replaces: "kube-dns" };

      test("joins the Service, leaves it as it is, and says how to retire the old Deployment", async () => {
        const selector = { app: "dns", tier: "system" };
        const place = await prepare({ selector });
        const { spec } = render().Deployment;
        const old = {
          selector: { matchLabels: selector },
          template: { ...spec.template, metadata: { labels: selector } },
        };
        await api.apply({
          apiVersion: "apps/v1",
          kind: "Deployment",
          metadata: { name: "old", namespace: place.namespace },
          spec: old,
        });
        const theirs = () =>
          api.kubectl("get", "-n", place.namespace, "service/kube-dns", "deployment/old", "-o", "yaml");
        const before = await theirs();

        const notes = install(place, values);
        expect(notes).toContain("scale deployment/old --replicas=0");
        expect(notes).toContain(
          "label pods -l 'app=dns,tier=system,app.kubernetes.io/name!=portolan' app- tier- retired=old",
        );
        const ours = await api.kubectl("get", "deployments", "-n", place.namespace, "test-portolan", "-o", "json");
        expect(JSON.parse(ours).spec.template.metadata.labels).toMatchObject(selector);
        expect(await admitPods(place.namespace)).toBe(2);
        helm(["uninstall", "test", "-n", place.namespace, "--no-hooks"], undefined, api.kubeconfig);
        expect(await theirs()).toBe(before);
      });

      test.for([
        { ports: dnsPorts(53), port: 53, flags: "-dns.remap 5353:53" },
        { ports: dnsPorts("dns", "dns-tcp"), port: 53, flags: "-dns.remap 5353:53" },
        { ports: dnsPorts("udp-53", "dns"), port: 53, flags: "-dns.remap 5353:53" },
        { ports: dnsPorts(5353, "tcp"), port: 5353, flags: "-dns.remap 53:5353" },
        { ports: dnsPorts(8053), port: 8053, flags: "-dns.remap 53,5353:8053" },
      ])(
        "listens where the Service sends: $ports.0.targetPort, $ports.1.targetPort",
        async ({ ports, port, flags }) => {
          const metrics = {
            name: "metrics",
            port: 9153,
            protocol: "TCP",
            targetPort: typeof ports[1].targetPort === "string" ? "http" : 9153,
          };
          const place = await prepare({ ports: [...ports, metrics] });
          const { pod, container, Service } = render(values, place);
          const declared = pod.containers.flatMap((each) => each.ports);
          const reached = ({ targetPort, protocol }) =>
            declared.find((each) => [each.name, each.containerPort].includes(targetPort) && each.protocol === protocol)
              ?.containerPort;
          expect([...ports, metrics].map(reached)).toEqual([port, port, 9153]);
          expect(Service.spec.ports.map(reached)).toEqual([port, port, 9153]);
          expect(Service.spec).toEqual(render().Service.spec);
          expect(container.args.slice(2).join(" ")).toBe(flags);
          expect(pod.securityContext.sysctls?.[0].value).toBe(port === 53 ? "53" : undefined);
          install(place, values);
          expect(await admitPods(place.namespace)).toBe(1);
        },
      );

      test.for([
        [undefined, "does not exist"],
        [{ selector: undefined }, "has no selector"],
        [{ selector: { "app.kubernetes.io/name": "coredns" } }, "selects app.kubernetes.io/name=coredns, which"],
        [{ ports: [{ port: 80 }] }, "has no port 53"],
        [{ ports: dnsPorts(53, 54) }, "sends UDP and TCP to different ports"],
      ])("refuses the Service %j", async ([spec, problem]) => {
        const place = await prepare(spec);
        expect(() => install(place, values)).toThrow(new RegExp(`replaces: .*kube-dns ${problem}`));
      });

      test("refuses the Service's address as an upstream, or as its own", async () => {
        const place = await prepare({});
        const { address } = place;
        expect(() => install(place, { ...values, upstreams: [address] })).toThrow(
          `upstreams: ${address} is an address`,
        );
        expect(() => install(place, { ...values, service: { clusterIP: address } })).toThrow(
          `${address} stays with kube-dns`,
        );
      });

      test.for([
        { selector: { matchLabels: KUBE_DNS }, covers: true },
        { selector: { matchExpressions: [{ key: "k8s-app", operator: "Exists" }] }, covers: true },
        { selector: {}, covers: true },
        { selector: undefined, covers: false },
        { selector: { matchLabels: { ...KUBE_DNS, version: "v20" } }, covers: false },
        {
          selector: { matchExpressions: [{ key: "k8s-app", operator: "NotIn", values: ["kube-dns"] }] },
          covers: false,
        },
      ])("leaves its Pods one disruption budget beside $selector", async ({ selector, covers }) => {
        const place = await prepare({});
        const metadata = { name: "old", namespace: place.namespace };
        install(place, values);
        await api.apply({
          apiVersion: "policy/v1",
          kind: "PodDisruptionBudget",
          metadata,
          spec: { selector, maxUnavailable: 1 },
        });
        install(place, values);
        const names = await api.kubectl("get", "pdb", "-n", place.namespace, "-o=jsonpath={.items[*].metadata.name}");
        expect(names).toBe(covers ? "old" : "old test-portolan");
      });

      test("is guarded beside another DNS Service, and in every revision that is made while behind it", async () => {
        const hooksOf = (values, place) => Object.keys(render(values, place).hooks).sort();
        const noTrial = { trial: { enabled: false } };
        const place = await prepare({});
        expect(hooksOf({}, await prepare())).toEqual(["trial"]);
        expect([hooksOf({}, place), hooksOf(noTrial, place)]).toEqual([["handover", "trial", "uninstall"], []]);
        install(place, values);
        expect(hooksOf(noTrial, place)).toEqual(["handover", "uninstall"]);
      });

      test("refuses labels that would join the Service on a port where nothing listens", async () => {
        const [wrong, right] = [await prepare({}), await prepare({ ports: dnsPorts("dns", "dns-tcp") })];
        expect(() => install(wrong, { customLabels: KUBE_DNS })).toThrow("behind kube-dns, which sends to port 53,");
        install(right, { customLabels: KUBE_DNS });
      });

      const old = { address: "10.244.0.2", targetRef: { name: "old" } };
      const ours = { address: "10.244.0.3", targetRef: { name: "ours" } };
      const unready = { ...old, conditions: { ready: false } };
      test.for([
        { does: "refuses an uninstall", hook: "uninstall", values, endpoints: [ours, unready], passes: false },
        { does: "allows an uninstall", hook: "uninstall", values, endpoints: [ours, old], passes: true },
        {
          does: "allows an uninstall with no Pod ready",
          hook: "uninstall",
          values,
          endpoints: [unready],
          passes: true,
        },
        { does: "refuses to unset it", hook: "handover", values: {}, endpoints: [ours], passes: false },
        {
          does: "refuses to keep only the label",
          hook: "handover",
          values: { podLabels: KUBE_DNS },
          endpoints: [ours],
          passes: false,
        },
        { does: "allows it to be unset", hook: "handover", values: {}, endpoints: [ours, old], passes: true },
        { does: "allows an upgrade that keeps it", hook: "handover", values, endpoints: [ours], passes: true },
      ])("the guard $does", async ({ hook, values, endpoints, passes }) => {
        const place = await prepare({});
        const { namespace } = place;
        // As under Argo CD, where the guard is all that knows the cluster.
        const chart = render(values, { namespace });
        const { Job, ...rights } = chart.hooks[hook];
        await api.apply(
          namespaceObject(namespace),
          ...Object.values(rights),
          chart.Service,
          pod(`ours.${namespace}`, ours.address, chart.Service.spec.selector),
          pod(`old.${namespace}`, old.address, KUBE_DNS),
          slice(`kube-dns.${namespace}`, endpoints),
          slice(`test-portolan.${namespace}`, [ours]),
        );
        const { serviceAccountName, containers } = Job.spec.template.spec;
        await expect
          .poll(() => may(namespace, serviceAccountName, "list", "pods", "-n", namespace), { timeout: 10_000 })
          .toBe(true);
        const kubeconfig = api.writeKubeconfig({ token: await api.tokenOf(namespace, serviceAccountName) });
        const { status, stderr } = runPortolan(...containers[0].args, "--kubeconfig", kubeconfig);
        const refusal = `these Pods are the only ready ones behind ${namespace}/kube-dns; scale the other DNS up first\n`;
        expect({ status, stderr }).toEqual(passes ? { status: 0, stderr: "" } : { status: 1, stderr: refusal });
      });

      test("the guard refuses when it cannot tell", async () => {
        const kubeconfig = api.writeKubeconfig({ token: await api.tokenFor("nobody", []) });
        const { status, stderr } = runPortolan("handover", "-n", "default", "-l", "a=b", "--kubeconfig", kubeconfig);
        expect({ status, stderr }).toEqual({
          status: 1,
          stderr: expect.stringMatching(/^cannot list pods: permission is missing.*\n$/),
        });
      });
    });
  });
});

function runPortolan(...args) {
  return spawnSync(process.execPath, [PORTOLAN, ...args], { encoding: "utf8" });
}
