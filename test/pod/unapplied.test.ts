// `explain -f` on manifests as Helm and kustomize print them.
import { describe, expect, test } from "vitest";
import { formatData } from "../../src/dns/record-text.ts";
import { explained, networkPolicy, pod, portolan, service, slice } from "./support.ts";

const labels = { app: "pg" };
const PORTS = [{ name: "sql", port: 5432, targetPort: "wire" }];
const headless = (spec) => service("pg", "shop", "None", { selector: labels, ports: PORTS, ...spec });
const fresh = (spec) => service("db", "shop", undefined, { selector: labels, ports: PORTS, ...spec });

function workload(kind, spec = {}, podSpec = {}) {
  const containers = [{ name: "main", ports: [{ name: "wire", containerPort: 6432 }] }];
  const template = { metadata: { labels }, spec: { containers, ...podSpec } };
  const apiVersion = { Job: "batch/v1", ReplicationController: "v1" }[kind] ?? "apps/v1";
  return { apiVersion, kind, metadata: { name: "pg", namespace: "shop" }, spec: { template, ...spec } };
}
const statefulSet = (spec) => workload("StatefulSet", { serviceName: "pg", ...spec });

function runningPod(name, podIP, ready = "True") {
  const status = { phase: "Running", podIP, conditions: [{ type: "Ready", status: ready }] };
  return { ...pod({ hostname: name, subdomain: "pg" }, { name, namespace: "shop", labels }), status };
}

const ask = (name, objects, options) => explained(name, objects, { namespace: "shop", ...options });
const [ONE, TWO, SIX] = ["240.0.0.1", "240.0.0.2", "2001:db8:ffff::1"];

describe("a Service without an address", () => {
  test.for([
    { spec: {}, addresses: [ONE] },
    { spec: { type: "NodePort", clusterIP: "" }, addresses: [ONE] },
    { spec: { type: "LoadBalancer", selector: null }, addresses: [ONE] },
    { spec: { ipFamilies: ["IPv6"] }, addresses: [SIX] },
    { spec: { ipFamilyPolicy: "RequireDualStack" }, addresses: [ONE, SIX] },
    { spec: { ipFamilyPolicy: "PreferDualStack", ipFamilies: ["IPv6"] }, addresses: [ONE, SIX] },
    { spec: {}, clusterDns: ["fd00::a"], addresses: [SIX] },
  ])("with $spec gets $addresses", async ({ spec, clusterDns, addresses }) => {
    const { walk, ids, words } = await ask("db", [fresh(spec)], { clusterDns });
    expect([walk.addresses, ids]).toEqual([addresses, ["found", "made-up-address"]]);
    expect(words).toContain(`${addresses[0]} (made up)`);
  });

  test("is the API server's too, unless the manifests have that", async () => {
    expect((await ask("kubernetes.default", [fresh()])).words).toContain(`${TWO} (made up)`);
    const { walk } = await ask("kubernetes.default", [service("kubernetes", "default", "10.96.0.1")]);
    expect(walk.addresses).toEqual(["10.96.0.1"]);
  });

  test("gets none that is mentioned anywhere", async () => {
    const other = service("web", "shop", ONE, { externalIPs: ["2001:DB8:FFFF:0::1"] });
    const objects = [fresh({ ipFamilyPolicy: "RequireDualStack" }), other];
    expect((await ask("db", objects, { client: TWO })).walk.addresses).toEqual(["240.0.0.3", "2001:db8:ffff::2"]);
    expect((await ask("web", objects)).ids).toEqual(["found"]);
  });

  test.for([
    ["_sql._tcp.db", "SRV", "0 100 5432 db.shop.svc.cluster.local."],
    ["1.0.0.240.in-addr.arpa.", "PTR", "db.shop.svc.cluster.local."],
  ])("has the record %s, which is marked", async ([name, type, data]) => {
    const { walk, ids } = await ask(name, [fresh()], { type });
    expect([walk.records.map(formatData), ids]).toEqual([[data], ["found", "made-up-address"]]);
  });

  test("is marked in JSON and in text", async () => {
    const run = (more) => portolan(`explain db -f all.yaml -n shop${more}`, { "all.yaml": fresh() });
    const [json, text] = await Promise.all([run(" -o json"), run("")]);
    expect(json.json().madeUp).toEqual([{ address: ONE, kind: "Service", name: "db", namespace: "shop" }]);
    expect(text).toMatchObject({ status: 0, stdout: expect.stringContaining(`db resolves to ${ONE} (made up)`) });
  });
});

describe("the Pods of a workload", () => {
  const named = { hostname: "one", subdomain: "pg" };
  const indexed = { completionMode: "Indexed", completions: 3, parallelism: 3 };

  test.for([
    ["a StatefulSet has one by default", statefulSet(), { "pg-0.pg": 1, "pg-1.pg": 0, pg: 1 }],
    ["up to replicas", statefulSet({ replicas: 3 }), { "pg-2.pg": 1, "pg-3.pg": 0, pg: 3 }],
    ["none at zero", statefulSet({ replicas: 0 }), { "pg-0.pg": 0, pg: 0 }],
    ["from ordinals.start", statefulSet({ replicas: 2, ordinals: { start: 5 } }), { "pg-0.pg": 0, "pg-6.pg": 1 }],
    ["named only under serviceName", statefulSet({ serviceName: "other" }), { "pg-0.pg": 0, pg: 1 }],
    ["a Deployment's have no names", workload("Deployment", { replicas: 2 }), { "pg-0.pg": 0, pg: 2 }],
    ["unless its template has one", workload("Deployment", {}, named), { "one.pg": 1 }],
    ["a ReplicationController's count too", workload("ReplicationController", { replicas: 2 }), { pg: 2 }],
    ["a DaemonSet has one", workload("DaemonSet"), { pg: 1 }],
    ["an indexed Job's are numbered", workload("Job", indexed, { subdomain: "pg" }), { "pg-2.pg": 1, "pg-3.pg": 0 }],
    ["a Pod has its own name", pod(named, { namespace: "shop", labels }), { "one.pg": 1, "app.pg": 0 }],
    ["another namespace's do not count", pod(named, { namespace: "other", labels }), { pg: 0 }],
  ])("%s", async ([, object, counts]) => {
    for (const [name, count] of Object.entries(counts)) {
      expect((await ask(name, [headless(), object])).walk.addresses, name).toHaveLength(count);
    }
  });

  test("are behind a Service without ports, and one that selects a single Pod", async () => {
    const selector = { "statefulset.kubernetes.io/pod-name": "pg-1" };
    const objects = [
      headless({ ports: [] }),
      service("one", "shop", "None", { selector }),
      statefulSet({ replicas: 2 }),
    ];
    expect((await ask("pg-1.pg", objects)).walk.addresses).toEqual([TWO]);
    expect((await ask("one", objects)).walk.addresses).toEqual([TWO]);
  });

  test("have SRV records with the container's port", async () => {
    const { walk, ids } = await ask("_sql._tcp.pg", [headless(), statefulSet()], { type: "SRV" });
    expect(walk.records.map(formatData)).toEqual(["0 100 6432 pg-0.pg.shop.svc.cluster.local."]);
    expect(ids).toEqual(["found", "made-up-address"]);
  });

  test("are listed for a name past the last", async () => {
    const { words } = await ask("pg-7.pg", [headless(), statefulSet({ replicas: 2 })]);
    expect(words).toContain("It has pg-0, pg-1.");
  });

  test("are limited, but for the one that is asked for", async () => {
    const { walk, warnings } = await ask("pg-1999999999.pg", [headless(), statefulSet({ replicas: 2e9 })]);
    expect(walk.result).toBe("found");
    expect(warnings).toEqual(['not all Pods are made up: 1000 of 2000000000 for StatefulSet "pg"']);
  });

  test("are refused with file and line if their number is wrong, and a Service selects them", async () => {
    const wrong = statefulSet({ replicas: -1 });
    await expect(ask("pg", [headless(), wrong])).rejects.toThrow(/all.yaml:\d+: StatefulSet "pg": spec.replicas: /);
    expect((await ask("db", [fresh({ selector: { app: "web" } }), wrong])).walk.result).toBe("found");
  });

  test("give no address to a NetworkPolicy's ipBlock", async () => {
    const dns = service("kube-dns", "shop", undefined, { selector: labels, ports: [{ port: 53, protocol: "UDP" }] });
    const policy = networkPolicy("out", "shop", {
      policyTypes: ["Egress"],
      egress: [{ to: [{ ipBlock: { cidr: "10.0.0.0/8" } }] }],
    });
    const { ids, warnings } = await ask("pg", [headless(), statefulSet(), dns, policy]);
    expect([ids, warnings]).toEqual([["found", "made-up-address"], [expect.stringContaining('"out"')]]);
  });
});

describe("what is supplied wins", () => {
  const endpoints = { apiVersion: "v1", kind: "Endpoints", metadata: { name: "pg", namespace: "shop" } };

  test.for([
    ["a slice", [statefulSet({ replicas: 2 }), slice("pg", "shop", [{ addresses: ["10.1.0.9"] }])], ["10.1.0.9"]],
    ["an empty slice", [statefulSet(), slice("pg", "shop", [])], []],
    ["Endpoints", [statefulSet(), { ...endpoints, subsets: [{ addresses: [{ ip: "10.1.0.9" }] }] }], ["10.1.0.9"]],
    ["a StatefulSet's Pod", [statefulSet({ replicas: 2 }), runningPod("pg-0", "10.1.0.9")], ["10.1.0.9", ONE]],
    ["one that is not ready", [statefulSet(), runningPod("pg-0", "10.1.0.9", "False")], []],
    ["a Deployment's Pods", [workload("Deployment", { replicas: 2 }), runningPod("pg-x", "10.1.0.9")], ["10.1.0.9"]],
    ["but not another Service's slice", [statefulSet(), slice("web", "shop", [])], [ONE]],
  ])("%s", async ([, objects, addresses]) => {
    expect((await ask("pg", [headless(), ...objects])).walk.addresses.toSorted()).toEqual(addresses);
  });
});

describe("the DNS Service", () => {
  const OURS = { "app.kubernetes.io/name": "portolan" };
  const dns = (name, namespace, address, labels, port = 53) => {
    const { metadata, ...rest } = service(name, namespace, address, { ports: [{ port }] });
    return { ...rest, metadata: { ...metadata, labels } };
  };

  test.for([
    ["the chart's, anywhere", [dns("edge-portolan", "net", "10.43.0.10", OURS)]],
    ["the operator's", [dns("dns-default", "portolan-dns", "10.43.0.10")]],
    ["the operator's, elsewhere", [dns("dns-default", "net", "10.43.0.10")]],
    [
      "kube-dns before ours",
      [dns("a", "kube-system", "10.43.0.9", OURS), dns("kube-dns", "kube-system", "10.43.0.10")],
    ],
    ["not one for metrics", [dns("a", "net", "10.43.0.9", OURS, 9153), dns("b", "net", "10.43.0.10", OURS)]],
    ["not somebody's CoreDNS", [dns("coredns", "a", "10.43.0.9"), dns("b", "net", "10.43.0.10", OURS)]],
  ])("is %s", async ([, services]) => {
    expect((await ask("db", [fresh(), ...services])).nameservers).toEqual(["10.43.0.10"]);
  });
});
