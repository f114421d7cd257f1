import { expect, test } from "vitest";
import { freePort } from "../support/scratch.ts";
import { asText, EXAMPLE_CLUSTER, ndots, PORTOLAN, pod, portolan } from "./support.ts";

const NODE = "nameserver 192.0.2.53\nsearch corp.example\n";
const ON_NODE = "--cluster-dns 10.96.0.10 --node-resolv-conf node.conf";

test("--why says where each value came from, and what was dropped", async () => {
  const files = { "pod.yaml": pod(ndots(2)), "node.conf": NODE };
  const { stdout } = await portolan(`resolv-conf -f pod.yaml ${ON_NODE} --why`, files);
  expect(stdout).toBe(`search default.svc.cluster.local svc.cluster.local cluster.local corp.example
nameserver 10.96.0.10
options ndots:2

# Where each value came from:
#   search      default.svc.cluster.local  dnsPolicy: ClusterFirst
#   search      svc.cluster.local          dnsPolicy: ClusterFirst
#   search      cluster.local              dnsPolicy: ClusterFirst
#   search      corp.example               node.conf:2
#   nameserver  10.96.0.10                 --cluster-dns
#   options     ndots:2                    dnsConfig.options[0]

# Dropped:
#   nameserver  192.0.2.53  node.conf:1              dnsPolicy: ClusterFirst takes only search domains from the node
#   options     ndots:5     dnsPolicy: ClusterFirst  dnsConfig.options[0] replaces it
`);
});

test.for(["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"])("a %s stands for its Pod", async (kind) => {
  const template = { spec: { template: { spec: pod(ndots(3)).spec } } };
  const workload = {
    apiVersion: kind.endsWith("Job") ? "batch/v1" : "apps/v1",
    kind,
    metadata: { name: "app" },
    ...(kind === "CronJob" ? { spec: { jobTemplate: template } } : template),
  };
  const { json } = await portolan(
    `resolv-conf -f - -n shop ${ON_NODE} -o json`,
    { "node.conf": NODE },
    { input: asText(workload) },
  );
  expect(json()).toMatchObject({ options: ["ndots:3"], searches: expect.arrayContaining(["shop.svc.cluster.local"]) });
});

test("an option cannot add a line to the file", async () => {
  const dnsConfig = { options: [{ name: "x\nnameserver 192.0.2.1" }] };
  const { stdout } = await portolan(`resolv-conf -f pod.yaml ${ON_NODE}`, {
    "pod.yaml": pod({ dnsConfig }),
    "node.conf": NODE,
  });
  expect(stdout).toContain("options ndots:5 x\\x0anameserver 192.0.2.1\n");
});

test("kubectl-portolan is the same program", async () => {
  const program = PORTOLAN.replace(/portolan\.js$/, "kubectl-portolan.js");
  const { stdout } = await portolan(
    ["env", "-f", EXAMPLE_CLUSTER, "--pod", "deploy/web", "-n", "shop"],
    {},
    { program },
  );
  expect(stdout).toContain("WEB_SERVICE_HOST=10.96.12.34\n");
});

test("kubectl-portolan alone lists the commands, and starts no server", async () => {
  const program = PORTOLAN.replace(/portolan\.js$/, "kubectl-portolan.js");
  // Should it serve after all, this Corefile stops it.
  const { status, stdout } = await portolan([], { Corefile: "}" }, { program });
  expect({ status, stdout }).toEqual({ status: 0, stdout: expect.stringContaining("explain") });
});

test("short options take an equals sign, as kubectl's do", async () => {
  const { json } = await portolan(["env", `-f=${EXAMPLE_CLUSTER}`, "--pod=web", "-n=shop", "-o=json"]);
  expect(json()).toHaveProperty("WEB_SERVICE_HOST", "10.96.12.34");
});

test.for(["resolv-conf", "env", "explain", "check"])("%s --help has examples", async (command) => {
  expect((await portolan([command, "--help"])).stdout).toMatch(new RegExp(`Examples:.*portolan ${command} `, "s"));
});

test.for([
  ["resolv-conf", "no Pod is named"],
  ["resolv-conf -f absent.yaml", "cannot read absent.yaml"],
  ["resolv-conf -f lower.yaml", 'did you mean "Pod"'],
  ["resolv-conf -f pods.yaml", "--pod pod/app -n shop, --pod pod/job -n default"],
  ["resolv-conf -f pods.yaml --pod job --cluster-dns dns.example", "Give an IP address"],
  ["env -f pods.yaml --pod app", 'no Pod "app" in namespace "default"; try -n shop'],
  ["env -f pods.yaml --pod deploymnet/app", 'did you mean "deployment"?'],
  ["env --pod app", "kubeconfig: no such file"],
  ["explain http://web:80/ -f pods.yaml", "leave out the scheme"],
  ["check -f Corefile", "give Corefile with -conf"],
  ["check -conf map.yaml", "give it with -f"],
  ["explain -f pods.yaml", "give the name to look up"],
  ["explain a..b -f pods.yaml", "is not a host name"],
  ["explain web --resolv-conf absent.conf", "cannot read absent.conf"],
  ["explain web --resolv-conf node.conf -f pods.yaml", "cannot be used with"],
  ["explain web -f pods.yaml -conf Corefile", "Corefile:2: unknown directive"],
])("portolan %s is refused in one line", async ([args, words]) => {
  const files = {
    "pods.yaml": [pod({}, { namespace: "shop" }), pod({}, { name: "job" })],
    "map.yaml": "apiVersion: v1\nkind: ConfigMap\n",
    "lower.yaml": { ...pod(), kind: "pod" },
    Corefile: ". {\nkubernets\n}\n",
  };
  const { status, stdout, stderr } = await portolan(args, files);
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
  expect(stderr.trimEnd().split("\n")).toEqual([expect.stringContaining(words)]);
});

test("an unreachable cluster is told in one line", async () => {
  const kubeconfig = {
    "current-context": "test",
    contexts: [{ name: "test", context: { cluster: "test" } }],
    clusters: [{ name: "test", cluster: { server: `https://127.0.0.1:${await freePort()}` } }],
  };
  const { status, stderr } = await portolan("explain web --pod app", { kubeconfig });
  expect(status).toBe(1);
  expect(stderr).toMatch(/^cannot get Pod default\/app: .*\n$/);
});

test.for([
  ["check -load ./ticks.mjs", 0],
  ["check -load ./ticks.mjs -load ./absent.mjs", 1],
  ["explain web -f pod.yaml -conf Corefile -load ./ticks.mjs", 1],
  ["-plugins -load ./ticks.mjs", 0],
])("portolan %s ends, though the module keeps a timer", async ([args, expected]) => {
  const plugin = `setTimeout(() => process.exit(9), 20_000);
    export default { name: "ticks", before: "cache", parse() {}, create() {} };`;
  const { status } = await portolan(args, { "ticks.mjs": plugin, Corefile: ". {\nticks\n}\n", "pod.yaml": pod() });
  expect(status).toBe(expected);
});
