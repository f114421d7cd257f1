import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { manifestsIn, readManifests } from "../../src/manifests/read.ts";
import { scratchFolder } from "../support/scratch.ts";

const object = (apiVersion, kind, name = "web") =>
  `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n`;
const read = (text) => readManifests([scratchFolder().write("in.yaml", text)]);
const portolan = (args, input) =>
  spawnSync(process.execPath, ["bin/portolan.js", ...args], { input, encoding: "utf8" });

test.for([
  [object("apps/v1", "Deploymnet"), /in.yaml:2: .*kind: .*did you mean "Deployment"/],
  [object("v1", "configmap"), /:2: .*did you mean "ConfigMap"/],
  [object("v1", "Ｓｅｒｖｉｃｅ"), /:2: .*did you mean "Service"/],
  [object("v1", "Svc"), /:2: .*is not a kind in "v1"/],
  [object("v1", "Deployment"), /:1: .*"v1" has no Deployment; write "apps\/v1"/],
  [object("app/v1", "Deployment"), /:1: .*write "apps\/v1"/],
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
  ["a kind that is newer than we are", object("networking.k8s.io/v1alpha1", "Novelty")],
  ["a role with colons", object("rbac.authorization.k8s.io/v1", "ClusterRole", "system:coredns")],
  ["a name that is to be generated", "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-}"],
  ["a chart's values", "kind: DaemonSet\nitems: [a]\nreplicas: 2"],
  ["a Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0"],
  ["a kubeconfig", "apiVersion: v1\nkind: Config\nusers: []"],
])("takes %s", ([, text]) => {
  expect(read(text)).toHaveLength(1);
});

test.for(["kustomization.yaml", "kustomization.yml", "Kustomization"])(
  "a folder with a %s is to be rendered",
  (name) => {
    const { directory } = scratchFolder({ [name]: "resources: [a.yaml]", "a.yaml": object("v1", "Pod") });
    expect(() => readManifests([directory])).toThrow(`kubectl kustomize ${directory} |`);
    expect(readManifests([join(directory, "a.yaml")])).toHaveLength(1);
  },
);

test.for(["check", "explain web", "env", "resolv-conf", "operator import"])(
  "%s reports a mistyped kind, in UTF-16 on standard input too",
  (command) => {
    const input = Buffer.from(`\ufeff${object("v1", "Pod")}---\n${object("v1", "Srevice")}`, "utf16le");
    const { status, stderr } = portolan([...command.split(" "), "-f", "-"], input);
    expect(stderr).toMatch(/standard input:7: .*did you mean "Service"/);
    expect(status).toBe(1);
  },
);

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
