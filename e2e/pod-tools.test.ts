import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { networkPolicy, portolan, service } from "../test/pod/support.ts";
import { apply, DNS_ADDRESS, getJson, IMAGE, KUBECONFIG, kubectl, NODE } from "./cluster.ts";
import { eventually } from "./lookups.ts";

const NAMESPACE = "e2e-pod-tools";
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

const COREFILE = `
.:5353 {
  template IN A me.example {
    answer "{{ .Name }} 5 IN A {{ .Remote }}"
  }
  forward . 127.0.0.1:5399
}
.:5399 {
  template ANY ANY {
    rcode SERVFAIL
  }
}`;

/** Two servers behind kube-dns, each with an upstream of its own that fails. */
function dnsObjects() {
  const labels = { "e2e-pod-tools": "dns" };
  const metadata = (name) => ({ name, namespace: "kube-system", labels });
  const volumeMounts = [{ name: "config", mountPath: "/etc/coredns" }];
  const spec = {
    terminationGracePeriodSeconds: 0,
    containers: [{ name: "dns", image: IMAGE, args: ["-conf", "/etc/coredns/Corefile"], volumeMounts }],
    volumes: [{ name: "config", configMap: { name: NAMESPACE } }],
  };
  const ports = ["UDP", "TCP"].map((protocol) => ({
    name: protocol.toLowerCase(),
    protocol,
    port: 53,
    targetPort: 5353,
  }));
  return [
    { apiVersion: "v1", kind: "ConfigMap", metadata: metadata(NAMESPACE), data: { Corefile: COREFILE } },
    service("kube-dns", "kube-system", DNS_ADDRESS, { selector: labels, ports }),
    ...["e2e-dns-1", "e2e-dns-2"].map((name) => ({ apiVersion: "v1", kind: "Pod", metadata: metadata(name), spec })),
  ];
}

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
    ...dnsObjects(),
    ...Object.entries(SPECS).map(([name, spec]) => ({
      apiVersion: "v1",
      kind: "Pod",
      metadata: { name, namespace: NAMESPACE },
      spec: { containers, terminationGracePeriodSeconds: 1, ...spec },
    })),
  );
  await kubectl("wait", "--for=condition=Ready", "--timeout=180s", "-n", NAMESPACE, "pods", "--all");
});

afterAll(async () => {
  await kubectl("delete", "namespace", NAMESPACE, "--wait=false");
  await kubectl("delete", "-n", "kube-system", ...dnsObjects().map(({ kind, metadata }) => `${kind}/${metadata.name}`));
});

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

describe("explain --pod, through port forwarding", () => {
  const explain = (args) => portolan(`explain ${args} --pod plain -n ${NAMESPACE} --kubeconfig ${KUBECONFIG}`);

  test("has every replica answer as for the Pod's address", async () => {
    const addresses = [(await getJson("pod", "-n", NAMESPACE, "plain")).status.podIP];
    await eventually(async () => {
      const { status, json } = await explain("me.example. --type A --each-replica -o json");
      expect({ status, ...json() }).toMatchObject({ status: 0, replicas: [{ addresses }, { addresses }] });
    });
  });

  test("names a failing upstream", async () => {
    const { status, stdout } = await explain("broken.example.");
    expect(status).toBe(1);
    expect(stdout).toMatch(/through the admin port of e2e-dns-\d.*Upstream 127\.0\.0\.1:5399 answered SERVFAIL/s);
  });

  test("says so when it has to send the queries itself", async () => {
    const { json } = await explain("me.example. --type A --dns-selector app=none -o json");
    expect(json()).toMatchObject({ result: "found", route: { via: "network" } });
    expect(json().warnings).toContainEqual(expect.stringContaining("no replica could be asked"));
  });

  test("names a NetworkPolicy that allows the Service's port and not the Pods'", async () => {
    await apply(networkPolicy("port-53", NAMESPACE, { egress: [{ ports: [{ protocol: "UDP", port: 53 }] }] }));
    const { status, stdout } = await explain("me.example. --type A");
    expect(status).toBe(1);
    expect(stdout).toMatch(/NetworkPolicy "port-53".*fix:.*port: 5353/s);
  });
});

/** The kubelet writes options in any order. */
function linesOf(text) {
  return text
    .trim()
    .split("\n")
    .map((line) => (line.startsWith("options") ? line.split(" ").sort() : line));
}
