// `explain` under isolate, and for names that the cluster's Services do not hold.
import { expect, test } from "vitest";
import { startUpstream } from "../support/upstream.ts";
import { configMap, explained, pod, service } from "./support.ts";

const block = (body) => `.:53 {\n${body.replaceAll(";", "\n")}\n}\n`;
const ISOLATED = block("kubernetes cluster.local in-addr.arpa {;pods verified;isolate tenant;};cache");
const namespace = (name, tenant) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels: { tenant } } });
const alias = (externalName) => service("out", "shop", undefined, { type: "ExternalName", externalName });
const CLUSTER = [
  namespace("shop", "a"),
  namespace("stock", "a"),
  service("web", "shop", "10.96.0.1"),
  service("db", "stock", "10.96.0.2"),
  service("vault", "bank", "10.96.0.3"),
  service("idle", "stock", "None"),
  alias("vault.bank.svc.cluster.local"),
];
const APP = pod({}, { namespace: "shop" });
const ASKERS = {
  "a Pod with default settings": [],
  "a Pod that has no address yet": [APP],
  "a running Pod": [{ ...APP, status: { phase: "Running", podIP: "10.244.0.9" } }],
};
const ask = (name, objects, options) => explained(name, [...CLUSTER, ...objects], { namespace: "shop", ...options });
const causesOf = ({ ids }) => ids.filter((id) => id !== "wasted-queries" && id !== "not-sent");

test.for(Object.entries(ASKERS))("%s is known to isolate", async ([, asker]) => {
  const objects = [...asker, configMap(ISOLATED)];
  expect((await ask("db.stock", objects)).walk.addresses).toEqual(["10.96.0.2"]);
  expect((await ask("web", asker, { conf: ISOLATED })).walk.addresses).toEqual(["10.96.0.1"]);
  const hidden = await ask("vault.bank.svc.cluster.local.", objects);
  expect(hidden.ids).toEqual(["failed", "hidden-by-isolate"]);
  expect(hidden.words).toMatch(
    /Service "vault" in namespace "bank" exists, .* tenant=a.* add "bank" to isolate_shared/,
  );
});

test.for([
  ["out.shop.svc.cluster.local.", "hidden-by-isolate"],
  ["3.0.96.10.in-addr.arpa.", "hidden-by-isolate", "PTR"],
  ["nothing.bank.svc.cluster.local.", "no-such-service"],
  ["idle.stock.svc.cluster.local.", "service-not-served"],
])("%s fails for %s", async ([name, id, type]) => {
  expect((await ask(name, [configMap(ISOLATED)], { type })).ids).toEqual(["failed", id]);
});

test("a Pod on its Node's network is an unknown client", async () => {
  const onNode = pod({ hostNetwork: true, dnsPolicy: "ClusterFirstWithHostNet" }, { namespace: "shop" });
  const { words } = await ask("web.shop.svc.cluster.local.", [onNode, configMap(ISOLATED)]);
  expect(words).toContain("List the Nodes in isolate_trusted");
});

test("etcd and the primaries of secondary are not asked", async () => {
  const { address, queries } = await startUpstream(() => ({}));
  const corefile = block(
    `kubernetes cluster.local;cache;etcd sky.test {;endpoint ${address};};secondary copy.test {;transfer from ${address};}`,
  );
  for (const [objects, options] of [[[configMap(corefile)]], [[], { conf: corefile }]]) {
    const inEtcd = await ask("out.shop.svc.cluster.local.", [alias("a.sky.test"), ...objects], options);
    const inCopy = await ask("a.copy.test.", objects, options);
    expect([inEtcd.ids, inCopy.ids]).toEqual(Array(2).fill(["unknown", "not-sent"]));
    expect(inEtcd.words).toMatch(/to etcd at .*: a\.sky\.test\./);
    expect(inCopy.words).toContain(`secondary takes from ${address}`);
  }
  expect(queries).toEqual([]);
});

test("a Corefile is used without the keys that its Secrets hold", async () => {
  const corefile = block("kubernetes cluster.local;dnssec {;key file /keys/K;};tsig {;secrets /keys/tsig;}");
  const { route, warnings } = await ask("web", [configMap(corefile)]);
  expect([route.corefile, warnings]).toEqual([expect.any(String), [expect.stringContaining("/keys/K.key")]]);
});

test("a multicluster name is judged as a ServiceImport's", async () => {
  const corefile = configMap(block("kubernetes clusterset.local cluster.local {;multicluster clusterset.local;}"));
  const imported = {
    apiVersion: "multicluster.x-k8s.io/v1alpha1",
    kind: "ServiceImport",
    metadata: { name: "db", namespace: "stock" },
    spec: { type: "ClusterSetIP", ips: ["10.112.0.2"], ports: [{ port: 80 }] },
  };
  const idsOf = async (name, objects = [corefile, imported]) => causesOf(await ask(name, objects));
  expect(await idsOf("web")).toEqual(["found"]);
  expect(await idsOf("db.stock.svc.clusterset.local.")).toEqual(["found"]);
  expect(await idsOf("web.shop.svc.clusterset.local.")).toEqual(["failed", "not-imported"]);
  expect(await idsOf("web.shop.svc.clusterset.local.", [])).toEqual(["unknown"]);
});
