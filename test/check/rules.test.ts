import { describe, expect, test } from "vitest";
import { checkCorefile } from "../../src/check/index.ts";
import { parseScopedIp } from "../../src/dns/ip.ts";
import { block, lines } from "./checking.ts";

const KUBERNETES = "kubernetes cluster.local in-addr.arpa";
const HOSTS = "hosts {;192.0.2.1 db.example.org;fallthrough;}";
const template = (head, ...options) => `template ${head} {;${options.join(";")};}`;
const ANSWER = 'answer "{{ .Name }} 60 IN A 192.0.2.9"';

// Each rule has Corefiles that raise it and nothing else, with the line, and Corefiles that raise nothing.
const RULES = {
  syntax: {
    severity: "error",
    fires: [
      [block("forwrd . 192.0.2.1"), 2, 'did you mean "forward"'],
      [block("forward . 192.0.2.1 {;max_fail 2;}"), 3, 'did you mean "max_fails"'],
      [block("trace zipkin"), 2, 'plugin "trace"'],
      [".:53{;whoami;}", 1, "put a space"],
      ["# nothing", 1, "no server block"],
      [block("hosts {;fallthrough;192.0.2.1 db.example.org;}"), 4, "fallthrough"],
      [`(common) {;errors;};${block("import comon")}`, 5, 'snippet "common"'],
      [block("bind 192.0.2.300"), 2, "192.0.2.300"],
    ],
    quiet: [
      block("import /etc/coredns/extra.conf;import custom/*.override;whoami"),
      block("bind eth7;whoami"),
      block("file /etc/coredns/db.example example.org;hosts /etc/coredns/NodeHosts;root /only/in/the/pod"),
      block("tls /etc/tls/tls.crt /etc/tls/tls.key;whoami", "tls://."),
    ],
  },
  "duplicate-plugin": {
    severity: "error",
    fires: [
      [block("cache 30;cache 60"), 3, "Corefile:2"],
      [block(`${HOSTS};${HOSTS}`), 6, "Corefile:2"],
    ],
    quiet: [block("cache 30") + block("cache 60", "example.org"), block("log;log example.org")],
  },
  "duplicate-zone": {
    severity: "error",
    fires: [[block("whoami", "example.org") + block("whoami", "EXAMPLE.org.:53"), 4, "Corefile:1"]],
    quiet: [
      block("whoami", "example.org") + block("whoami", "example.org:5353"),
      block("view a {;expr type() == 'A';};whoami") + block("whoami"),
      block("bind 192.0.2.1;whoami") + block("bind 192.0.2.2;whoami"),
    ],
  },
  "retired-option": {
    fires: [
      [block("kubernetes cluster.local {;upstream;}"), 3, "upstream"],
      [block("kubernetes cluster.local {;resyncperiod 5m;}"), 3, "resyncperiod"],
      [block("kubernetes cluster.local {;transfer to *;}"), 3, "transfer", "error"],
      [block("proxy . 192.0.2.1"), 2, '"forward"', "error"],
      [block("federation cluster.local"), 2, "federation", "error"],
    ],
    quiet: [block("kubernetes cluster.local cluster.local {;pods insecure;}")],
  },
  "hosts-no-fallthrough": {
    fires: [
      [block(`${KUBERNETES};hosts {;192.0.2.1 db.example.org;}`), 3, "cluster.local"],
      [block("hosts;forward . 192.0.2.1", "example.org"), 2, "example.org"],
      [block(`hosts {;fallthrough in-addr.arpa;};${KUBERNETES}`), 2, "cluster.local"],
    ],
    quiet: [
      block(`${HOSTS};${KUBERNETES};forward . 192.0.2.1`),
      block(`hosts /etc/hosts example.org;${KUBERNETES};forward . 192.0.2.1`),
      block(`hosts {;fallthrough cluster.local;};${KUBERNETES}`),
      block("hosts", "example.org") + block("forward . 192.0.2.1"),
    ],
  },
  "template-no-fallthrough": {
    fires: [
      [block(`${template("IN A example.org", "match ^a", ANSWER)};forward . 192.0.2.1`), 2, "forward"],
      [block(`${template("IN A", "match ^a", ANSWER)};${template("IN ANY", ANSWER)}`), 2, "Corefile:6"],
    ],
    quiet: [
      block(`${template("IN A", "match ^a", ANSWER, "fallthrough")};forward . 192.0.2.1`),
      block(`${template("ANY ANY example.org", "rcode NXDOMAIN")};forward . 192.0.2.1`),
      block(`${template("IN A example.org", "match .*", ANSWER)};forward . 192.0.2.1`),
      block(`${template("IN A example.org", "match ^a", ANSWER)};${KUBERNETES}`),
      block(`${template("IN A", "match ^a", ANSWER)};${template("IN MX", "rcode NOERROR")}`),
    ],
  },
  "template-hides-hosts": {
    fires: [
      [block(`${HOSTS};${template("IN A example.org", ANSWER)}`), 6, "Corefile:3"],
      [block(`${HOSTS};${template("ANY ANY", "match \\.example\\.org\\.$", ANSWER, "fallthrough")}`), 6, "db.example"],
    ],
    quiet: [
      block(`${HOSTS};${template("IN AAAA example.org", "rcode NOERROR")}`),
      block(`${HOSTS};${template("IN A example.net", ANSWER)}`),
      block(`${HOSTS};${template("IN A", "match ^web\\.", ANSWER, "fallthrough")}`),
    ],
  },
  "aaaa-nxdomain": {
    fires: [[block(template("ANY AAAA", "rcode NXDOMAIN")), 3, "NOERROR"]],
    quiet: [block(template("ANY AAAA", "rcode NOERROR")), block(template("ANY ANY example.org", "rcode NXDOMAIN"))],
  },
  "forward-shadowed": {
    fires: [
      [block("forward . 192.0.2.1;forward example.org 192.0.2.2"), 3, "Corefile:2"],
      [block("forward . 192.0.2.1 {;except example.net;};forward example.org 192.0.2.2"), 5, "Corefile:2"],
      [block("forward example.org 192.0.2.1;forward . 192.0.2.2", "example.org"), 3, "Corefile:2"],
    ],
    quiet: [
      block("forward example.org 192.0.2.2;forward . 192.0.2.1"),
      block(`forward . 192.0.2.1 {;except ${[..."abcdefghijklmnopqrstuvwxyz"].join(" ")};};forward a.z 192.0.2.2`),
      block("rewrite name a.example.org b.test;forward example.org 192.0.2.1;forward . 192.0.2.2", "example.org"),
      block("forward ample.org 192.0.2.2;forward example.org 192.0.2.1"),
      ...["next NXDOMAIN", "next_on_nodata", "except org", "except a.example.org"].map((option) =>
        block(`forward . 192.0.2.1 {;${option};};forward example.org 192.0.2.2`),
      ),
    ],
  },
  "forward-loop": {
    fires: [
      [block("forward . 127.0.0.1"), 2, "127.0.0.1:53"],
      [block("forward . 192.0.2.1 [::1]:5353", ".:5353"), 2, "[::1]:5353"],
      [block("bind 192.0.2.20;forward . dns://192.0.2.20"), 3, "192.0.2.20:53"],
      [block("forward . 127.0.0.1:5353") + block("forward . 127.0.0.1", "example.org:5353"), 5, "127.0.0.1:53"],
    ],
    quiet: [
      block("forward . 127.0.0.1:5353"),
      block("forward . /etc/resolv.conf"),
      block("bind 192.0.2.20;forward . 127.0.0.1"),
      block("forward example.org 127.0.0.1") + block("whoami", "example.org"),
      block("rewrite name a.example.org b.example.net;forward . 127.0.0.1", "example.org") + block("whoami"),
    ],
  },
  "tls-no-servername": {
    fires: [
      [block("forward . tls://192.0.2.1"), 2, "tls_servername"],
      [block("forward . tls://192.0.2.1%dns.example tls://[2001:db8::1]:853"), 2, "2001:db8::1"],
      [block("forward . tls://fe80::1%eth0%dns.example tls://fe80::2%eth0"), 2, "fe80::2%eth0"],
    ],
    quiet: [
      block("forward . tls://192.0.2.1 {;tls_servername dns.example;}"),
      block("forward . tls://192.0.2.1%dns.example:853"),
    ],
  },
  "rewrite-no-answer": {
    fires: [
      ...["prefix", "suffix", "SUBSTRING", "regex"].map((match) => [
        block(`rewrite name ${match} a b`),
        2,
        "answer auto",
      ]),
      [block("rewrite stop {;name suffix a b;answer value name auto;}"), 2, "answer auto"],
    ],
    quiet: [
      block("rewrite name a.example b.example;rewrite name exact a b;rewrite ttl regex a 5"),
      block("rewrite continue name suffix a b answer auto"),
      block("rewrite stop {;name regex (.*)a {1}b;answer value x y;answer name (.*)b {1}a;}"),
    ],
  },
  "rewrite-never-matches": {
    fires: ["^a\\.org$", "a\\.org$|b\\.net$", "a\\.(org|net)$", "(?i)(?:a$|(b)$)"].map((pattern) => [
      block(`rewrite name regex ${pattern} b answer auto`),
      2,
      "\\.$",
    ]),
    quiet: [
      "a\\.org\\.$",
      "a\\.org",
      "a$|b\\.$",
      "a\\D$",
      "a\\x2E$",
      "a[.|x]$",
      "\\.a?$",
      "(a|\\.)$",
      "a\\$",
      "a.$",
    ].map((pattern) => block(`rewrite name regex ${pattern} b answer auto`)),
  },
  "needs-pods-verified": {
    fires: [
      [block("autopath @kubernetes;kubernetes cluster.local {;pods insecure;}"), 2, "autopath"],
      [block(`metadata;log . "{/kubernetes/client-namespace}";${KUBERNETES}`), 3, "client-namespace"],
      [block(`view a {;expr metadata('kubernetes/client-label/app') == 'a';};${KUBERNETES}`), 3, "client-label"],
    ],
    quiet: [
      block("autopath @kubernetes;kubernetes cluster.local {;pods verified;}"),
      block(`metadata;log . "{/kubernetes/namespace}";${KUBERNETES}`),
    ],
  },
  "stale-cluster-names": {
    fires: [
      [block(`cache 30 {;serve_stale;};${KUBERNETES}`), 3, "cluster.local"],
      [block(`cache {;serve_stale 5m immediate;disable denial;};${KUBERNETES}`), 3, "serve_stale 5m verify"],
    ],
    quiet: [
      block(`cache 30 {;serve_stale 1h verify;};${KUBERNETES}`),
      block(`cache 30 {;serve_stale;disable success cluster.local;};${KUBERNETES}`),
      block(`cache 30 example.org {;serve_stale;};${KUBERNETES}`),
      block("cache 30 {;serve_stale;};forward . 192.0.2.1"),
    ],
  },
  "mixed-bind": {
    fires: [[block("bind 192.0.2.20;whoami") + block("whoami", "example.org"), 5, "Corefile:2"]],
    quiet: [
      block("bind 192.0.2.20;whoami") + block("bind 192.0.2.21;whoami", "example.org"),
      block("bind 192.0.2.20;whoami") + block("whoami", "example.org:5353"),
    ],
  },
};

describe.for(Object.entries(RULES))("%s", ([rule, { severity: usual = "warning", fires, quiet }]) => {
  test.for(fires)("fires on %s", async ([text, line, mention, severity = usual]) => {
    const findings = await checkCorefile(lines(text));
    expect(findings).toMatchObject([{ rule, severity, file: "Corefile", line }]);
    expect(`${findings[0].problem} ${findings[0].fix}`).toContain(mention);
  });

  test.for(quiet)("is quiet on %s", async (text) => {
    expect(await checkCorefile(lines(text))).toEqual([]);
  });
});

test.for([
  ["127.0.0.53", ["forward-loop"]],
  ["192.0.2.53", []],
])("a resolv.conf that names %s raises %j", async ([address, rules]) => {
  const text = lines(block("forward . /etc/resolv.conf"));
  const findings = await checkCorefile(text, { nameservers: [parseScopedIp(address)] });
  expect(findings.map(({ rule }) => rule)).toEqual(rules);
});

test.for([
  ["fe80::53%eth0", ["forward-loop"]],
  ["fe80::53%eth1", []],
])("forwarding to %s from a block bound to fe80::53 on eth0 raises %j", async ([address, rules]) => {
  const findings = await checkCorefile(lines(block(`bind fe80::53%eth0;forward . ${address}`)));
  expect(findings.map(({ rule }) => rule)).toEqual(rules);
});

test("reports all faults at once, in the order of the file", async () => {
  const text = ".:53{;lgo;forward . tls://192.0.2.1 {;polcy random;};health{;lameduck 5;};forward a. 192.0.2.2;}";
  const findings = await checkCorefile(lines(text));
  expect(findings.map(({ line, rule }) => `${line} ${rule}`)).toEqual([
    "1 syntax",
    "2 syntax",
    "3 tls-no-servername",
    "4 syntax",
    "6 syntax",
    "7 syntax",
    "9 forward-shadowed",
  ]);
});

test("tells of a snippet's fault once", async () => {
  const text = `(a) {;forward . tls://192.0.2.1;};${block("import a")}${block("import a", "example.org")}`;
  expect(await checkCorefile(lines(text))).toMatchObject([{ rule: "tls-no-servername", line: 2 }]);
});

test.for([
  ["reload;reload 10s", 3, "only the last reload counts"],
  ["whoami;};{;whoami", 4, "this block has no zone"],
  ["rewrite name a..b c", 2, "this rule cannot work"],
  ["view a {;expr name();}", 3, "is never true"],
])("reports the server's own warning about %s", async ([body, line, mention]) => {
  expect(await checkCorefile(lines(block(body)))).toMatchObject([
    { severity: "warning", rule: "syntax", line, problem: expect.stringContaining(mention) },
  ]);
});

test.for([
  "forward . 192.0.2.1 {;next NXDOMIAN;};forward example.org 192.0.2.2",
  "forward . tls://192.0.2.1 {;tls_servername;}",
  `${HOSTS};${template("IN A", "match (", ANSWER, "fallthrough")}`,
  "rewrite {;name regex a b;answer name ( a;}",
  "autopath @kubernetes;kubernetes 10.in-addr.arpa {;pods verified;}",
])("a refused line draws no warning about what it would have said: %s", async (body) => {
  expect(await checkCorefile(lines(block(body)))).toMatchObject([{ severity: "error" }]);
});
