import { renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseManifests } from "../../../src/kube/manifests.ts";
import { kubernetesOver } from "../../../src/plugins/kubernetes/index.ts";
import { asManifests, resolve, service, slice } from "../../support/cluster.ts";
import { scratchFolder } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";

const WEB = "web.shop.svc.cluster.local A";
const PATIENT = { timeout: 10_000 };
const web = (address) => asManifests([service("web", address)]);
const block = (options) => `kubernetes cluster.local {\n${options}\n}`;

describe("options", () => {
  test.for([
    [block("multicluster cluster.local"), /Corefile:3: the option "multicluster" is not supported/],
    [block("transfer to *"), /use the transfer plugin/],
    [block("pod insecure"), /did you mean "pods"/],
    [block("ttl 3601"), /from 0 to 3600/],
    [block("apiserver_qps fast"), /"fast" is not a rate/],
    [block("labels app web"), /Corefile:3: "app web" is not a requirement/],
    [block("namespaces a\nnamespace_labels b"), /cannot both be set/],
    [block("zonal\nnoendpoints"), /cannot both be set/],
    [block("manifests a\nsnapshot b"), /cannot both be set/],
    [block("kubeconfig absent"), /Corefile:2: cannot read .*absent/],
    [block("manifests absent"), /cannot read .*absent/],
    ["kubernetes cluster.local", /not running in a Pod/],
    ["kubernetes 10.0.0.0/8", /non-reverse zone name must be used/],
  ])("%j is refused", ([corefile, message]) => expect(serve(corefile)).rejects.toThrow(message));

  test("retired options load, with a warning", async () => {
    const server = await serve(block("manifests m\nupstream\nresyncperiod 10s"), { files: { m: web("10.96.0.1") } });
    expect(await resolve(server, WEB)).toBe("NOERROR 10.96.0.1");
    expect(server.log.filter((line) => /WARNING.*is retired/.test(line))).toHaveLength(2);
  });

  test("over objects that were read already, the Corefile's source is left alone", async () => {
    const plugin = { ...kubernetesOver(parseManifests(web("10.96.0.1"), "input")), name: "offline" };
    const server = await serve("offline cluster.local {\nkubeconfig absent\n}", { plugins: [plugin] });
    expect(await resolve(server, WEB)).toBe("NOERROR 10.96.0.1");
  });
});

describe("manifests", () => {
  const yaml = (spec) => `apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  ${spec}\n`;

  test.for([
    ["clusterIP: 10.96.0", /m:5: Service "web": spec.clusterIP: "10.96.0" is not an IP address/],
    ['ports: [{port: "80"}]', /m:5: .*spec.ports\[0\].port: .*remove the quotes/],
    ["type: Externalname", /did you mean "ExternalName"/],
    ["type: ExternalName", /spec.externalName: /],
  ])("%j stops the start", ([spec, message]) =>
    expect(serve(block("manifests m"), { files: { m: yaml(spec) } })).rejects.toThrow(message),
  );

  test("a Service without a Namespace is in default, and one without an address is warned of", async () => {
    const server = await serve(block("manifests m"), { files: { m: yaml("ports: [{port: 80}]") } });
    expect(await resolve(server, "web.default.svc.cluster.local A")).toBe("NOERROR");
    expect(server.log.join("\n")).toMatch(/WARNING.*spec.clusterIP: is missing/);
  });

  test("a folder is followed as files come, change and go, and a broken one changes nothing", async () => {
    const server = await serve(block("manifests m"), { files: { "m/web.json": web("10.96.0.1") } });
    server.write("m/db.json", asManifests([service("db", "None"), slice("db", ["10.244.0.1"])]));
    await expect.poll(() => resolve(server, "db.shop.svc.cluster.local A"), PATIENT).toBe("NOERROR 10.244.0.1");

    server.write("m/web.json", web("10.96.0"));
    await expect.poll(() => server.log.join("\n"), PATIENT).toMatch(/ERROR.*web.json:\d+: .*last good/);
    expect(await resolve(server, WEB)).toBe("NOERROR 10.96.0.1");
    await expect.poll(() => server.metric("portolan_kubernetes_data_age_seconds")).toBeGreaterThan(0.1);

    server.write("m/web.json", web("10.96.0.2"));
    await expect.poll(() => resolve(server, WEB), PATIENT).toBe("NOERROR 10.96.0.2");
    rmSync(join(server.directory, "m/web.json"));
    await expect.poll(() => resolve(server, WEB), PATIENT).toBe("NXDOMAIN");
  });

  test("a file that a failed export has emptied changes nothing, but one with only a comment does", async () => {
    const server = await serve(block("manifests m"), { files: { m: web("10.96.0.1") } });
    server.write("m", "");
    await expect.poll(() => server.log.join("\n"), PATIENT).toMatch(/ERROR.*has become empty/);
    expect(await resolve(server, WEB)).toBe("NOERROR 10.96.0.1");
    server.write("m", "# Nothing for now.\n");
    await expect.poll(() => resolve(server, WEB), PATIENT).toBe("NXDOMAIN");
  });

  test("a ConfigMap volume is followed when it swaps its link", async () => {
    const { directory } = scratchFolder({ "..1/web.json": web("10.96.0.1"), "..2/web.json": web("10.96.0.2") });
    const at = (name) => join(directory, name);
    symlinkSync("..1", at("..data"));
    symlinkSync("..data/web.json", at("web.json"));
    const server = await serve(block(`manifests ${directory}`));
    expect(await resolve(server, WEB)).toBe("NOERROR 10.96.0.1");
    symlinkSync("..2", at("..next"));
    renameSync(at("..next"), at("..data"));
    await expect.poll(() => resolve(server, WEB), PATIENT).toBe("NOERROR 10.96.0.2");
  });
});
