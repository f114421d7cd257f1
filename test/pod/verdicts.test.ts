import { describe, expect, test } from "vitest";
import { parseIp } from "../../src/dns/ip.ts";
import { go } from "../../src/pod/lookup/go.ts";
import { musl } from "../../src/pod/lookup/musl.ts";
import { startUpstream } from "../support/upstream.ts";
import { explained, networkPolicy, pod, service, slice } from "./support.ts";

const ports = [
  { name: "http", port: 80 },
  { name: "stats", port: 8125, protocol: "UDP" },
];
const WEB = service("web", "shop", "10.96.0.80", { ports });
const inShop = { namespace: "shop" };

describe("other types", () => {
  test.for([
    ["_http._tcp.web", "SRV", ["found"], "80 web.shop.svc.cluster.local."],
    ["_htp._tcp.web", "SRV", ["no-such-port"], 'Did you mean "_http._tcp.web.shop"?'],
    ["_80._tcp.web", "SRV", ["no-such-port"], 'Did you mean "_http._tcp.web.shop"?'],
    ["_stats._tcp.web.shop.svc.cluster.local.", "SRV", ["no-such-port"], '"_stats._udp.web.shop"'],
    ["_grpc._tcp.web", "SRV", ["no-such-port"], "one of: _http._tcp, _stats._udp"],
    ["_http._tcp.plain", "SRV", ["no-such-port"], "Give its port a name"],
    ["_http._tcp.wep", "SRV", ["no-such-service"], 'Did you mean "web"? Then write "_http._tcp.web.shop".'],
    ["_http._tcp.vault", "SRV", ["other-namespace"], '"_http._tcp.vault.bank"'],
    ["80.0.96.10.in-addr.arpa.", "PTR", ["found"], "web.shop.svc.cluster.local."],
    ["web", "TXT", ["no-such-type"], "has no TXT record"],
    ["web", "AAAA", ["no-such-type"], "has no AAAA record"],
  ])("%s %s", async ([name, type, ids, words]) => {
    const objects = [WEB, service("plain", "shop", "10.96.0.81"), service("vault", "bank", "10.96.0.82")];
    const report = await explained(name, objects, { ...inShop, type });
    expect(report.ids.filter((id) => !["unknown", "failed", "not-sent"].includes(id))).toEqual(ids);
    expect(report.words).toContain(words);
  });

  test("Go uses the search list for them, and musl does not", async () => {
    const ask = (resolver) => explained("_http._tcp.web", [WEB], { ...inShop, type: "SRV", resolver });
    expect((await ask(go)).ids).toEqual(["found"]);
    expect((await ask(musl)).words).toContain("musl never uses the search list for SRV");
  });
});

test.for([
  ["web.shpo", "misspelt-namespace", 'Did you mean "web.shop"?'],
  ["web.shpo.svc.cluster.local.", "misspelt-namespace", 'Did you mean "web.shop"?'],
  ["wep.shop", "no-such-service", 'Did you mean "web"? Then write "web.shop".'],
  ["wep", "no-such-service", 'Did you mean "web.shop"?'],
])("the near miss %s", async ([name, id, fix]) => {
  expect((await explained(name, [WEB])).verdicts[1]).toMatchObject({ id, fix });
});

test("a final dot on the cluster domain or on localhost changes no verdict", async () => {
  const { ids } = await explained("web.cluster.local", [WEB], { clusterDomain: "cluster.local." });
  expect(ids).toEqual(["failed", "misshapen-name"]);
  expect((await explained("localhost.", [WEB])).ids).toEqual(["unknown", "not-sent"]);
});

test("a Pod that cannot reach DNS is not told of ndots", async () => {
  const closed = networkPolicy("closed", "default", { policyTypes: ["Egress"] });
  expect((await explained("web.shop", [WEB])).ids).toContain("wasted-queries");
  expect((await explained("web.shop", [WEB, closed])).ids).toEqual(["failed", "network-policy"]);
});

test("a fault in a manifest is told without the Corefile that explain makes up", async () => {
  const misspelt = { apiVersion: "v1", kind: "NAMESPACE", metadata: { name: "shop" } };
  await expect(explained("web", [misspelt])).rejects.toThrow(/^\S+all\.yaml:\d+: .*did you mean "Namespace"\?$/);
});

describe("hostAliases", () => {
  const hostAliases = [{ ip: "192.0.2.9", hostnames: ["Web", "api.example.com"] }];
  const objects = [pod({ hostAliases }, inShop), WEB];

  test("come before DNS, and need no way to it", async () => {
    const closed = networkPolicy("closed", "shop", { policyTypes: ["Egress"] });
    const { ids, walk, words } = await explained("web", [...objects, closed]);
    expect({ ids, ...walk }).toMatchObject({ ids: ["found", "host-alias"], addresses: ["192.0.2.9"], steps: [] });
    expect(words).toContain('hides Service "web"');
  });

  test.for([
    ["musl minds the case", "web", { resolver: musl }, false],
    ["glibc minds a final dot", "api.example.com.", {}, false],
    ["Go does not", "api.example.com.", { resolver: go }, true],
    ["they have no SRV records", "web", { type: "SRV" }, false],
  ])("%s", async ([, name, options, isAlias]) => {
    expect((await explained(name, objects, options)).ids.includes("host-alias")).toBe(isAlias);
  });
});

describe("behind a Service", () => {
  const selecting = service("web", "shop", "10.96.0.80", { selector: { app: "web", tier: "front" } });
  const labelled = (name, labels, status) => ({ ...pod({}, { name, namespace: "shop", labels }), status });
  const lookUp = (...objects) => explained("web", [selecting, labelled("db", { app: "db" }), ...objects], inShop);

  test("a selector that matches no Pod comes with the nearest", async () => {
    const { ids, words } = await lookUp(labelled("web-1", { app: "web", tier: "frontend", other: "x" }));
    expect(ids).toEqual(["found", "selector-matches-no-pod"]);
    expect(words).toContain("Nearest: Pod web-1 has app=web,tier=frontend.");
  });

  test("a selector that matches is not doubted, nor one whose Pods are in other files", async () => {
    expect((await lookUp(labelled("web-1", selecting.spec.selector))).ids).toEqual(["found"]);
    expect((await explained("web", [selecting, labelled("client", { app: "client" })])).ids).toEqual(["found"]);
  });

  test("the Pods that are not ready are named, with the reason", async () => {
    const status = {
      phase: "Running",
      conditions: [{ type: "Ready", status: "False" }],
      containerStatuses: [{ state: { waiting: { reason: "CrashLoopBackOff" } } }],
    };
    const endpoints = ["web-1", "web-2"].map((name, at) => ({
      addresses: [`10.244.0.${at}`],
      targetRef: { name },
      conditions: { ready: false },
    }));
    const { ids, words } = await lookUp(
      labelled("web-1", selecting.spec.selector, status),
      slice("web", "shop", endpoints),
    );
    expect(ids).toEqual(["found", "pods-not-ready", "no-ready-endpoints"]);
    expect(words).toContain("not ready: web-1 (CrashLoopBackOff), web-2.");
  });
});

test.for([
  ["192.0.2.7", "NXDOMAIN", "external-name-is-address", "EndpointSlice"],
  ["gone.example", "NXDOMAIN", "dangling-alias", "Correct the externalName"],
  ["broken.example", "SERVFAIL", "dangling-alias", "Upstream 127.0.0.1"],
  ["gone.shop.svc.cluster.local", "NXDOMAIN", "dangling-alias", "Correct the externalName"],
  ["web.shop", "NXDOMAIN", "dangling-alias", "in full: web.shop.svc.cluster.local"],
])("an ExternalName for %s", async ([externalName, rcode, id, words]) => {
  const alias = service("mail", "shop", undefined, { type: "ExternalName", externalName });
  const conf = `. {\nkubernetes cluster.local\nforward . ${(await startUpstream(() => ({ rcode }))).address}\n}`;
  const report = await explained("mail", [alias, WEB], { ...inShop, conf });
  expect(report.ids).toEqual(expect.arrayContaining(["failed", id]));
  expect(report.words).toContain(words);
});

describe("from what the server did", () => {
  /** Only a test that waits for the timeout should shorten it. */
  function lookUp(lines, timeout = "20") {
    const options = [
      { name: "timeout", value: timeout },
      { name: "attempts", value: "1" },
    ];
    const client = { ...pod({ dnsConfig: { options } }), status: { podIP: "10.244.1.5" } };
    return explained("example.com.", [client], { conf: `. {\n${lines.join("\n")}\n}` });
  }

  test("a failing upstream is named, though the next one answers", async () => {
    const [bad, good] = [await startUpstream(() => ({ rcode: "REFUSED" })), await startUpstream()];
    const { ids, words } = await lookUp([
      `forward . ${bad.address} ${good.address} {`,
      "policy sequential",
      "failover REFUSED",
      "}",
    ]);
    expect(ids).toEqual(["found", "upstream-failed"]);
    expect(words).toContain(`${bad.address} answered REFUSED for example.com. Then ${good.address} answered.`);
  });

  test("so is one that fails only after the resolver has given up", async () => {
    const slow = await startUpstream(() => new Promise((resolve) => setTimeout(resolve, 1200, { rcode: "SERVFAIL" })));
    const { ids, words } = await lookUp([`forward . ${slow.address}`], "1");
    expect(ids).toEqual(["failed", "upstream-failed", "server-silent"]);
    expect(words).toContain(slow.address);
  });

  test.for([
    ["block", "server-failed", "20"],
    ["drop", "server-silent", "1"],
  ])("an acl rule that says %s is named with its line", async ([action, symptom, timeout]) => {
    const lines = ["acl {", "allow net 10.244.2.0/24", `${action} net 10.244.1.0/24`, "}", "whoami"];
    const { ids, words } = await lookUp(lines, timeout);
    expect(ids).toEqual(["failed", "acl-denied", symptom]);
    expect(words).toContain(`Corefile:4 ${action}s the query`);
  });

  test("a rule that reads the server's address gets that of the cluster's DNS", async () => {
    const upstream = await startUpstream();
    await lookUp(["rewrite edns0 local set 0xffee {server_ip}", `forward . ${upstream.address}`]);
    expect(upstream.queries[0].message.edns.options).toEqual([{ code: 0xffee, data: parseIp("10.96.0.10") }]);
  });

  test("a name that no block serves", async () => {
    expect((await explained("example.com.", [], { conf: "example.org {\nwhoami\n}" })).words).toContain("No block");
  });
});
