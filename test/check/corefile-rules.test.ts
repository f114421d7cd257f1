// The rules about a Corefile that only the command runs.
import { describe, expect, test } from "vitest";
import { checkCorefile } from "../../src/check/index.ts";
import { OPTION_NAMES } from "../../src/check/option-names.ts";
import { block, lines } from "./checking.ts";

const FORWARD = "forward . 192.0.2.1";
const KUBERNETES = "kubernetes cluster.local";
const CLUSTER = block(KUBERNETES);
const INTO_CLUSTER = "rewrite name suffix .corp.example .shop.svc.cluster.local answer auto";
const TLS = "tls /tls/crt /tls/key";
const ANSWER = 'answer "{{ .Name }} 60 IN A 192.0.2.9"';
const forward = (options, to = "192.0.2.1") => block(`forward . ${to} {;${options};}`);
const kubernetes = (options) => block(`${KUBERNETES} {;${options};}`);

// Each rule has Corefiles that raise it and nothing else, with the line and some of the words, and sound ones.
const RULES = {
  "no-effect": {
    fires: [
      [block("cache 600s"), 2, '"cache 600"'],
      [block("cache 5m {;serve_stale 1h verify;}"), 2, '"cache 300"'],
      [block("cache example.org 30"), 2, '"cache 30"'],
      [block("cache 30 prefetch 10"), 2, "braces of cache"],
      [block(`${KUBERNETES} fallthrough`), 2, "braces of kubernetes"],
      [block("file /db example.org 30s"), 2, "name of its option"],
      ...["1d", "30sec", "30.5"].map((time) => [block(`cache ${time}`), 2, "whole seconds"]),
      [block("cache on"), 2, "wherever it is written"],
      [block("log debug"), 2, "no levels"],
      [block("kubernetes CLUSTER_DOMAIN"), 2, "placeholder"],
      [block("whoami", "__PILLAR__DNS__DOMAIN__:53"), 1, "placeholder"],
      [block("rewrite name a.example 192.0.2.1"), 2, '"hosts"'],
      [block("rewrite name a.example b.example:8080"), 2, "without a scheme or a port"],
      [block("log stdout"), 2, "standard output"],
      [block("log . error"), 2, '"class error"'],
      [block("log errors"), 2, "a line of its own"],
      [block("forward 192.0.2.1 192.0.2.2"), 2, '"forward . ADDRESS"'],
      [block("forward *.example.org 192.0.2.1"), 2, 'write "example.org"'],
      [forward("except a.example,b.example"), 3, "comma"],
      [block("whoami", "*.example.org"), 1, 'write "example.org"'],
      [block("whoami", "0.0.0.0:53"), 1, "bind"],
      [block("forward example.net 192.0.2.1", "example.org"), 2, "example.net"],
      [block("file /db example.net", "example.org"), 2, "example.net"],
      [kubernetes("fallthrough example.org"), 3, "nothing falls through"],
      [kubernetes("fallthrough in-addr.arpa;fallthrough ip6.arpa"), 3, "Corefile:4"],
      [block("cache {;disable success a.example;disable success b.example;}"), 3, "Corefile:4"],
      [block("auto {;directory /a;};auto {;directory /b;}"), 2, "Corefile:5"],
      [block("file /a;file /b", "example.org"), 2, "Corefile:3"],
      [block("log . {;class error;};log"), 5, "Corefile:2"],
      [block('log;log . "{name}"'), 3, "Corefile:2"],
      [forward("tls_servername dns.example"), 3, "tls://"],
      [forward("tls /ca.pem", "/etc/resolv.conf"), 3, "tls://"],
      [forward("doh_method GET", "tls://dns.example"), 3, "https://"],
      [forward("prefer_udp;force_tcp"), 3, "force_tcp wins"],
      [forward("prefer_udp", "tls://dns.example"), 3, "encrypted"],
      [forward("resolver 192.0.2.53"), 3, "host names"],
      [forward("failover SERVFAIL"), 3, "no other upstream"],
      [forward("next NXDOMAIN"), 3, "no later forward"],
      [forward("except ."), 2, "nothing is forwarded"],
      [block("forward example.org 192.0.2.1 {;except www;}"), 3, "in full"],
      [block(`${KUBERNETES};forward a.cluster.local 192.0.2.1`), 3, "Corefile:2"],
      [block("rewrite name *.example.org a.example"), 2, "star"],
      [block("rewrite ttl *.example.org 5"), 2, "star"],
      [block("rewrite name (.*).example.org a.example"), 2, '"regex"'],
      [block("rewrite name suffix .a.example {1}.b.example answer auto"), 2, "fills nothing in"],
      [block("rewrite name a.example.net b.example.org", "example.org"), 2, "never applies"],
      [block("rewrite ttl a.example 5;rewrite name a.example b.example"), 3, "rewrite continue"],
      [block("rewrite name suffix .example .test answer auto;rewrite name a.example b.example"), 3, "Corefile:2"],
      [block("hosts fallthrough"), 2, "braces of hosts"],
      [block("hosts 192.0.2.1 a.example"), 2, "name of its file"],
      [block("hosts {;192.0.2.1 db.example.net;}", "example.org"), 3, "db.example.net"],
      [block(`template IN A {;match ^a\\.example$;${ANSWER};fallthrough;}`), 3, "\\.$"],
      [block(`template IN A {;${ANSWER};rcode SERVFAIL;}`), 3, "SERVFAIL"],
      [block(`template ANY ANY example {;rcode NXDOMAIN;};template IN A a.example {;${ANSWER};}`), 5, "Corefile:2"],
      [block("cache {;disable success;disable denial;prefetch 5;}"), 5, "nothing to cache"],
      [kubernetes("tls /a /b /c"), 3, "endpoint URL"],
      [kubernetes("kubeconfig /k;endpoint https://192.0.2.1"), 4, "kubeconfig wins"],
      [kubernetes("manifests /m;apiserver_qps 5"), 4, "no API server"],
      [kubernetes("noendpoints;endpoint_pod_names"), 4, "noendpoints"],
      [kubernetes("namespaces a,b"), 3, '"a,b"'],
      [block("acl {;allow net 192.0.2.0/24;}"), 2, '"block"'],
      [block("acl {;block;allow net 192.0.2.0/24;}"), 4, "Corefile:3"],
      [block(`transfer {;to *;};${FORWARD}`), 2, "no plugin"],
      [block(`log . "{/kubernetes/service}";${KUBERNETES}`), 2, '"metadata"'],
      [block(`${TLS};whoami`), 2, "plain DNS"],
      [block(`${TLS} /tls/ca {;client_auth require;}`, "tls://."), 2, "require_and_verify"],
      [block("whoami") + block("multisocket 2", "example.org"), 5, "Corefile:1"],
      [block("whoami") + block("view a {;expr type() == 'A';}"), 5, "Corefile:1"],
      [`(a) {;cache 1m;};${block("import a")}${block("import a", "example.org")}`, 2, '"cache 60"'],
    ],
    quiet: [
      block("cache 600 example.org local consul net to no info 3m.example _tcp.example 10.0.0.0/8"),
      block(`${KUBERNETES} in-addr.arpa ip6.arpa {;fallthrough in-addr.arpa;};${FORWARD}`, "cluster.local"),
      kubernetes("fallthrough in-addr.arpa ip6.arpa;ttl 5;ttl 5;namespaces a b;namespaces c"),
      kubernetes("endpoint https://192.0.2.1;tls /a /b /c"),
      block(`${KUBERNETES};k8s_external example.org`, "example.org"),
      block(`${INTO_CLUSTER};${KUBERNETES}`, "corp.example"),
      block(`${KUBERNETES} {;fallthrough a.cluster.local;};forward a.cluster.local 192.0.2.1`),
      block("cache {;disable success a.example;disable denial b.example;prefetch 5;}"),
      block("log example.org {;class error;};log;log"),
      forward("tls_servername dns.example;tls /ca.pem;force_tcp", "tls://192.0.2.1"),
      forward("policy sequential;prefer_udp;failover SERVFAIL;except a.example", "/etc/resolv.conf"),
      forward("resolver 192.0.2.53;doh_method GET", "https://dns.example"),
      block("rewrite continue ttl a.example 5;rewrite name a.example b.example"),
      block("rewrite name a.example *.b.example;rewrite name suffix .example .test answer auto"),
      block("rewrite name suffix .example .test answer auto;rewrite name example test"),
      block("rewrite continue name a.example.org a.example.net;rewrite ttl a.example.net 5", "example.org"),
      block("hosts {;192.0.2.1 db db.example.org;192.0.2.2 *.example.org;}", "example.org"),
      block("hosts {;192.0.2.1 db.example.org;}", "192.0.2.0/24"),
      block(`template IN A a.example {;${ANSWER};};template ANY ANY example {;rcode NXDOMAIN;}`),
      block("acl {;allow net 192.0.2.0/24;block;}"),
      block("file /db;transfer {;to *;}", "example.org"),
      block(`${TLS} /tls/ca;whoami`, ". tls://."),
      block("multisocket 2") + block("multisocket 2", "example.org"),
      block("transfer {;to *;};import /etc/coredns/zones.conf"),
      `(a) {;forward example.org 192.0.2.1;};${block("import a")}${block("import a", "example.net")}`,
    ],
  },
  "forward-target": {
    fires: [
      [block(`${FORWARD} force_tcp`), 2, "braces of forward"],
      [block(`${FORWARD} policy sequential`), 2, '"policy" is an option'],
      [block(`${FORWARD} sequential`), 2, '"policy sequential"'],
      [block(`${FORWARD} tcp`), 2, '"force_tcp"'],
      [block(`${FORWARD} loop`), 2, "a line of its own"],
      [block(`${KUBERNETES};forward . dns.consul.svc`), 3, "cluster IP"],
      [block(`${FORWARD} prefer-udp`), 2, '"prefer_udp"'],
      [block(`${FORWARD} max_concurrent 1000`), 2, "braces of forward", "error"],
      [block("forward . <upstream>"), 2, "<upstream>", "error"],
      ...["__PILLAR__CLUSTER__DNS__", "UPSTREAMNAMESERVER", "x.x.x.x", "your-dns-server"].map((word) => [
        block(`forward . ${word}`),
        2,
        "placeholder",
      ]),
      [block("forward . 192.0.2.1O"), 2, "correct the address"],
      [block("forward . 192.0.2.1/32"), 2, "prefix length"],
      [block("forward . /etc/resolve.conf"), 2, "write /etc/resolv.conf"],
      [CLUSTER + block("forward . dns.consul.svc.cluster.local", "consul"), 5, "cluster IP"],
    ],
    quiet: [
      block("forward . unbound dns.example:5353 Dns.Example. 1.1.1.1.example tls://dns.example"),
      block("forward . /etc/resolv2.conf /run/systemd/resolve/resolv.conf resolv.conf"),
      block("forward . kube-dns.kube-system.svc.cluster.local"),
      CLUSTER + block("forward . dns.consul.svc.cluster.local {;resolver 192.0.2.53;}", "consul"),
    ],
  },
  "rewrite-unreachable": {
    fires: [
      [CLUSTER + block(`${INTO_CLUSTER};${FORWARD}`, "corp.example"), 5, "kubernetes cluster.local"],
      [CLUSTER + block(`${INTO_CLUSTER};forward . 10.0.0.53`, "corp.example"), 5, "cluster.local"],
      [block(`${INTO_CLUSTER};forward . tls://dns.example`), 2, "cluster.local"],
      [
        block("rewrite continue name a.example a.b.svc.cluster.local;rewrite name b.example c.example"),
        2,
        "cluster.local",
      ],
      [block("rewrite name a.example a.b.svc.cluster.local;forward . /etc/resolv.conf"), 2, "cluster.local"],
      [
        block("kubernetes dev.test") + block("rewrite name regex (.*).example {1}.svc.dev.test answer auto", "example"),
        5,
        "dev.test",
      ],
    ],
    quiet: [
      block(`${INTO_CLUSTER};${KUBERNETES};${FORWARD}`),
      CLUSTER + block(`${INTO_CLUSTER};forward . 127.0.0.1`, "corp.example"),
      CLUSTER + block(`${INTO_CLUSTER};forward . 10.96.0.10`, "corp.example"),
      CLUSTER + block(`${INTO_CLUSTER};forward cluster.local 192.0.2.1`, "corp.example"),
      block("rewrite continue name a.example a.cluster.local;rewrite name a.cluster.local b.example"),
      block(`${INTO_CLUSTER};forward . 10.100.7.3`),
      CLUSTER + block(`rewrite name a.corp.example b.example;${FORWARD}`, "corp.example"),
    ],
  },
  "zone-typo": {
    fires: [
      ...["in-addr.apra", "inaddr.arpa", "in.addr.arpa", "10.in-adr.arpa"].map((zone) => [
        block(`${KUBERNETES} ${zone}`),
        2,
        '"in-addr.arpa"',
      ]),
      [kubernetes("fallthrough in-addr.arpa ipv6.arpa"), 3, '"ip6.arpa"'],
      [block(FORWARD, "c1uster.local"), 1, '"cluster.local"'],
      [block("kubernetes clutser.local"), 2, '"cluster.local"'],
      [block(FORWARD, "cluster.locl:53"), 1, '"cluster.local"'],
      [block("kubernetes prod.example;cache {;disable success prod.exmple;}"), 4, '"prod.example"'],
      [block(`rewrite name a.example a.b.svc.cluster.loca;${KUBERNETES}`), 2, '"cluster.local"'],
    ],
    quiet: [
      CLUSTER + block(FORWARD, "cluster2.local clusterb.local clusterset.local home.arpa e164.arpa"),
      block("kubernetes prod-a.local") + block(FORWARD, "prod-b.local"),
      block("kubernetes eu.k8s.example") + block(FORWARD, "en.k8s.example"),
      block(`rewrite name suffix .cluster.locl .cluster.local answer auto;${KUBERNETES}`),
    ],
  },
  "plaintext-listener": {
    fires: [
      [block("whoami", "tls://."), 1, "port 853"],
      [block(`${TLS};whoami`, "tls://.") + block("whoami", "https://."), 5, "port 443"],
    ],
    quiet: [
      block(`${TLS};whoami`, "https://."),
      block(`${TLS};whoami`, "tls://.") + block("whoami", "tls://example.org"),
    ],
  },
  "port-conflict": {
    fires: [
      [block("health;whoami", ".:8080"), 2, "8080"],
      [block("whoami") + block(`${TLS};whoami`, "tls://.:53"), 4, "Corefile:1"],
    ],
    quiet: [block("health :8080;ready :8080;prometheus :8080"), block("bind 192.0.2.1;health 192.0.2.2:53")],
  },
};

describe.for(Object.entries(RULES))("%s", ([rule, { fires, quiet }]) => {
  test.for(fires)("fires on %s", async ([text, line, mention, severity = "warning"]) => {
    const findings = await checkCorefile(lines(text));
    expect(findings).toMatchObject([{ rule, severity, line }]);
    expect(`${findings[0].problem} ${findings[0].fix}`).toContain(mention);
  });

  test.for(quiet)("is quiet on %s", async (text) => {
    expect(await checkCorefile(lines(text))).toEqual([]);
  });
});

test.for([
  ["/etc/resolv.conf", ["forward-target"]],
  ["/etc/resolv.conf 192.0.2.1", []],
])("with a resolv.conf that names no server, forward . %s raises %j", async ([to, rules]) => {
  const findings = await checkCorefile(lines(block(`forward . ${to}`)), { nameservers: [] });
  expect(findings.map(({ rule }) => rule)).toEqual(rules);
});

test.for([
  ["alternate NXDOMAIN . 192.0.2.2", "syntax", '"failover"'],
  ["k8s_gateway example.org", "syntax", '"k8s_external"'],
  ["file /db {;transfer to *;}", "retired-option", "transfer plugin"],
  ["health lameduck 5s", "syntax", "braces of health"],
  [`${KUBERNETES} {;cache 30;}`, "syntax", "out of the braces"],
  ["k8s_external example.org", "syntax", "add kubernetes"],
  [`${KUBERNETES} {;endpoint ftp://192.0.2.1;}`, "syntax", "URL of an API server"],
])("the error for %s fits its cause", async ([body, rule, mention]) => {
  const findings = await checkCorefile(lines(block(body)));
  expect(findings).toMatchObject([{ severity: "error", rule }]);
  expect(`${findings[0].problem} ${findings[0].fix}`).toContain(mention);
});

const ARGUMENTS = {
  bind: "::",
  dnstap: "/a",
  file: "/db",
  forward: ". 192.0.2.1",
  template: "IN A",
  tls: "/a /b",
  view: "a",
};
/** Those whose complaint about an unknown word does not list the known ones. */
const UNLISTED = ["acl", "hosts", "loadbalance", "ready"];
const mayStray = (name) => !["to", "upstream", "resyncperiod", "transfer"].includes(name);

test.for([...OPTION_NAMES].filter(([plugin]) => !UNLISTED.includes(plugin)))(
  "the options of %s that check knows are those that the plugin reads",
  async ([plugin, names]) => {
    const findings = await checkCorefile(lines(block(`${plugin} ${ARGUMENTS[plugin] ?? ""} {;nonexistent_option;}`)));
    const known = findings
      .find(({ line }) => line === 3)
      .fix.replace("use one of: ", "")
      .split(", ");
    expect(names.filter(mayStray).sort()).toEqual(known.filter(mayStray).sort());
  },
);
