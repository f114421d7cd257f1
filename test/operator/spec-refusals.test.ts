import { describe, expect, test } from "vitest";
import {
  blocks,
  directives,
  network,
  resolvers,
  review,
  rewrites,
  tls,
  toleration,
  upstreams,
  zones,
} from "./reviewing.ts";
import { hostileSpecs, overTls, server } from "./specs.ts";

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
    ["podRecords: cannot be Disabled with spec.isolate", { isolate: { enabled: true }, podRecords: "Disabled" }],
    ['isolate.shared[1]: "Infra" is not the name', { isolate: { shared: ["a", "Infra"] } }],
    ['isolate.trusted[0]: "10.0.0.0/33" is not', { isolate: { trusted: ["10.0.0.0/33"] } }],
    [
      "extraServerBlocks: line 2: this kubernetes would show",
      { isolate: { enabled: true }, ...blocks("old.local {\nkubernetes\n}") },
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
