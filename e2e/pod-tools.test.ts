import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { portolan, service } from "../test/pod/support.ts";
import { apply, getJson, IMAGE, KUBECONFIG, kubectl } from "./cluster.ts";

const NAMESPACE = "e2e-pod-tools";
const NODE = "/usr/local/bin/node";
const dnsConfig = {
  nameservers: ["192.0.2.1", "192.0.2.2", "192.0.2.3"],
  searches: ["corp.example.", "cluster.local"],
  options: [{ name: "ndots", value: "2" }, { name: "edns0" }],
};
const SPECS = {
  plain: {},
  merged: { dnsConfig, enableServiceLinks: false },
  none: { dnsPolicy: "None", dnsConfig },
  node: { dnsPolicy: "Default" },
  "host-network": { hostNetwork: true },
  "host-network-cluster": { hostNetwork: true, dnsPolicy: "ClusterFirstWithHostNet" },
};

beforeAll(async () => {
  const ports = [
    { name: "dns", port: 53, protocol: "UDP" },
    { name: "http-alt", port: 8080 },
  ];
  await apply(
    { apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE } },
    service("two-ports", NAMESPACE, undefined, { ports }),
    service("headless", NAMESPACE, "None"),
  );
  await kubectl("wait", "--for=create", "-n", NAMESPACE, "serviceaccount/default");
  const containers = [{ name: "main", image: IMAGE, command: [NODE, "--eval", "setInterval(() => {}, 1e9)"] }];
  await apply(
    ...Object.entries(SPECS).map(([name, spec]) => ({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name, namespace: NAMESPACE },
      spec: { containers, terminationGracePeriodSeconds: 1, ...spec },
    })),
  );
  await kubectl("wait", "--for=condition=Ready", "--timeout=180s", "-n", NAMESPACE, "pods", "--all");
});

afterAll(() => kubectl("delete", "namespace", NAMESPACE, "--wait=false"));

describe.for(Object.keys(SPECS))("the running Pod %s", (name) => {
  const inside = (expression) => kubectl("exec", "-n", NAMESPACE, name, "--", NODE, "--print", expression);
  const told = (args, files) => portolan([...args, "--pod", name, "-n", NAMESPACE, "--kubeconfig", KUBECONFIG], files);

  test("has the file that resolv-conf prints", async () => {
    // The set-up has checked that this is all that the node's file says.
    const files = { "node.conf": `nameserver ${(await getJson("pod", "-n", NAMESPACE, name)).status.hostIP}\n` };
    const { stdout } = await told(["resolv-conf", "--node-resolv-conf", "node.conf"], files);
    expect(linesOf(stdout)).toEqual(linesOf(await inside('fs.readFileSync("/etc/resolv.conf", "utf8")')));
  });

  test("has the variables that env prints", async () => {
    const all = Object.entries(JSON.parse(await inside("JSON.stringify(process.env)")));
    const ofServices = Object.fromEntries(all.filter(([variable]) => /_(SERVICE|PORT)/.test(variable)));
    expect(ofServices).toHaveProperty("KUBERNETES_SERVICE_HOST");
    expect((await told(["env", "-o", "json"])).json()).toEqual(ofServices);
  });
});

/** The kubelet writes options in any order. */
function linesOf(text) {
  return text
    .trim()
    .split("\n")
    .map((line) => (line.startsWith("options") ? line.split(" ").sort() : line));
}
