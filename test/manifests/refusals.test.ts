import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { manifestsIn, readManifests } from "../../src/manifests/read.ts";
import { scratchFolder } from "../support/scratch.ts";

const object = (apiVersion, kind, name = "web") =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n`;
const read = (text, warnings = []) =>
  readManifests([scratchFolder().write("in.yaml", text)], (warning) => warnings.push(warning));
const portolan = (args, input) =>
  spawnSync(process.execPath, ["bin/portolan.js", ...args], { input, encoding: "utf8" });

test.for([
  [object("apps/v1", "Deploymnet"), /in.yaml:2: .*kind: .*did you mean "Deployment"/],
  [object("v1", "configmap"), /:2: .*did you mean "ConfigMap"/],
  [object("v1", "Ｓｅｒｖｉｃｅ"), /:2: .*did you mean "Service"/],
  [object("v1", "Svc"), /:2: .*is not a kind in "v1"/],
  [object("v1", "Deployment"), /:1: .*"v1" has no Deployment; write "apps\/v1"/],
  [object("app/v1", "Deployment"), /:1: .*write "apps\/v1"/],
  [object("v1.0", "Service"), /:1: .*write "v1"/],
  [object("apps/v1.", "Deployment"), /:1: .*write "apps\/v1"/],
  [object("apps.k8s.io/v1", "Deployment"), /:1: .*write "apps\/v1"/],
  [object("networking.k8s.io", "NetworkPolicy"), /:1: .*write "networking.k8s.io\/v1"/],
  [object("discovery.k8.io/v1", "EndpointSlice"), /:1: .*write "discovery.k8s.io\/v1"/],
  ["ApiVersion: v1\nKind: Pod\nMetadata: {Name: web}", /:1: .*"kind" in place of "Kind"/],
  ["apiVersion: v1\nkind: List\nItems: [{}]", /:3: .*did you mean "items"/],
  ["apiVersion: v1\nkind: list\nitems: []", /:2: .*did you mean "List"/],
  [object("v1", "Pod", '""'), /:4: .*metadata.name: is missing/],
  [object("apps/v1", "StatefulSet", "pg.main"), /:4: .*not a valid name/],
  [object("batch/v1", "Job", "a".repeat(64)), /:4: .*up to 63/],
  [object("v1", "PersistentVolumeClaim", "my_data"), /:4: .*not a valid name/],
  ["apiVersion: v1\nkind: Pod\nmetadata: {generateName: Web-}", /:3: .*generateName: "Web-" is not a valid name/],
  [object("V1", "Pod"), /:1: .*write "v1"/],
  [object("v1", "Pod").replace("kind", "Kind"), /:1: .*kind: is missing/],
  [object("v1", "Pod").replace("apiVersion", "apiversion"), /:1: .*add "apiVersion: v1"/],
  ["metadata: {name: web}\nspec: {}", /:1: .*kind: is missing/],
  ["apiVersion: v1\nitems: []", /:1: .*cut short/],
  ["apiVersion: v1\nkind: List\nitems:\n- {kind: Pod, metadata: {name: a}}", /:4: .*apiVersion: is missing/],
  ["apiVersion: v1\nkind: List\nitems:\n- ~", /:4: .*item is empty/],
  ["apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: List, items: []}", /:4: .*list in a list/],
  [object("v1", "Service", "my.web"), /:4: .*metadata.name: "my.web" is not a valid name/],
  [object("v1", "Pod", "Web_1"), /:4: .*not a valid name/],
  [object("v1", "Pod", "1234"), /:4: .*put it in quotes/],
  [object("batch/v1", "CronJob", "a".repeat(53)), /:4: .*up to 52/],
  [`${object("v1", "Pod")}  namespace: Shop`, /:5: .*metadata.namespace/],
  [object("v1", "Pod", ""), /:4: .*metadata.name: is missing/],
  [`${object("v1", "Pod")}...\n${object("v1", "Pod")}`, /:6: kubectl passes over/],
])("refuses %j", ([text, message]) => {
  expect(() => read(text)).toThrow(message);
});

test.for([
  ["a custom resource with a borrowed kind", object("serving.knative.dev/v1", "Services", "Any_Name")],
  ["one in a group of Kubernetes's", object("gateway.networking.k8s.io/v1", "Gateway")],
  ["one whose kind ends in List", object("example.com/v1", "AllowList")],
  ["Calico's policy", object("projectcalico.org/v3", "NetworkPolicy")],
  ["a version that a cluster may turn on", object("resource.k8s.io/v1beta2", "DeviceClass")],
  ["the second version of a kind", object("autoscaling/v2", "HorizontalPodAutoscaler")],
  ["a role with colons", object("rbac.authorization.k8s.io/v1", "ClusterRole", "system:coredns")],
  ["a name that is to be generated", "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-}"],
])("takes %s", ([, text]) => {
  const warnings = [];
  expect(read(text, warnings)).toHaveLength(1);
  expect(warnings).toEqual([]);
});

test.for([
  ["a kind that may be newer than we are", object("networking.k8s.io/v1", "NetPol"), /:2: .*check its spelling/],
  ["a version that is gone", object("policy/v1beta1", "PodDisruptionBudget"), /:2: .*write "policy\/v1"/],
  ["a Service that begins with a digit", object("v1", "Service", "3scale"), /:4: .*begins with a digit/],
  ["a label that is a number", `${object("example.com/v1", "Thing")}  labels: {v: 1.0}`, /:5: .*labels.v: .*quotes/],
  ["an annotation that is true", `${object("v1", "Pod")}  annotations: {a: true}`, /:5: .*annotations.a: .*quotes/],
  ["labels in a list", `${object("v1", "Pod")}  labels: [app: web]`, /:5: .*labels: .*only a mapping/],
  ["what a stray separator cut off", "---\nspec: {}", /:2: .*no "kind"/],
  ["a chart's values", "kind: DaemonSet\nitems: [a]\nreplicas: 2", /:1: .*no "apiVersion"/],
  ["a Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0", /:1: .*no "kind"/],
  ["a kubeconfig", "apiVersion: v1\nkind: Config\nusers: []", /:1: .*no "metadata.name"/],
])("warns of %s", ([, text, message]) => {
  const warnings = [];
  expect(read(text, warnings)).toHaveLength(1);
  expect(warnings).toEqual([expect.stringMatching(message)]);
});

test("warns ten times for a file", () => {
  const warnings = [];
  read("a: 1\n---\n".repeat(30), warnings);
  expect(warnings.slice(9)).toEqual([expect.stringContaining(":19: "), expect.stringContaining("in.yaml has more")]);
});

test.for([
  ["Chart.yaml", "is a Helm chart; render it: helm template"],
  ["inner/a.yaml", "the folders in it are not read"],
])("warns of a folder with only %s", ([name, message]) => {
  const warnings = [];
  readManifests([scratchFolder({ [name]: "a: 1" }).directory], (warning) => warnings.push(warning));
  expect(warnings[0]).toContain(message);
});

test("commas part paths, unless a file has one in its name", () => {
  const { write } = scratchFolder();
  const [a, b, both] = ["a", "b", "a,b"].map((name) => write(name, object("v1", "Pod", name.replace(",", "-"))));
  expect(readManifests([`${a},${b}`, both]).map(({ name }) => name)).toEqual(["a", "b", "a-b"]);
});

test.for(["kustomization.yaml", "kustomization.yml", "Kustomization"])(
  "a folder with a %s is to be rendered",
  (name) => {
    const { directory } = scratchFolder({ [name]: "resources: [a.yaml]", "a.yaml": object("v1", "Pod") });
    expect(() => readManifests([directory])).toThrow(`kubectl kustomize ${directory} |`);
    expect(() => readManifests([join(directory, name)])).toThrow(`kubectl kustomize ${directory} |`);
    expect(readManifests([join(directory, "a.yaml")])).toHaveLength(1);
  },
);

const COMMANDS = ["check", "explain web", "env", "resolv-conf", "operator import"];

test.for(COMMANDS)("%s warns of a kind that it passes over", (command) => {
  const { stderr } = portolan([...command.split(" "), "-f", "-"], object("networking.k8s.io/v1", "NetPol"));
  expect(stderr).toMatch(/^warning: standard input:2: NetPol/);
});

test.for(COMMANDS)("%s reports a mistyped kind, in UTF-16 on standard input too", (command) => {
  const input = Buffer.from(`\ufeff${object("v1", "Pod")}---\n${object("v1", "Srevice")}`, "utf16le");
  const { status, stderr } = portolan([...command.split(" "), "-f", "-"], input);
  expect(stderr).toMatch(/standard input:7: .*did you mean "Service"/);
  expect(status).toBe(1);
});

test.for([
  ["documents that end in dots", `${object("v1", "Pod", "a")}... # end\n${object("v1", "Pod", "b")}...\n---\n...\n`],
  ["files joined with their marks", `${object("v1", "Pod", "a")}\ufeff---\n${object("v1", "Pod", "b")}`],
  ["a directive", `%YAML 1.2\n---\n${object("v1", "Pod", "a")}---\n${object("v1", "Pod", "b")}`],
  ["text after a separator", `${object("v1", "Pod", "a")}--- {metadata: {name: b}}`],
  ["an odd anchor", `${object("v1", "Pod", "&x.y a")}---\n${object("v1", "Pod", "b")}`],
  ["a list in a list", "kind: List\nitems: [{metadata: {name: a}}, {kind: List, items: [{metadata: {name: b}}]}]"],
])("a server is told of %s, and reads on", ([, text]) => {
  const refusals = [];
  const manifests = [...manifestsIn(Buffer.from(text), "in.yaml", ({ message }) => refusals.push(message))];
  expect(manifests.filter(Boolean).map(({ name }) => name)).toEqual(["a", "b"]);
  expect(refusals).toEqual([expect.stringMatching(/^in.yaml:\d+: .*kubectl/)]);
});
