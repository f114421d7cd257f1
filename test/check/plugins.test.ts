// What `check` knows of the plugins that hold keys, reach other servers or go by the client's address.
import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { checkCorefile } from "../../src/check/index.ts";
import { BUILT_IN_PLUGINS } from "../../src/plugins/index.ts";
import { withUserPlugin } from "../../src/plugins/user-plugin.ts";
import { block, CONF, check, configMap, deployment, lines, object } from "./checking.ts";

const SECRET = Buffer.from("thirty-two bytes for a test only").toString("base64");
const FROM = "transfer from 192.0.2.1";
const SECONDARY = `secondary example.org {;${FROM};}`;
const ISOLATED = "kubernetes cluster.local {;pods verified;isolate;}";
const ACL = "acl {;allow net 10.0.0.0/8;block;}";
const OPEN = "proxyproto {;default use;}";
const findingsIn = (corefile, settings) => checkCorefile(lines(corefile), settings);

test.for([
  block(`${SECONDARY};transfer {;to *;}`),
  block(`secondary example.org {;${FROM};fallthrough;};forward a.example.org 192.0.2.1`),
  block(`secondary catalog.invalid {;${FROM};catalog example.org;}`, "example.org"),
  block(`tsig other.example {;secret k. ${SECRET};};secondary {;${FROM};key k.;}`, "example.org"),
  block(`tsig {;secrets /keys;};secondary {;${FROM};key k.;}`, "example.org"),
  block("etcd example.org {;endpoint http://192.0.2.1:2379;credentials a b;debug;fallthrough;};forward . 192.0.2.1"),
  block("etcd cluster.local;rewrite name a.example a.b.svc.cluster.local"),
  block("dnstap tcp://192.0.2.1:53 full;dnstap listen tcp://:6000;shed;dnssec {;key file /K;}"),
  block("https {;max_connections 10;};tls /a /b", "https://."),
  block("kubernetes cluster.local clusterset.local {;multicluster clusterset.local;}"),
  block(`proxyproto {;allow 10.0.0.0/8;};${ACL}`),
  block(OPEN) + block(ACL, ".:54"),
  block(`bind 127.0.0.1;${OPEN};${ACL}`),
  block(ISOLATED) + block(ISOLATED, ".:54"),
  block(ISOLATED) + block(`${ACL};kubernetes cluster.local`, ".:54"),
  block(ISOLATED) + block("kubernetes {;kubeconfig /other;}", "other.local"),
])("finds nothing in %s", async (corefile) => {
  expect(await findingsIn(corefile)).toEqual([]);
});

test.for([
  [block(ISOLATED) + block("kubernetes cluster.local", ".:54"), "isolation-gap", "isolate at Corefile:4"],
  [block(`${OPEN};${ISOLATED}`), "open-proxyproto", "isolate at"],
  [block("proxyproto {;allow ::/0;}") + block(ACL, "example.org"), "open-proxyproto", "acl at"],
  [block("health :6000;dnstap listen tcp://:6000"), "port-conflict", "dnstap"],
  [block("etcd example.org fallthrough"), "no-effect", "braces of etcd"],
  [block("kubernetes cluster.local isolate"), "no-effect", "braces of kubernetes"],
  [block(`${SECONDARY};forward example.org 192.0.2.1`), "no-effect", "secondary"],
  [block("hosts {;192.0.2.1 a.example;};etcd example.org"), "hosts-no-fallthrough", "before etcd"],
  [block(`secondary {;${FROM};key k.;}`), "syntax", "no tsig"],
  [block("multicluster clusterset.local"), "syntax", "braces of kubernetes"],
])("%s raises %s", async ([corefile, rule, words]) => {
  const findings = await findingsIn(corefile);
  expect(findings.map((each) => each.rule)).toEqual([rule]);
  expect(`${findings[0].problem}; ${findings[0].fix}`).toContain(words);
});

test.for([
  "tsig {;secret SECRET;}",
  "tsig {;secret k.;SECRET;}",
  "tsig {;secrets SECRET;}",
  "tsig {;secret k. SECRET more;}",
  "tsig {;secret k. SECRET{;}",
  'tsig {;secret k. "SECRET;}',
  "tsig secret k. SECRET",
  "tsig { secret k. SECRET }",
  "tsig;secret k. SECRET",
  "secondary {;transfer from 192.0.2.1;key SECRET;}",
  "etcd {;credentials root;SECRET;}",
  "etcd {;credentials root my SECRET;}",
  "etcd {;credentials root SECRET{;}",
  "etcd {;credentials:root:SECRET;}",
  "etcd {;credentails root SECRET;}",
  "etcd {;tls a b credentials root SECRET;}",
  "etcd {;endpoint http://root:SECRET@192.0.2.1;}",
  "etcd {;fallthrough credentials root *SECRET;}",
  "etcd credentials root ..SECRET",
])("tells no secret of %s", async (body) => {
  const corefile = block(body.replace("SECRET", SECRET), "example.org");
  const { findings, skipped } = await check([configMap(corefile), deployment()]);
  const told = JSON.stringify([findings.map(({ says }) => says), skipped]);
  expect(told.toLowerCase()).not.toContain(SECRET.slice(1, 12).toLowerCase());
});

function keyPair() {
  const { x, d } = generateKeyPairSync("ed25519").privateKey.export({ format: "jwk" });
  const base64 = (text) => Buffer.from(text, "base64url").toString("base64");
  return {
    "K.key": `example.org. IN DNSKEY 257 3 15 ${base64(x)}\n`,
    "K.private": `Private-key-format: v1.3\nAlgorithm: 15 (ED25519)\nPrivateKey: ${base64(d)}\n`,
  };
}

const DNSSEC = "dnssec {;key file /etc/coredns/K;}";
const TSIG = "tsig {;secrets /etc/coredns/tsig;}";

test.for([
  ["a key pair", DNSSEC, keyPair(), []],
  ["halves of two pairs", DNSSEC, { ...keyPair(), "K.key": keyPair()["K.key"] }, ["error"]],
  ["half a pair", DNSSEC, { "K.key": keyPair()["K.key"] }, ["error"]],
  ["a TSIG key", TSIG, { tsig: `key "k" { algorithm hmac-sha256; secret "${SECRET}"; };\n` }, []],
  ["a broken TSIG key", TSIG, { tsig: `key "k" { ${SECRET} };\n` }, ["error"]],
  ["no TSIG keys", "tsig {;secrets /etc/coredns/key;}", {}, ["error"]],
  ["a broken CA of etcd", "etcd {;endpoint https://192.0.2.1;tls /etc/coredns/ca;}", { ca: "text" }, ["error"]],
  ["no key of dnstap", "dnstap listen tls://:6000 {;tls /etc/ssl/a /etc/coredns/b;}", {}, ["warning"]],
])("reads %s", async ([, body, files, severities]) => {
  const { findings } = await check([configMap(block(body, "example.org"), files), deployment()]);
  expect(findings.map(({ rule, severity }) => [rule, severity])).toEqual(severities.map((each) => ["data-file", each]));
  expect(findings.map(({ says }) => says).join()).not.toContain(SECRET);
});

test("misses the right to read ServiceImports", async () => {
  const rules = [{ apiGroups: ["", "discovery.k8s.io"], resources: ["*"], verbs: ["*"] }];
  const corefile = block("kubernetes cluster.local clusterset.local {;multicluster clusterset.local;}");
  const { findings } = await check([configMap(corefile), deployment(), object("ClusterRole", "coredns", { rules })]);
  expect(findings).toMatchObject([{ rule: "missing-permission", fix: expect.stringContaining("[serviceimports]") }]);
});

test("warns of a node cache only beside isolate", async () => {
  const containers = [{ name: "cache", image: "dns/k8s-dns-node-cache:1", args: CONF }];
  const cache = object("DaemonSet", "node-local-dns", { spec: { template: { spec: { containers } } } }, "other");
  const gaps = async (body) =>
    (await check([configMap(block(body)), deployment(), cache])).findings.filter(
      ({ rule }) => rule === "isolation-gap",
    );
  expect(await gaps(ISOLATED)).toMatchObject([{ problem: expect.stringContaining("node-local-dns") }]);
  expect(await gaps("kubernetes cluster.local")).toEqual([]);
});

test.for(["dnssec", "dnstap", "etcd", "proxyproto", "secondary", "tsig"])(
  "takes the options of a user's %s for the user's",
  async (name) => {
    const corefile = block(`${name} key {;tls a;tls b;};transfer {;to *;}`);
    const plugins = withUserPlugin(BUILT_IN_PLUGINS, { name, parse: () => 1, create() {} });
    const { findings } = await check([configMap(corefile), deployment()], { plugins });
    expect(findings.map(({ problem }) => problem)).toEqual([expect.stringContaining("in the place of the built-in")]);
    expect(await findingsIn(corefile, { unloadedModules: [`/plugins/${name}.js`] })).toEqual([]);
  },
);

test("does not take a multicluster zone for the cluster domain", async () => {
  const corefile = block("kubernetes clusterset.local cluster.local {;multicluster clusterset.local;}");
  const containers = [{ name: "app", args: ["web.shop.svc"] }];
  const app = object("Pod", "app", { spec: { containers, dnsConfig: { options: [{ name: "ndots", value: "1" }] } } });
  const { findings } = await check([configMap(corefile), app]);
  expect(findings).toMatchObject([{ fix: expect.stringContaining("web.shop.svc.cluster.local") }]);
});
