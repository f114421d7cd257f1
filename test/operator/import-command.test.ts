import { execFile } from "node:child_process";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { describeWithApiServer, startApiServer } from "../support/api-server.ts";
import { PORTOLAN } from "../support/process.ts";
import { scratchFolder } from "../support/scratch.ts";
import { asYaml, configMap, deployment, frontService, kubernetes, rootBlock } from "./importing.ts";

function run(args, { input = "", cwd } = {}) {
  return new Promise((resolve) => {
    const options = { cwd, env: { ...process.env, KUBECONFIG: "/dev/null" } };
    const child = execFile(process.execPath, [PORTOLAN, "operator", "import", ...args], options, (_, stdout, stderr) =>
      resolve({ status: child.exitCode, stdout, stderr }),
    );
    child.stdin.on("error", () => {}).end(input);
  });
}

const COREFILE = rootBlock({ more: "loop", forward: "forward . 192.0.2.1" });
const OBJECTS = [configMap(COREFILE), deployment(), frontService()];
const LIST = { apiVersion: "v1", kind: "List", items: OBJECTS };
const RESOURCE = {
  apiVersion: "operator.portolan.dev/v1",
  kind: "DNS",
  metadata: { name: "default" },
  spec: {
    service: { adopt: { namespace: "kube-system", name: "kube-dns" } },
    cache: { positiveTTL: "30s", negativeTTL: "30s" },
    upstreamResolvers: { upstreams: [{ type: "Network", address: "192.0.2.1", port: 53 }], policy: "Random" },
    extraDirectives: "loop\n",
  },
};

test.for([
  ["several documents", asYaml(...OBJECTS)],
  ["a List", asYaml(LIST)],
  ["JSON", JSON.stringify(LIST)],
  ["CRLF and a byte order mark", `\uFEFF${asYaml(...OBJECTS).replaceAll("\n", "\r\n")}`],
  ["CRLF within the Corefile", asYaml(configMap(COREFILE.replaceAll("\n", "\r\n")), ...OBJECTS.slice(1))],
])("import reads %s from standard input", async ([, input]) => {
  const { status, stdout, stderr } = await run(["-f", "-"], { input });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(parse(stdout)).toEqual(RESOURCE);
});

test("import names what it cannot express, prints the rest, and exits 1", async () => {
  const { directory } = scratchFolder({
    "a.yaml": asYaml(configMap(COREFILE.replace("insecure", "verified"))),
    "b.yaml": asYaml(...OBJECTS.slice(1)),
  });
  const { status, stdout, stderr } = await run(["-f", "a.yaml", "b.yaml"], { cwd: directory });
  expect(status).toBe(1);
  expect(stderr).toMatch(/^cannot express: a.yaml:11: "pods verified".*\n$/);
  expect(parse(stdout)).toEqual(RESOURCE);
});

test.for([
  [["-f", "-"], "", /^nothing to import/],
  [["-f", "-", "-n", "other"], asYaml(...OBJECTS), /^nothing to import/],
  [["-f", "-"], "a: [", /^standard input:1/],
  [["-f", "-"], Buffer.from("kind: List", "utf16le"), /UTF-16/],
  [["-f", "Corefile"], "", /kubectl create configmap/],
  [["-f", "-", "--context", "a"], "", /cannot be used with/],
])("import %j refuses bad input in one line", async ([args, input, pattern]) => {
  const { status, stdout, stderr } = await run(args, { input });
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
  expect(stderr.trimEnd().split("\n")).toEqual([expect.stringMatching(pattern)]);
});

describeWithApiServer("from a cluster", () => {
  let api: Awaited<ReturnType<typeof startApiServer>>;
  beforeAll(async () => {
    api = await startApiServer();
    await api.apply(configMap(`${COREFILE}import custom/*.server\n`), deployment(), frontService());
  }, 120_000);
  afterAll(() => api?.close());

  const accountThatLists = async (name, resources) => {
    const token = await api.tokenFor(name, [{ apiGroups: ["", "apps"], resources, verbs: ["list"] }]);
    return api.writeKubeconfig({ token });
  };

  test("import needs only to list, and knows that an absent ConfigMap adds nothing", async () => {
    const kubeconfig = await accountThatLists("reader", ["configmaps", "services", "deployments", "daemonsets"]);
    const { status, stdout, stderr } = await run(["--kubeconfig", kubeconfig, "--context", "test"]);
    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
    expect(parse(stdout)).toEqual(RESOURCE);
  });

  test("import reads the namespace of -n, with the ConfigMaps that are mounted", async () => {
    const custom = configMap({ "a.server": "corp {\nfile db\nwhoami\n}" }, "coredns-custom");
    const main = configMap(`${rootBlock({ cluster: kubernetes("ttl 9") })}import custom/*.server\n`);
    const moved = (object) => ({ ...object, metadata: { ...object.metadata, namespace: "default" } });
    await api.apply(...[main, custom, deployment()].map(moved));
    const { status, stdout, stderr } = await run(["--kubeconfig", api.kubeconfig, "-n", "default"]);
    expect(status).toBe(1);
    expect(stderr).toMatch(/^cannot express: \/etc\/coredns\/custom\/a.server:2: "file db"/);
    expect(parse(stdout).spec).toMatchObject({ clusterTTL: "9s", extraServerBlocks: "corp:5353 {\n    whoami\n}\n" });
  });

  test("import says which right it lacks", async () => {
    const { status, stdout, stderr } = await run(["--kubeconfig", await accountThatLists("half", ["configmaps"])]);
    expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
    expect(stderr).toMatch(/^cannot list services: permission is missing.*\n$/);
  });
});
