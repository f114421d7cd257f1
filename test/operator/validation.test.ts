import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { describeWithApiServer } from "../support/api-server.ts";
import { CONFIG_MAP, DAEMON_SET, DNS, eventually, NAMESPACE, named, ROLE, startCluster } from "./cluster.ts";
import { CA, FULL_SPEC, hostileSpecs, OPENSHIFT_EXPORT, OTHER_CA, server } from "./specs.ts";

describeWithApiServer("specs on a real API server", () => {
  let cluster: Awaited<ReturnType<typeof startCluster>>;
  let operator: ReturnType<typeof cluster.startOperator>;
  const BUNDLE = named("v1", "ConfigMap", "corp-ca", NAMESPACE);
  const files = async () => (await cluster.get(CONFIG_MAP)).data;

  beforeAll(async () => {
    cluster = await startCluster();
    const isolate = { enabled: true, label: "tenant" };
    await eventually(() => cluster.apply({ ...DNS, spec: { ...FULL_SPEC, isolate, podRecords: "Insecure" } }));
    operator = cluster.startOperator();
  });
  afterAll(() => cluster?.close());

  test("a first spec that is invalid gets the default Corefile, with its isolate", async () => {
    await cluster.observes(1);
    expect((await cluster.condition("Degraded")).message).toMatch(/caBundle\.name: there is no ConfigMap "corp-ca"/);
    expect(await cluster.corefile()).toMatch(/^\.:5353 \{.* isolate tenant\n/s);
    expect((await cluster.get(ROLE)).rules.at(-1).resources).toEqual(["pods"]);
  });

  test("a CA bundle is followed, and its change restarts no Pod", async () => {
    await cluster.replaceSpec(FULL_SPEC);
    for (const pem of [CA, OTHER_CA]) {
      await cluster.apply({ ...BUNDLE, data: { "ca-bundle.crt": pem } });
      await eventually(async () => {
        const { Corefile, ...copies } = await files();
        expect(copies).toEqual({ [/ tls \/etc\/coredns\/(.+)/.exec(Corefile)[1]]: pem });
        expect((await cluster.get(DAEMON_SET)).metadata.generation).toBe(2);
      });
    }
  });

  test("the last good content survives an invalid spec, a restart and a deletion", async () => {
    const good = await files();
    await cluster.delete(BUNDLE);
    await cluster.reasonBecomes("Degraded", "InvalidSpec");
    const written = await cluster.writesDuring(async () => {
      await eventually(async () => expect((await cluster.events()).at(-1)).toMatch(/^Warning InvalidSpec/));
      operator = await cluster.restart(operator);
    });
    expect(written.filter((resource) => resource !== "events")).toEqual([]);
    await cluster.delete(CONFIG_MAP);
    await eventually(async () => expect(await files()).toEqual(good));
    await cluster.apply({ ...BUNDLE, data: { "ca-bundle.crt": CA } });
    await cluster.reasonBecomes("Degraded", "AsExpected");
  });

  test("an export from OpenShift applies as it is", async () => {
    await cluster.setSpec(OPENSHIFT_EXPORT);
    expect((await cluster.get(DNS)).spec).toEqual(OPENSHIFT_EXPORT);
    expect(await cluster.corefile()).toContain("# corp\n");
    expect(Object.keys(await files())).toEqual(["Corefile"]);
  });

  test("operatorLogLevel takes effect at once", async () => {
    expect(operator.log()).not.toMatch(/DEBUG|TRACE/);
    await cluster.setSpec({ operatorLogLevel: "Debug" });
    await operator.logs("[DEBUG]");
    expect(operator.log()).not.toContain("TRACE");
    await cluster.setSpec({ operatorLogLevel: "Trace" });
    await operator.logs("[TRACE]");
  });

  describe("the DNS Pods' role", () => {
    const granted = async () => (await cluster.get(ROLE)).rules.flatMap(({ resources }) => resources);
    const BASIC = ["services", "namespaces", "endpointslices"];

    test("lets them watch ServiceImports only for multicluster", async () => {
      const extraServerBlocks = "clusterset.local {\nkubernetes {\nmulticluster clusterset.local\n}\n}";
      await cluster.setSpec({ extraServerBlocks });
      expect(await granted()).toEqual([...BASIC, "serviceimports"]);
      await cluster.setSpec({});
      expect(await granted()).toEqual(BASIC);
    });

    test("lets them watch Pods before they get isolate, and for as long as they have it", async () => {
      const own = named(ROLE.apiVersion, ROLE.kind, "portolan-operator");
      const { rules } = await cluster.get(own);
      const { generation } = (await cluster.get(DAEMON_SET)).metadata;
      await cluster.patch(own, { rules: rules.filter(({ resources }) => !resources.includes("pods")) });
      await cluster.replaceSpec({ isolate: { enabled: true } });
      await eventually(async () =>
        expect((await cluster.condition("Progressing")).message).toBe("ClusterRole portolan-dns is not yet written."),
      );
      expect(await cluster.corefile()).not.toContain("isolate");

      await cluster.patch(own, { rules });
      await eventually(async () => expect(await cluster.corefile()).toContain("isolate"));
      await cluster.setSpec({ clusterTTL: "2h" });
      expect(await granted()).toEqual([...BASIC, "pods"]);
      await cluster.setSpec({});
      expect(await granted()).toEqual(BASIC);
      expect((await cluster.get(DAEMON_SET)).metadata.generation).toBe(generation);
    });
  });

  describe("the CRD", () => {
    test.for(hostileSpecs())("refuses hostile text in $field", async ({ specs }) => {
      for (const spec of specs)
        await expect(cluster.apply({ ...DNS, spec })).rejects.toMatchObject({ fault: "invalid" });
    });

    test("refuses another name, and too many upstreams", async () => {
      await expect(cluster.apply({ ...DNS, metadata: { name: "second" } })).rejects.toThrow("named default");
      const servers = [server({}, { upstreams: Array(16).fill("192.0.2.1") })];
      await expect(cluster.apply({ ...DNS, spec: { servers } })).rejects.toThrow("at most 15");
    });

    test("accepts every form of zone, upstream and duration", async () => {
      const zones = ["_A.Example.", "10.0.0.0/8", "2001:DB8::/32"];
      const upstreams = ["192.0.2.1:54", "::1", "[2001:DB8::1]:54", "::ffff:192.0.2.7"];
      const cache = { positiveTTL: "1h.5m3µs", negativeTTL: "0" };
      await cluster.setSpec({ servers: [server({ zones }, { upstreams })], cache });
      expect(await cluster.corefile()).toContain("cache 3630 {");
    });
  });

  describe("under a CRD that checks nothing", () => {
    let good: unknown;
    const versions = async () => [await files(), (await cluster.get(DAEMON_SET)).metadata.generation];

    beforeAll(async () => {
      const path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec";
      const patch = [{ op: "replace", path, value: { type: "object", "x-kubernetes-preserve-unknown-fields": true } }];
      await cluster.kubectl("patch", "crd/dnses.operator.portolan.dev", "--type=json", "-p", JSON.stringify(patch));
      await cluster.setSpec(FULL_SPEC);
      good = await versions();
    });

    test.for(hostileSpecs())("the operator refuses hostile text in $field", async ({ field, specs }) => {
      for (const spec of specs.slice(1, 3)) {
        await cluster.setSpec(spec);
        const message = expect.stringContaining(`${field}: `);
        expect(await cluster.condition("Degraded")).toMatchObject({ status: "True", reason: "InvalidSpec", message });
        expect(await versions()).toEqual(good);
      }
    });

    test("hostile text adds no line to the log", async () => {
      await cluster.setSpec(FULL_SPEC);
      await cluster.setSpec({ nodePlacement: { nodeSelector: { "a\nforged\x1b[2J": "b" } } });
      await operator.logs('InvalidSpec: spec.nodePlacement.nodeSelector: "a\\x0aforged\\x1b[2J"');
      expect(operator.log()).toMatch(/^(\[[A-Z]+\] \P{Cc}+\n)+$/u);
    });
  });
});
