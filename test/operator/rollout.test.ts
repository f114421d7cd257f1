// No kubelet runs here, so the tests do its part. The end-to-end tests have real Pods.
import { randomInt } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { describeWithApiServer } from "../support/api-server.ts";
import { says, silence } from "../support/forwarding.ts";
import { startPortolan } from "../support/process.ts";
import { startUpstream } from "../support/upstream.ts";
import { CONFIG_MAP, DAEMON_SET, DNS, eventually, NAMESPACE, named, SERVICE, startCluster } from "./cluster.ts";
import { server } from "./specs.ts";

const CANARY = named("v1", "Pod", "dns-canary", NAMESPACE);

describeWithApiServer("a change of the Corefile", () => {
  let cluster: Awaited<ReturnType<typeof startCluster>>;
  let operator: ReturnType<typeof cluster.startOperator>;

  beforeAll(async () => {
    cluster = await startCluster();
    operator = cluster.startOperator();
    await cluster.observes(1);
    await cluster.reportPods(3);
    await cluster.reasonBecomes("Progressing", "AsExpected");
  });
  afterAll(() => cluster?.close());

  function endCanary(phase, terminated) {
    const container = { name: "dns", image: "a", imageID: "", ready: false, restartCount: 0, state: { terminated } };
    return cluster.patch(CANARY, { status: { phase, containerStatuses: [container] } }, "status");
  }

  describe("under a canary", () => {
    const CANARY_FILES = named("v1", "ConfigMap", "dns-canary", NAMESPACE);
    const specFor = (zone) => ({ servers: [server({ zones: [zone] })], rollout: { probes: [`www.${zone}`] } });
    const canaryFor = (zone) =>
      eventually(async () => {
        const pod = await cluster.get(CANARY);
        expect(pod.spec.containers[0].args).toContain(`--probe=www.${zone}`);
        return pod;
      });

    test("goes first to one Pod, which no Service selects", async () => {
      const { generation } = (await cluster.replaceSpec(specFor("first.example"))).metadata;
      const { metadata, spec } = await canaryFor("first.example");
      expect(metadata.labels).not.toMatchObject((await cluster.get(SERVICE)).spec.selector);
      expect(spec.containers[0].args).toContain("--probe=kubernetes.default.svc.cluster.local");
      const { data } = await cluster.get(CANARY_FILES);
      expect(data.Corefile).toContain("first.example");
      expect(spec.volumes[0].configMap.items.map(({ key }) => key)).toEqual(Object.keys(data));
      await eventually(async () => expect((await cluster.condition("Progressing")).message).toContain("canary"));
      expect((await cluster.get(DNS)).status.observedGeneration).toBe(generation - 1);
      expect(await cluster.corefile()).not.toContain("first.example");
    });

    test("stops with the cause if that fails, also under a new leader", async () => {
      const message = "[ERROR] earlier\nwww.first.example. does not resolve: SERVFAIL\x1b[2J\n";
      await endCanary("Failed", { exitCode: 1, reason: "Error", message });
      await cluster.reasonBecomes("Degraded", "CanaryFailed");
      expect((await cluster.condition("Degraded")).message).toMatch(/failed: www.first.example. does not .*\\x1b\[2J$/);
      const written = await cluster.writesDuring(async () => {
        operator = await cluster.restart(operator);
      });
      expect(written.filter((resource) => resource !== "events")).toEqual([]);
      await cluster.delete(CONFIG_MAP);
      expect(await eventually(cluster.corefile)).not.toContain("first.example");
    });

    test("is tried again when its Pod is deleted, and stays Degraded meanwhile", async () => {
      const { uid } = (await cluster.get(CANARY)).metadata;
      await cluster.delete(CANARY);
      expect((await canaryFor("first.example")).metadata.uid).not.toBe(uid);
      expect((await cluster.condition("Degraded")).reason).toBe("CanaryFailed");
      await endCanary("Failed", { exitCode: 137, reason: "OOMKilled", message: "[INFO] starting" });
      await eventually(async () => expect((await cluster.condition("Degraded")).message).toContain("out of memory"));
    });

    test("never takes the verdict on one Corefile for another's", async () => {
      await cluster.replaceSpec(specFor("second.example"));
      await canaryFor("second.example");
      await operator.stop();
      await endCanary("Succeeded", { exitCode: 0 });
      await cluster.replaceSpec(specFor("third.example"));
      operator = cluster.startOperator();
      await canaryFor("third.example");
      expect(await cluster.corefile()).not.toMatch(/second|third/);
    });

    test("is in force once the canary has passed, which then goes", async () => {
      await endCanary("Succeeded", { exitCode: 0 });
      await eventually(async () => expect(await cluster.corefile()).toContain("third.example"));
      for (const object of [CANARY, CANARY_FILES])
        await eventually(async () => expect(await cluster.get(object)).toBeUndefined());
      await eventually(async () => expect((await cluster.get(DNS)).status.reason).toBe("AsExpected"));
    });
  });

  describe("is followed in the Pods", () => {
    async function addPod(name, podIP) {
      const { metadata, spec } = (await cluster.get(DAEMON_SET)).spec.template;
      const status = { podIP, conditions: [{ type: "Ready", status: "True" }] };
      await cluster.apply({
        ...named("v1", "Pod"),
        metadata: { ...metadata, name, namespace: NAMESPACE },
        spec,
        status,
      });
    }

    test("until they have loaded it, and then for upstreams that are down", { timeout: 90_000 }, async () => {
      const podIP = `127.53.${randomInt(256)}.1`;
      const upstream = await startUpstream(silence);
      const text = (more) => `. {\n bind 127.0.0.1\n prometheus ${podIP}:9153\n reload\n ${more}\n}\n`;
      const next = text(`forward . ${upstream.address} {\n max_fails 1\n read_timeout 100ms\n}`);
      const dnsPod = await startPortolan(text("whoami"));
      await cluster.setSpec({ managementState: "Unmanaged" });
      await cluster.patch(CONFIG_MAP, { data: { Corefile: next } });
      // One that cannot be asked says nothing either way.
      await addPod("dns-default-quiet", podIP.replace(/1$/, "2"));
      await addPod("dns-default-asked", podIP);
      const behind = "0 of 1 DNS Pods have loaded the present Corefile.";
      await eventually(async () => expect((await cluster.condition("Progressing")).message).toBe(behind));
      const written = await cluster.writesDuring(async () => {
        operator = await cluster.restart(operator);
      });
      expect(written).toEqual([]);

      await dnsPod.reload(next);
      await dnsPod.ask("www.example A");
      await cluster.reasonBecomes("Progressing", "AsExpected");
      await cluster.reasonBecomes("Degraded", "UpstreamsDown");
      expect((await cluster.condition("Degraded")).message).toContain(
        `zone . (${upstream.address}) is down for 1 of 1`,
      );
      upstream.answer = says("192.0.2.1");
      await cluster.reasonBecomes("Degraded", "AsExpected");
    });

    test("whose Corefile, edited by hand, stays while a canary tries Corefile text, unasked", async () => {
      await cluster.patch(CONFIG_MAP, { data: { Corefile: "by hand" } });
      await cluster.writesDuring(() => cluster.replaceSpec({ extraDirectives: "file /absent.zone absent.example" }));
      expect(await cluster.get(CANARY)).toBeDefined();
      expect(await cluster.corefile()).toBe("by hand");
    });

    test("whose absence lets no Corefile past a canary that has failed", async () => {
      await endCanary("Failed", { exitCode: 1, message: "no such file" });
      await cluster.reasonBecomes("Degraded", "CanaryFailed");
      const written = await cluster.writesDuring(async () => {
        for (const name of ["quiet", "asked"])
          await cluster.delete(named("v1", "Pod", `dns-default-${name}`, NAMESPACE));
      });
      expect(written).not.toContain("configmaps");
    });

    test("and which get no default Corefile in place of one that was lost unseen", async () => {
      await operator.stop();
      await cluster.delete(CONFIG_MAP);
      await cluster.writesDuring(async () => {
        operator = await cluster.restart(operator);
      });
      expect(await cluster.get(CONFIG_MAP)).toBeUndefined();
      await cluster.setSpec({ servers: [server()] });
      expect(await cluster.corefile()).toContain("corp.example");
    });
  });
});
