import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { checkCorefile } from "../../src/check/index.ts";
import { parseCorefile } from "../../src/corefile/parse.ts";
import { parseIp } from "../../src/dns/ip.ts";
import { reviewSpec } from "../../src/operator/spec/review.ts";
import { CA, FULL_SPEC, hostileSpecs, OPENSHIFT_EXPORT, OTHER_CA, overTls, server } from "./specs.ts";

const BUNDLES = new Map([
  ["corp-ca", CA],
  ["other-ca", OTHER_CA],
  ["windows-ca", `\ufeff# Ours\r\n${CA}\n\n${OTHER_CA}\n`.replaceAll("\n", "\r\n")],
  ["not-pem", "hello"],
  ["cut-short", `${CA}\n${OTHER_CA.slice(0, 300)}`],
  ["huge", `${CA}\n`.repeat(2 ** 20 / CA.length + 1)],
]);

function review(spec) {
  const configMap = (name) => BUNDLES.has(name) && { data: { "ca-bundle.crt": BUNDLES.get(name) } };
  return reviewSpec(spec, { ownAddresses: [parseIp("10.96.0.10")], configMap });
}

async function corefileOf(spec) {
  const result = await review(spec);
  if (result instanceof Error) throw result;
  return result.files.Corefile;
}

const zones = (...list) => ({ servers: [server({ zones: list })] });
const upstreams = (...list) => ({ servers: [server({}, { upstreams: list })] });
const resolvers = (...list) => ({ upstreamResolvers: { upstreams: list } });
const network = (address, port) => ({ type: "Network", address, port });
const tls = (fields) => ({ servers: [server({}, overTls(fields))] });
const directives = (extraDirectives) => ({ extraDirectives });
const blocks = (extraServerBlocks) => ({ extraServerBlocks });
const rewrites = (...pairs) => ({ rewrites: pairs.map(([from, to]) => ({ from, to })) });
const toleration = (fields) => ({ nodePlacement: { tolerations: [fields] } });

describe("the Corefile", () => {
  test("has the servers, then the root, then hostname.bind", async () => {
    expect(await corefileOf({ servers: [server()] })).toBe(`# corp
corp.example:5353 {
    bufsize 1232
    errors
    log . {
        class error
    }
    prometheus :9153
    forward . 192.0.2.1:53 {
        policy random
    }
    cache 900 {
        denial 9984 30
    }
}
.:5353 {
    bufsize 1232
    errors
    log . {
        class error
    }
    health {
        lameduck 20s
    }
    ready
    kubernetes cluster.local in-addr.arpa ip6.arpa {
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
        snapshot /var/lib/portolan/snapshot
    }
    prometheus :9153
    forward . /etc/resolv.conf {
        policy sequential
    }
    cache 900 {
        denial 9984 30
    }
    reload
}
hostname.bind:5353 {
    chaos
}
`);
  });

  test("takes fillers and nulls for defaults", async () => {
    expect(await review(OPENSHIFT_EXPORT)).toEqual(await review({ servers: [server()] }));
    expect(await review({ servers: null, cache: { positiveTTL: null }, logLevel: "" })).toEqual(
      await review(undefined),
    );
  });

  test.for([
    [zones("B.Example.", "_a.example"), "b.example:5353 _a.example:5353 {"],
    [zones("192.0.2.9/24", "2001:DB8::/32"), "192.0.2.0/24:5353 2001:db8::/32:5353 {"],
    [zones("import"), "import:5353 {"],
    [zones("notcluster.local"), "} .:5353 {"],
    [zones("local"), "} .:5353 cluster.local:5353 {"],
    [upstreams("192.0.2.9:54", "2001:DB8:0::1", "[::1]:5"), "forward . 192.0.2.9:54 [2001:db8::1]:53 [::1]:5 {"],
    [upstreams("192.0.2.1", "192.0.2.1:53", "::ffff:192.0.2.1"), "forward . 192.0.2.1:53 {"],
    [
      resolvers(network("::1"), { type: "", port: 1 }, {}, network("192.0.2.1", 54)),
      ". [::1]:53 /etc/resolv.conf 192.0.2.1:54 {",
    ],
    [{ upstreamResolvers: { policy: "RoundRobin", protocolStrategy: "TCP" } }, "{ policy round_robin force_tcp }"],
    [tls(), "forward . tls://192.0.2.1:853 { tls_servername dns.example tls policy random }"],
    [{ upstreamResolvers: { upstreams: [network("192.0.2.1", 53)], ...overTls() } }, "forward . tls://192.0.2.1:53 {"],
    [
      { upstreamResolvers: { transportConfig: { tls: { serverName: "}", caBundle: { name: "gone" } } } } },
      "{ policy sequential }",
    ],
    [{ cache: { positiveTTL: "4.35m", negativeTTL: "1999ms" } }, "cache 261 { denial 9984 1 }"],
    [{ cache: { positiveTTL: "999ms", negativeTTL: "-5s" } }, "cache 900 { denial 9984 30 }"],
    [{ snapshot: false }, "fallthrough in-addr.arpa ip6.arpa } prometheus"],
    [{ clusterDomain: "K8s.Example." }, "kubernetes k8s.example in-addr.arpa"],
    [{ clusterDomain: "k8s.example", ...zones("cluster.local", "example") }, "} .:5353 k8s.example:5353 {"],
    [blocks("local {\n whoami\n}"), ".:5353 cluster.local:5353 {"],
    [
      blocks('a.test:53, "b.test" dns://c.test:5353 { # a.test\nwhoami\n}'),
      'a.test:5353, "b.test:5353" dns://c.test:5353 {',
    ],
    [blocks("a.test { forward a.test 192.0.2.1\n}"), "a.test:5353 { forward a.test 192.0.2.1"],
    [blocks("a.test {\nrewrite name a.test b.test\nforward . 10.96.0.10\n}"), "forward . 10.96.0.10 }"],
    [directives("reload 5s"), "denial 9984 30 } } hostname.bind"],
    [{ logLevel: "Debug" }, "class denial error }"],
    [{ logLevel: "Trace" }, "class all }"],
  ])("%j gives %s", async ([spec, text]) => {
    expect((await corefileOf(spec)).replace(/\s+/g, " ")).toContain(text);
  });

  test.for(["corp-ca", "other-ca", "windows-ca"])("names a copy of the bundle %s", async (name) => {
    const { Corefile, ...copies } = (await review(tls({ caBundle: { name } }))).files;
    expect(copies).toEqual({ [/ tls \/etc\/coredns\/(.+)/.exec(Corefile)[1]]: BUNDLES.get(name) });
  });

  test("gives portolan check nothing to say", async () => {
    for (const spec of [{}, FULL_SPEC, zones("local")]) expect(await checkCorefile(await corefileOf(spec))).toEqual([]);
  });

  test("is the same for text as Windows saves it", async () => {
    const texts = { extraDirectives: "# ours\nloop\n\n\tloadbalance\n", extraServerBlocks: "a.test {\n\twhoami\n}\n" };
    const saved = Object.entries(texts).map(([field, text]) => [field, `\ufeff${text.replaceAll("\n", "\r\n")}`]);
    expect(await corefileOf(Object.fromEntries(saved))).toBe(await corefileOf(texts));
  });

  test("keeps the operator's own blocks whole, whatever Corefile text the spec holds", async () => {
    const piece = fc.constantFrom(
      "{",
      "}",
      '"',
      "#",
      "\n",
      "\n",
      "\n",
      " ",
      ",",
      "\\",
      "\r",
      "whoami",
      "a.test {\n",
      "\n}\n",
      "(s) {\n",
    );
    const text = fc.array(piece, { maxLength: 7 }).map((pieces) => pieces.join(""));
    const names = (block) => block.directives.map(({ name }) => name.text).filter((name) => name !== "whoami");
    const outline = (corefile) => {
      const all = parseCorefile(corefile, "Corefile").blocks;
      return [all[0], all.at(-1)].map((block) => [block.keys.map(({ text }) => text), names(block)]);
    };
    const expected = outline(await corefileOf({}));
    let accepted = 0;
    const property = fc.asyncProperty(fc.constantFrom(directives, blocks), text, async (field, value) => {
      const result = await review(field(value));
      if (result instanceof Error) return void expect(result.message).toMatch(/^spec\.extra\w+: \P{Cc}+$/u);
      accepted++;
      expect(outline(result.files.Corefile)).toEqual(expected);
    });
    await fc.assert(property, { seed: 1, numRuns: 1500 });
    expect(accepted).toBeGreaterThan(100);
  });

  test("keeps its structure whatever text the spec holds", async () => {
    const unit = fc.constantFrom(...'a1.:/-_ \n\r\t{}#"\\$%*(é\u212a', "import", "192.0.2.1", "::1");
    const text = (valid) => fc.oneof(fc.constant(valid), fc.string({ unit, maxLength: 3 }));
    const structureOf = (corefile) => corefile.replace(/[\w.:/[\]-]+/g, "word");
    const expected = structureOf(await corefileOf(tls()));
    let accepted = 0;
    const property = fc.asyncProperty(
      text("a"),
      text("a"),
      text("::1"),
      text("a"),
      async (name, zone, upstream, serverName) => {
        const forwardPlugin = { upstreams: [upstream], ...overTls({ serverName }) };
        const result = await review({ servers: [server({ name, zones: [zone] }, forwardPlugin)] });
        if (result instanceof Error) expect(result.message).toMatch(/^spec\.servers\[0\]\.\P{Cc}+$/u);
        else {
          accepted++;
          expect(structureOf(result.files.Corefile)).toBe(expected);
        }
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 500 });
    expect(accepted).toBeGreaterThan(20);
  });
});

describe("a spec is refused", () => {
  const manyZones = Array.from({ length: 200 }, (_, octet) => `10.${octet}.0.0/17`);

  test.for([
    ["name: another server", { servers: [server(), server({ zones: ["other.example"] })] }],
    ['name: "" is not a name', { servers: [{}] }],
    ["is not a name", { servers: [server({ name: "a".repeat(64) })] }],
    ["zones: is empty", zones()],
    ["zones[1]: the zone a.example. is already listed in spec.servers[0].zones[0]", zones("a.example", "A.example.")],
    ["zones[1]: the zone 3.0.10.in-addr.arpa. is already listed", zones("10.0.2.0/23", "3.0.10.in-addr.arpa")],
    ["set spec.upstreamResolvers instead", zones(".")],
    ["answered by cluster DNS itself", zones("Hostname.Bind.")],
    ["answered by cluster DNS itself", zones("cluster.local")],
    ["answered by cluster DNS itself", zones("svc.CLUSTER.local")],
    ...["", "a..b", "a.b..", "*.a", "a:53", "10.0.0.0/33", "a".repeat(64), `${"a.".repeat(126)}aa`].map((zone) => [
      "is not a zone",
      zones(zone),
    ]),
    ["more than 20000 zones", zones(...manyZones)],
    ["upstreams: is empty", upstreams()],
    ["upstreams: has more than 15", upstreams(...Array(16).fill("192.0.2.1"))],
    ...[
      "dns.example",
      "tls://192.0.2.1",
      "/etc/passwd",
      "fe80::1%eth0",
      "[::1]",
      "192.0.2.1:0",
      "192.0.2.1:65536",
      "010.0.0.1",
    ].map((upstream) => ["is not an address", upstreams(upstream)]),
    ["address of the DNS Service", upstreams("10.96.0.10:5353")],
    ["address of the DNS Service", resolvers(network("::ffff:10.96.0.10"))],
    ['address: "" is not an IP address', resolvers({ type: "Network" })],
    ["set the type to Network", resolvers({ address: "192.0.2.1" })],
    ["port: 65536 is not between", resolvers(network("192.0.2.1", 65536))],
    ["port: expected a number", resolvers(network("192.0.2.1", "53 {"))],
    ["SystemResolvConf cannot be used", { upstreamResolvers: overTls() }],
    ["serverName: is required", tls({ serverName: "" })],
    ["is not a host name", tls({ serverName: "-a.example" })],
    ['there is no ConfigMap "gone"', tls({ caBundle: { name: "gone" } })],
    ["valid PEM", tls({ caBundle: { name: "not-pem" } })],
    ["valid PEM", tls({ caBundle: { name: "cut-short" } })],
    ["exceed the 1 MiB", tls({ caBundle: { name: "huge" } })],
    ["is not a duration", { cache: { positiveTTL: "30" } }],
    ["longer than any TTL", { cache: { negativeTTL: "9999999999999999999999h" } }],
    ["is not a label key", { nodePlacement: { nodeSelector: { "a/b/c": "" } } }],
    ["is not a label key", { nodePlacement: { nodeSelector: JSON.parse('{"__proto__": "a"}') } }],
    ["is not a string", { nodePlacement: { nodeSelector: { a: true } } }],
    ["operator: must be Exists", toleration({ effect: "NoSchedule" })],
    ["value: must be empty", toleration({ key: "a", operator: "Exists", value: "b" })],
    ["effect: must be NoExecute", toleration({ key: "a", tolerationSeconds: 0 })],
    ["service.adopt.namespace: is required", { service: { adopt: { name: "kube-dns" } } }],
    ['service.adopt.name: "a/b" is not a name', { service: { adopt: { namespace: "a", name: "a/b" } } }],
    [
      "requests.memory: 1Gi is more than the limit of 1G",
      { resources: { requests: { memory: "1Gi" }, limits: { memory: "1G" } } },
    ],
    ["limits.memory: the server cannot start in 170m", { resources: { limits: { memory: "170m" } } }],
    ['requests.cpu: "-1" is not an amount', { resources: { requests: { cpu: -1 } } }],
    ['limits: "mem" is not one of', { resources: { limits: { mem: "1Gi" } } }],
    ['clusterTTL: "2h" is not between', { clusterTTL: "2h" }],
    ["snapshot: expected true or false", { snapshot: "no" }],
    ["hosts[0].hostnames: is empty", { hosts: [{ ip: "::1" }] }],
    ["rewrites[0].to: either both", rewrites(["*.a.test", "b.test"])],
    ['rewrites[1].from: "A.test" is already rewritten', rewrites(["a.test", "b.test"], ["A.test", "c.test"])],
    ["would hide every name in the cluster", rewrites(["*.local", "*.b.test"])],
    [
      "rewrites[0].to: a block of spec.extraServerBlocks",
      { ...rewrites(["b.test", "x.a.test"]), ...blocks("a.test {\n}") },
    ],
    ["extraDirectives: its braces do not match", directives("}\nevil.test:5353 {\nwhoami")],
    ["extraDirectives: its braces do not match", directives("}\n(snippet) {")],
    ["extraDirectives: its braces do not match", directives("errors {")],
    ["extraDirectives: line 2: this quotation mark is never closed", directives('loop\nnsid "a')],
    ['extraDirectives: line 2: portolan check refuses it (syntax): unknown directive "lop"', directives("any\nlop")],
    ["extraDirectives: portolan check refuses it (duplicate-plugin)", directives("cache 5")],
    ['extraDirectives: "{$HOSTNAME}" is a variable', directives("nsid {$HOSTNAME}")],
    ["extraDirectives: line 1: ", directives("import /etc/coredns/*")],
    ['extraServerBlocks: line 1: this "{" is never closed', blocks("a.test {\nwhoami")],
    ["extraServerBlocks: line 1: the Service leads no query to", blocks("a.test:1053 {\n}")],
    ["extraServerBlocks: line 3: portolan check refuses it (duplicate-zone)", blocks("a.test:53 {\n}\na.test {\n}")],
    ['own block for "." comes first', blocks(". {\nview all {\nexpr true\n}\n}")],
    [
      "extraServerBlocks: line 2: portolan check refuses it (forward-loop)",
      blocks("a.test {\nforward . 10.96.0.10\n}"),
    ],
    [
      "extraDirectives: line 1: behind an adopted Service",
      { ...directives("forward a.test 127.0.0.1:5353"), service: { adopt: { namespace: "a", name: "b" } } },
    ],
    [
      "rewrites[0].to: a forward in spec.extraDirectives",
      { ...zones("a.test"), ...rewrites(["x.a.test", "x.b.test"]), ...directives("forward b.test 192.0.2.9") },
    ],
    ["spec.servers: expected a list", { servers: {} }],
    ["spec.cache: expected a mapping", { cache: [] }],
  ])("with %s", async ([message, spec]) => {
    expect((await review(spec)).message).toContain(message);
  });

  test.for(hostileSpecs())("for hostile text in $field", async ({ field, specs }) => {
    for (const spec of specs) {
      const { message } = await review(spec);
      expect(message.slice(0, field.length + 1)).toBe(`${field}:`);
      expect(message).not.toMatch(/\p{Cc}/u);
    }
  });
});

test.for([
  [{}, "never"],
  [{ rollout: { canary: true } }, "always"],
  [{ rollout: { probes: ["a.test"] } }, "always"],
  [directives("loop"), "if-serving"],
  [{ ...blocks("a.test {\n}"), rollout: { canary: false, probes: ["a.test"] } }, "never"],
])("the canary for %j runs %s", async ([spec, expected]) => {
  expect((await review(spec)).canary).toBe(expected);
});

test("a request that is not given stays within the limit", async () => {
  const limits = { cpu: "0.02", memory: "1e9" };
  expect((await review({ resources: { limits } })).resources).toEqual({
    limits,
    requests: { cpu: "0.02", memory: "70Mi" },
  });
});
