// isolate-property.test.ts has the rule itself. Here are who a client is, what changes, and the addon's own way.
import { expect, test } from "vitest";
import { checkCorefile } from "../../../src/check/index.ts";
import {
  asManifests,
  externalName,
  namespace,
  pod,
  resolve,
  service,
  serviceImport,
  slice,
} from "../../support/cluster.ts";
import { startPortolan } from "../../support/process.ts";
import { serve } from "../../support/serve.ts";
import { startUpstream } from "../../support/upstream.ts";
import { NONE, query, udpPeer } from "../proxyproto/clients.ts";
import { v2 } from "../proxyproto/headers.ts";

const [RED, BLUE, STRANGER] = ["127.0.1.1", "127.0.1.2", "127.0.3.1"];
const SERVICES = [
  namespace("red", { tenant: "red" }),
  namespace("blue", { tenant: "blue" }),
  service("web.red", "10.96.1.1"),
  service("web.blue", "10.96.1.2"),
  service("dns.kube-system", "10.96.0.10"),
];
const OBJECTS = [...SERVICES, pod("app.red", RED), pod("app.blue", BLUE)];

const block = (lines = "isolate tenant", zones = "cluster.local") =>
  `kubernetes ${zones} {\nmanifests cluster.json\npods verified\n${lines}\n}`;
const filesOf = (objects) => ({ files: { "cluster.json": asManifests(objects) } });

async function seenFrom(server, from, options) {
  const seen = [];
  for (const name of ["web.red", "web.blue", "dns.kube-system"]) {
    const answer = await resolve(server, `${name}.svc.cluster.local A`, { from, ...options });
    if (answer !== "NXDOMAIN") seen.push(name.split(".")[1]);
  }
  return seen.join(" ");
}

test.for([
  ["isolate", "pods insecure", /Corefile:3: isolate needs to know the Pods/],
  ["isolate_shared a", "pods verified", /Corefile:3: isolate_shared needs isolate/],
  ["isolate a\nisolate b", "pods verified", /Corefile:4: isolate can be given only once/],
  ["isolate tenant=red", "pods verified", /"tenant=red" is not the key of a label/],
  ["isolate a b", "pods verified", /Corefile:3/],
  ["isolate\nisolate_shared a,b", "pods verified", /"a,b" is not a Namespace/],
  ["isolate\nisolate_trusted nodes", "pods verified", /Corefile:4: "nodes"/],
])("refuses %j with %s", async ([lines, pods, message]) => {
  await expect(serve(`kubernetes cluster.local {\n${lines}\n${pods}\n}`)).rejects.toThrow(message);
});

test("takes its lines in any order and more than once", async () => {
  const lines = `isolate_trusted ${STRANGER}\nisolate_shared Red\nisolate\nisolate_shared other\nisolate_trusted ::1/128`;
  const server = await serve(block(lines), filesOf(OBJECTS));
  expect(await seenFrom(server, BLUE)).toBe("red blue");
  for (const from of [RED, STRANGER]) expect(await seenFrom(server, from)).toBe("red blue kube-system");
  expect(await seenFrom(server, undefined, { server: "::1" })).toBe("red blue kube-system");
  expect(await checkCorefile(`. {\n${block(lines)}\n}`)).not.toContainEqual(
    expect.objectContaining({ severity: "error" }),
  );
});

const at = (name, more = {}) => {
  const { metadata, spec, ...rest } = pod(name, STRANGER);
  return { ...rest, metadata: { ...metadata, ...more.metadata }, spec: { ...spec, ...more.spec } };
};
const terminating = (name) => at(name, { metadata: { deletionTimestamp: "2026-01-01T00:00:00Z" } });
const onNode = (name) => at(name, { spec: { hostNetwork: true } });

test.for([
  { who: "no Pod", pods: [], sees: "kube-system" },
  { who: "a Pod of a shared Namespace", pods: [at("a.kube-system")], sees: "red blue kube-system" },
  { who: "a Pod that is terminating", pods: [terminating("a.red")], sees: "red kube-system" },
  { who: "a Pod that took over from one", pods: [terminating("a.red"), at("a.blue")], sees: "blue kube-system" },
  { who: "two Pods of one tenant", pods: [at("a.red"), at("b.red")], sees: "red kube-system" },
  { who: "Pods of two tenants", pods: [at("a.red"), at("a.kube-system")], sees: "kube-system" },
  { who: "a Node with a node cache", pods: [onNode("cache.kube-system")], sees: "kube-system" },
  { who: "a Node with a tenant's Pod on its network", pods: [onNode("a.red")], sees: "kube-system" },
  { who: "a Pod whose Namespace lacks the label", pods: [at("a.green")], sees: "kube-system" },
])("the address of $who sees $sees", async ({ pods, sees }) => {
  expect(await seenFrom(await serve(block(), filesOf([...SERVICES, ...pods])), STRANGER)).toBe(sees);
});

test.for([
  { who: "a Node with a tenant's Pod on its network", pods: [onNode("a.red")], home: "" },
  { who: "a Pod that took over from another tenant's", pods: [terminating("a.red"), at("a.blue")], home: "blue" },
  { who: "the same, in the other order", pods: [at("a.blue"), terminating("a.red")], home: "blue" },
  { who: "a Pod that sees all and took over", pods: [terminating("a.red"), at("a.kube-system")], home: "kube-system" },
  { who: "the same, reversed", pods: [at("a.kube-system"), terminating("a.red")], home: "kube-system" },
])("metadata and autopath take $who to be in $home", async ({ pods, home }) => {
  const template = `template IN TXT me {\nanswer "me. 5 IN TXT in-{{ .Meta \\"kubernetes/client-namespace\\" }}"\n}`;
  const server = await serve(
    `metadata\nautopath @kubernetes\n${template}\n${block()}`,
    filesOf([...SERVICES, ...pods]),
  );
  expect(await resolve(server, "me TXT", { from: STRANGER })).toBe(`NOERROR "in-${home}"`);
  for (const from of ["red", "blue", "kube-system"]) {
    const walked = await resolve(server, `dns.kube-system.${from}.svc.cluster.local A`, { from: STRANGER });
    expect(walked.includes("10.96.0.10"), from).toBe(from === home);
  }
});

test("only an unknown client's denials have TTL 0, whatever else would raise it", async () => {
  const upstream = await startUpstream(() => ({ rcode: "NXDOMAIN", authority: [". 20 IN SOA ns. admin. 1 2 3 4 20"] }));
  const kubernetes = block("isolate\nfallthrough in-addr.arpa", "cluster.local in-addr.arpa");
  const server = await serve(
    `${kubernetes}\nk8s_external out\ncache 30\nrewrite ttl regex .* 10-30\nforward . ${upstream.address}`,
    filesOf([...OBJECTS, externalName("alias.kube-system", "web.red.out")]),
  );
  const hasNoTtl = async (question, from) => {
    const { answer, authority } = (await server.ask(question, { from })).message;
    return [...answer, ...authority].some(({ ttl }) => ttl === 0);
  };
  const provisional = [
    ...["web.red.svc.cluster.local A", "absent.red.svc.cluster.local A", "web.red.out A"],
    ...["1.1.96.10.in-addr.arpa PTR", "alias.kube-system.svc.cluster.local A"],
  ];
  for (const _ of ["first", "cached", "remembered"]) {
    for (const question of provisional) {
      expect([await hasNoTtl(question, BLUE), await hasNoTtl(question, STRANGER)], question).toEqual([false, true]);
    }
    for (const question of ["dns.kube-system.svc.cluster.local A", "example.com A"]) {
      expect(await hasNoTtl(question, STRANGER), question).toBe(false);
    }
  }
});

test("a hidden address is cached as an unused one is, so that no miss gives it away", async () => {
  const upstream = await startUpstream(() => ({ rcode: "NXDOMAIN", authority: [". 20 IN SOA ns. admin. 1 2 3 4 20"] }));
  const kubernetes = block("isolate\nfallthrough in-addr.arpa", "cluster.local in-addr.arpa");
  const server = await serve(`${kubernetes}\ncache 30\nforward . ${upstream.address}`, filesOf(OBJECTS));
  const replies = [];
  for (const from of [BLUE, RED, BLUE]) replies.push(await resolve(server, "1.1.96.10.in-addr.arpa PTR", { from }));
  expect(replies).toEqual(["NXDOMAIN", "NOERROR web.red.svc.cluster.local.", "NXDOMAIN"]);
  expect(upstream.queries).toHaveLength(1);
});

test("a partial reverse name exists only for those who see an address below it", async () => {
  const objects = [...OBJECTS, service("db.red", "10.97.0.1"), slice("db.red", ["10.244.7.1"])];
  const server = await serve(block("isolate", "cluster.local in-addr.arpa"), filesOf(objects));
  for (const name of ["97.10", "7.244.10"]) {
    const ask = (from) => resolve(server, `${name}.in-addr.arpa PTR`, { from });
    expect([await ask(RED), await ask(BLUE)], name).toEqual(["NOERROR", "NXDOMAIN"]);
  }
});

test("ServiceImports are hidden as Services are", async () => {
  const imports = ["web.red", "web.blue", "kubernetes.default"].map((name) => serviceImport(name, ["10.112.0.1"]));
  const server = await serve(
    `${block("isolate\nmulticluster set.local", "cluster.local set.local")}\ntransfer {\nto *\n}`,
    filesOf([...OBJECTS, ...imports]),
  );
  const ask = (name) => resolve(server, `${name}.svc.set.local A`, { from: RED });
  expect(await Promise.all(["web.red", "web.blue", "blue", "kubernetes.default"].map(ask))).toEqual([
    ...["NOERROR 10.112.0.1", "NXDOMAIN", "NXDOMAIN", "NXDOMAIN"],
  ]);
  const { answer } = await server.ask("set.local AXFR", { from: RED, tcp: true });
  expect(answer.filter((record) => record.includes("10.112.0.1"))).toEqual([
    "web.red.svc.set.local. 5 IN A 10.112.0.1",
  ]);
});

test("behind a proxy, the client is the one that its header names", async () => {
  const server = await startPortolan(`${block()}\nproxyproto {\nallow 127.0.0.1/32\n}`, filesOf(OBJECTS));
  const proxy = await udpPeer(server.port);
  for (const _ of ["first", "remembered"]) {
    const codes = [];
    for (const each of [v2(RED), v2(BLUE), NONE]) {
      codes.push((await proxy.exchange(each, query("web.red.svc.cluster.local A")))[3] & 15);
    }
    expect(codes).toEqual([0, 3, 3]);
  }
});

test.for(["", "multisocket 2"])("the addon's repeats follow the Pods, the labels and reloads: %s", async (threads) => {
  const server = await startPortolan(`${block("")}\n${threads}`, filesOf(OBJECTS));
  const views = async () => {
    const rounds = new Set();
    for (let round = 0; round < 4; round++) {
      const all = [];
      for (const from of [RED, BLUE, STRANGER]) all.push(await seenFrom(server, from, { tcp: round === 3 }));
      rounds.add(all.map((seen) => seen.replace(" kube-system", "")).join(", "));
    }
    return [...rounds];
  };
  const comesTo = (expected) => expect.poll(views, { timeout: 20_000 }).toEqual([expected]);
  await comesTo("red blue, red blue, red blue");
  await server.reload(`${block()}\n${threads}`);
  expect(await views()).toEqual(["red, blue, kube-system"]);

  server.write("cluster.json", asManifests([...SERVICES, pod("app.red", STRANGER), pod("new.blue", RED)]));
  await comesTo("blue, kube-system, red");
  server.write("cluster.json", asManifests([...OBJECTS, namespace("blue", { tenant: "red" })]));
  await comesTo("red blue, red blue, kube-system");
});
