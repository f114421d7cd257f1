import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { checkCorefile } from "../../src/check/index.ts";
import { parseCorefile } from "../../src/corefile/parse.ts";
import { rulesFor } from "../../src/operator/rights.ts";
import { fallbackFor } from "../../src/operator/spec/review.ts";
import {
  BUNDLES,
  blocks,
  corefileOf,
  directives,
  network,
  resolvers,
  review,
  tls,
  upstreams,
  zones,
} from "./reviewing.ts";
import { FULL_SPEC, OPENSHIFT_EXPORT, overTls, server } from "./specs.ts";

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

test.for([
  [{}, "never"],
  [{ rollout: { canary: true } }, "always"],
  [{ rollout: { probes: ["a.test"] } }, "always"],
  [directives("loop"), "if-serving"],
  [{ isolate: { enabled: true } }, "if-serving"],
  [{ ...blocks("a.test {\n}"), rollout: { canary: false, probes: ["a.test"] } }, "never"],
])("the canary for %j runs %s", async ([spec, expected]) => {
  expect((await review(spec)).canary).toBe(expected);
});

test("isolate changes nothing until it is enabled", async () => {
  expect(await review({ isolate: FULL_SPEC.isolate })).toEqual(await review({}));
});

test.for([
  [{ clusterTTL: "2h" }, {}],
  [{ isolate: { enabled: false, shared: ["-"] } }, {}],
  [
    { isolate: { enabled: true, shared: ["a"] }, podRecords: "Disabled" },
    { isolate: { enabled: true, shared: ["a"] } },
  ],
  [{ isolate: { enabled: true, label: "a", trusted: ["10.0.0.0/33"] } }, { isolate: { enabled: true } }],
])("the refused spec %j falls back on %j", async ([refused, served]) => {
  expect(fallbackFor(refused).files).toEqual((await review(served)).files);
});

test.for([
  ["kubernetes { multicluster a\n}", ["serviceimports"]],
  ['kubernetes {\n"multicluster" a\n}', ["serviceimports"]],
  ["kubernetes {\npods verified\nisolate#note\n}", ["pods"]],
  ["kubernetes {\n# multicluster a\n}", []],
])("%j gets the right to watch %j", async ([text, more]) => {
  const granted = rulesFor([await review(blocks(`a {\n${text}\n}`))]).flatMap(({ resources }) => resources);
  expect(granted).toEqual(["services", "namespaces", "endpointslices", ...more]);
});

test("a request that is not given stays within the limit", async () => {
  const limits = { cpu: "0.02", memory: "1e9" };
  expect((await review({ resources: { limits } })).resources).toEqual({
    limits,
    requests: { cpu: "0.02", memory: "70Mi" },
  });
});
