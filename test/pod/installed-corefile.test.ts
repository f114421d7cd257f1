// `explain -f` with a Corefile among the manifests.
import { expect, test } from "vitest";
import { scratchFolder } from "../support/scratch.ts";
import { startUpstream } from "../support/upstream.ts";
import { configMap, explained, service } from "./support.ts";

const WEB = service("web", "default", "10.96.0.80");
const block = (...lines) => `.:53 {\n${lines.join("\n")}\nkubernetes cluster.local\n}\n`;

/** A Deployment that mounts the ConfigMap of its name, and a Service in front of it. */
function serverOf(name, serviceName, address) {
  const volumeMounts = [{ name: "config", mountPath: "/etc/coredns" }];
  const containers = [{ name: "coredns", args: ["-conf", "/etc/coredns/Corefile"], volumeMounts }];
  const spec = { containers, volumes: [{ name: "config", configMap: { name } }] };
  const template = { metadata: { labels: { app: name } }, spec };
  return [
    { apiVersion: "apps/v1", kind: "Deployment", metadata: { name, namespace: "kube-system" }, spec: { template } },
    service(serviceName, "kube-system", address, { selector: { app: name }, ports: [{ port: 53 }] }),
  ];
}

const ask = (name, objects, options) => explained(name, [WEB, ...objects], { namespace: "default", ...options });
const REWRITE = "rewrite name shop.example web.default.svc.cluster.local";

test("is used, and named", async () => {
  const { walk, route, warnings } = await ask("shop.example.", [
    configMap(block(REWRITE, "hosts {\nfallthrough\n}", "health", "loop", "cache")),
  ]);
  expect([walk.addresses, warnings]).toEqual([["10.96.0.80"], []]);
  expect(route.text).toContain('with the Corefile of ConfigMap "kube-system/coredns"');
  const places = walk.steps[0].queries[0].trace.flatMap(({ at }) => at ?? []);
  expect(places).toEqual([expect.stringMatching(/all\.yaml:\d+$/), expect.stringMatching(/all\.yaml:\d+$/)]);
});

test("gives way to -conf", async () => {
  const { walk } = await ask("shop.example.", [configMap(block(REWRITE))], { conf: block() });
  expect(walk.result).toBe("failed");
});

test("gives the cluster domain, unless the user does", async () => {
  const objects = [configMap(block().replace("cluster.local", "k8s.example in-addr.arpa"))];
  expect((await ask("web", objects)).walk.steps).toMatchObject([{ name: "web.default.svc.k8s.example." }]);
  expect((await ask("web", objects, { clusterDomain: "cluster.local" })).walk.result).toBe("failed");
});

test("asks no upstream, and says which it would have", async () => {
  const upstream = await startUpstream(() => ({}));
  const alias = service("out", "default", undefined, { type: "ExternalName", externalName: "db.corp.example" });
  const objects = [
    alias,
    configMap(block("cache", `forward corp.example ${upstream.address}`, "forward . /etc/resolv.conf")),
  ];
  const { ids, words } = await ask("out", objects);
  expect(ids).toEqual(["unknown", "not-sent"]);
  expect(words).toContain(`upstream, to ${upstream.address}: db.corp.example.`);
  expect((await ask("a.example.", objects)).words).toContain("to the nameservers in the server's /etc/resolv.conf");
  const nodeResolvConf = scratchFolder().write("node.conf", "nameserver 127.0.0.77\n");
  expect((await ask("a.example.", objects, { nodeResolvConf })).words).toContain("upstream, to 127.0.0.77:");
  expect(upstream.queries).toEqual([]);
});

test("reads the ConfigMap's files, and not this machine's", async () => {
  const { write } = scratchFolder();
  const hosts = (path) => configMap(block(`hosts ${path} {\nfallthrough\n}`), { own: "192.0.2.1 a.example\n" });
  expect((await ask("a.example.", [hosts("/etc/coredns/own")])).walk.addresses).toEqual(["192.0.2.1"]);
  const local = write("hosts", "192.0.2.2 a.example\n");
  const { walk, warnings } = await ask("a.example.", [hosts(local)]);
  expect([walk.addresses, warnings]).toEqual([[], [expect.stringMatching(`lack files .*: ${local}$`)]]);

  const zone = (path) => {
    const db = `@ 5 SOA ns admin 1 2 3 4 5\n$INCLUDE ${path}\n`;
    return configMap(block("file /etc/coredns/db example"), { db, part: "a 5 A 192.0.2.3\n" });
  };
  expect((await ask("a.example.", [zone("/etc/coredns/part")])).walk.addresses).toEqual(["192.0.2.3"]);
  expect((await ask("a.example.", [zone(write("part", "a 5 A 192.0.2.4\n"))])).walk.addresses).toEqual([]);
});

test("of several, that behind the Pod's nameserver is used", async () => {
  const objects = [
    ...[configMap(block()), ...serverOf("coredns", "kube-dns", "10.96.0.10")],
    ...[configMap(block(), { name: "next" }), ...serverOf("next", "next", "10.96.0.11")],
  ];
  expect((await ask("web", objects)).route.corefile).toContain("kube-system/coredns");
  expect((await ask("web", objects, { clusterDns: ["10.96.0.11"] })).route.corefile).toContain("kube-system/next");
});

test.for([
  [/several Corefiles, in .*coredns.*next/, [configMap(block()), configMap(block(), { name: "next" })]],
  [/does not load here: \S+all\.yaml:\d+: .*"cahce"/, [configMap(block("cahce"))]],
  [/no block has "kubernetes"/, [configMap(". {\nwhoami\n}")]],
  [/the ConfigMap of Deployment "kube-system\/coredns" is missing/, serverOf("coredns", "kube-dns", "10.96.0.10")],
  [
    /is not behind Service "kube-system\/kube-dns"/,
    [configMap(block()), ...serverOf("coredns", "own", "10.96.0.11"), service("kube-dns", "kube-system", "10.96.0.10")],
  ],
])("is not used if %s", async ([reason, objects]) => {
  const { walk, route, warnings } = await ask("web", objects);
  expect([walk.result, route.corefile, warnings]).toEqual(["found", undefined, [expect.stringMatching(reason)]]);
});

test.for([
  ["none", [], undefined],
  ["one among them", [configMap(block())], undefined],
  ["-conf", [], block()],
])("a fault in the manifests is theirs alone, with %s for a Corefile", async ([, objects, conf]) => {
  await expect(ask("web", [service("Bad", "default", "10.96.0.81"), ...objects], { conf })).rejects.toThrow(
    /^\S+all\.yaml:\d+: Service "Bad": metadata\.name: [^;]+; use up to [^;]+$/,
  );
});

test("says so if it goes by a client's address that is not known", async () => {
  const objects = [configMap(block("acl {\nallow net 10.0.0.0/8\nblock\n}"))];
  expect((await ask("web", objects)).warnings).toEqual([expect.stringContaining("--client")]);
  expect(await ask("web", objects, { client: "10.1.0.1" })).toMatchObject({ ids: ["found"], warnings: [] });
});
