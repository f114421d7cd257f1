import { renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import * as manifestReader from "../../../src/manifests/read.ts";
import { kubernetesOver } from "../../../src/plugins/kubernetes/index.ts";
import { InputError } from "../../../src/text/input-error.ts";
import { asManifests, resolve, service, slice } from "../../support/cluster.ts";
import { freePort, scratchFolder } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";

const WEB = "web.shop.svc.cluster.local A";
const PATIENT = { timeout: 10_000 };
const web = (address) => asManifests([service("web", address)]);
const block = (options) => `kubernetes cluster.local {\n${options}\n}`;

describe("options", () => {
  test.for([
    [block("multicluster clusterset.local"), /Corefile:3: .* is not authoritative for the multicluster zone/],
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

  test("root has no say in where credentials and search lists are found", async () => {
    const kubeconfig = `current-context: c
contexts: [{name: c, context: {cluster: c}}]
clusters: [{name: c, cluster: {server: "http://127.0.0.1:${await freePort()}"}}]`;
    const corefile = `root zones\nautopath search\n${block("kubeconfig config\nstartup_timeout 0")}`;
    const server = await serve(corefile, { files: { config: kubeconfig, search: "search test", "zones/none": "" } });
    expect(await resolve(server, WEB)).toBe("SERVFAIL");
  });

  test("retired options load, with a warning", async () => {
    const server = await serve(block("manifests m\nupstream\nresyncperiod 10s"), { files: { m: web("10.96.0.1") } });
    expect(await resolve(server, WEB)).toBe("NOERROR 10.96.0.1");
    expect(server.log.filter((line) => /WARNING.*is retired/.test(line))).toHaveLength(2);
  });

  test("over objects that were read already, the Corefile's source is left alone", async () => {
    const plugin = { ...kubernetesOver(manifestReader.parseManifests(web("10.96.0.1"), "input")), name: "offline" };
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

  test.for([
    ["apiVersion: v1\nkind: Servce\nmetadata: {name: web}", /m:2: .*did you mean "Service"/],
    ["apiVersion: v1\nkind: service\nmetadata: {name: web}", /m:2: .*did you mean "Service"/],
    ["apiVersion: v1\nmetadata: {name: web}", /m:1: "web": kind: is missing; add it/],
    ["apiVersion: v1\nitems:\n- {kind: Namespace, metadata: {name: shop}}", /m:1: kind: .*cut short/],
  ])("%j is not taken for another kind", ([m, message]) =>
    expect(serve(block("manifests m"), { files: { m } })).rejects.toThrow(message),
  );

  test.for([
    ["Endpoints", /WARNING.*m:1: .*write an EndpointSlice/],
    ["EndpointSlice", /WARNING.*m:2: .*belongs to no Service/],
  ])("an %s that serves no name is warned of", async ([kind, message]) => {
    const server = await serve(block("manifests m"), { files: { m: `kind: ${kind}\nmetadata: {name: web}` } });
    expect(server.log.join("\n")).toMatch(message);
  });

  test("a change that could not be read for want of file descriptors is read once there are some", async () => {
    const server = await serve(block("manifests m"), { files: { m: web("10.96.0.1") } });
    const cause = Object.assign(new Error("too many open files"), { code: "EMFILE" });
    const fail = () => {
      throw new InputError("cannot read m", { cause });
    };
    vi.spyOn(manifestReader, "readManifestBytes").mockImplementationOnce(fail).mockImplementationOnce(fail);
    server.write("m", web("10.96.0.2"));
    await expect.poll(() => resolve(server, WEB), PATIENT).toBe("NOERROR 10.96.0.2");
    expect(server.log.filter((line) => line.includes("cannot read m"))).toHaveLength(1);
  });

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

  test("nor does it through a reload that needs the manifests read anew", async () => {
    const server = await serve(block("manifests m"), { files: { m: web("10.96.0.1") } });
    server.write("m", "");
    await expect(server.reload(block("manifests m\npods verified"))).rejects.toThrow("has become empty");
    expect(await resolve(server, WEB)).toBe("NOERROR 10.96.0.1");
  });

  test("a folder is followed though one of its files never rests", async ({ onTestFinished }) => {
    const server = await serve(block("manifests m"), { files: { "m/web.json": web("10.96.0.1") } });
    const writer = setInterval(() => server.write("m/busy.yaml", `# ${Date.now()}`), 60);
    onTestFinished(() => clearInterval(writer));
    server.write("m/web.json", web("10.96.0.2"));
    await expect.poll(() => resolve(server, WEB), PATIENT).toBe("NOERROR 10.96.0.2");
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
