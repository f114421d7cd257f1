import { describe, expect, test } from "vitest";
import { configMap, deployment, frontService, imported, kubernetes, rootBlock } from "./importing.ts";

const stub = (key, ...lines) => `${key} {\n${lines.join("\n")}\n}\n`;
const network = (address, port = 53) => ({ type: "Network", address, port });
const RESOLV_CONF = { type: "SystemResolvConf" };
const USUAL = {
  cache: { positiveTTL: "30s", negativeTTL: "30s" },
  upstreamResolvers: { upstreams: [RESOLV_CONF], policy: "Random" },
};

describe("what can be expressed", () => {
  test.for([
    { does: "states the defaults that differ", corefile: rootBlock(), spec: {} },
    {
      does: "takes the cluster's domain and TTL, and no Pod records without pods",
      corefile: rootBlock({
        cluster: "kubernetes K8s.Corp. in-addr.arpa ip6.arpa {\nttl 20\nfallthrough in-addr.arpa ip6.arpa\n}",
      }),
      spec: { clusterDomain: "k8s.corp", clusterTTL: "20s", podRecords: "Disabled" },
    },
    {
      does: "takes a bare cache's own limits",
      corefile: rootBlock({ cache: "cache" }),
      spec: { cache: { positiveTTL: "3600s", negativeTTL: "1800s" } },
    },
    {
      does: "takes each kind's limit",
      corefile: rootBlock({ cache: "cache 60 {\ndenial 500 10\nprefetch 5\n}" }),
      spec: { cache: { positiveTTL: "60s", negativeTTL: "10s" } },
      note: /"prefetch 5" is left out/,
    },
    {
      does: "cuts no TTL where there was no cache",
      corefile: rootBlock({ cache: "" }),
      spec: { cache: { positiveTTL: "604800s", negativeTTL: "604800s" } },
      note: /has no cache/,
    },
    {
      does: "drops what keeps the cluster's answers out of the cache",
      corefile: rootBlock({ cache: "cache 30 {\ndisable denial cluster.local\n}" }),
      spec: {},
      note: /"disable denial cluster.local" is not needed/,
    },
    {
      does: "lists upstreams in their order",
      corefile: rootBlock({
        forward:
          "forward . [2001:db8::1]:54 /etc/resolv.conf 192.0.2.1 {\npolicy round_robin\nforce_tcp\nmax_concurrent 9\n}",
      }),
      spec: {
        upstreamResolvers: {
          upstreams: [network("2001:db8::1", 54), RESOLV_CONF, network("192.0.2.1")],
          policy: "RoundRobin",
          protocolStrategy: "TCP",
        },
      },
      note: /"max_concurrent 9" is left out/,
    },
    {
      does: "takes TLS, with the name in either place",
      corefile: rootBlock({ forward: "forward . tls://192.0.2.1%dns.example" }),
      spec: {
        upstreamResolvers: {
          upstreams: [network("192.0.2.1", 853)],
          policy: "Random",
          transportConfig: { transport: "TLS", tls: { serverName: "dns.example" } },
        },
      },
    },
    {
      does: "keeps as text a forward that no field describes, less a next that did nothing",
      corefile: rootBlock({ forward: "forward . 192.0.2.1 {\nprefer_udp\nnext NXDOMAIN\n}" }),
      spec: { upstreamResolvers: undefined, extraDirectives: "forward . 192.0.2.1 {\n    prefer_udp\n}\n" },
      note: /"next NXDOMAIN" is left out/,
    },
    {
      does: "drops a forward that never got a query",
      corefile: rootBlock({ forward: "forward . /etc/resolv.conf\nforward corp.example 192.0.2.1" }),
      spec: {},
      note: /an earlier forward takes all its names/,
    },
    {
      does: "maps log's classes to a level",
      corefile: rootBlock({ more: "log {\nclass error denial\n}" }),
      spec: { logLevel: "Debug" },
    },
    {
      does: "says that a log's format is lost",
      corefile: rootBlock({ more: 'log . "{name}"' }),
      spec: { logLevel: "Trace" },
      note: /gives way to logLevel Trace/,
    },
    {
      does: "drops endpoints, whatever their addresses",
      corefile: rootBlock({
        more: "health {$POD_IP}:81\nready\nprometheus {$POD_IP}:9\nreload 5s\nbind 0.0.0.0\npprof",
      }),
      spec: {},
      note: /its own health, prometheus, ready, reload/,
    },
    {
      does: "takes isolate, with the pods verified and autopath that then work",
      corefile: rootBlock({
        more: "autopath @kubernetes",
        cluster: kubernetes(
          "pods verified\nisolate tenant\nisolate_shared a b\nisolate_shared B c",
          "isolate_trusted 192.0.2.1\nisolate_trusted 2001:db8::/32",
        ),
      }),
      spec: {
        isolate: { enabled: true, label: "tenant", shared: ["a", "b", "c"], trusted: ["192.0.2.1", "2001:db8::/32"] },
        extraDirectives: "autopath @kubernetes\n",
      },
    },
    {
      does: "keeps multicluster in a block of its own",
      corefile: rootBlock() + stub("set.local", "kubernetes {\nmulticluster set.local\n}"),
      spec: { extraServerBlocks: "set.local:5353 {\n    kubernetes {\n        multicluster set.local\n    }\n}\n" },
    },
    ...[
      "dnstap tcp://192.0.2.1:6000 full\n",
      "etcd corp {\n    endpoint http://192.0.2.1:2379\n}\n",
      "secondary corp {\n    transfer from 192.0.2.1\n}\n",
      "proxyproto {\n    allow 192.0.2.0/24\n}\n",
      "shed\n",
    ].map((more) => ({
      does: `keeps ${more.split(/\s/)[0]}`,
      corefile: rootBlock({ more }),
      spec: { extraDirectives: more },
    })),
    ...["dnstap /run/tap.sock", "dnstap tcp://127.0.0.1:6000", "https"].map((more) => ({
      does: `drops ${more}`,
      corefile: rootBlock({ more }),
      spec: {},
      note: new RegExp(`"${more}" is left out`),
    })),
    {
      does: "drops retired options",
      corefile: rootBlock({ cluster: kubernetes("upstream") }),
      spec: {},
      note: /"upstream" is retired/,
    },
    {
      does: "makes servers of plain stub blocks, with names that YAML 1.1 leaves alone",
      corefile: rootBlock() + stub("No 10.1.0.0/16", "errors", "cache 30", "forward . 192.0.2.1"),
      spec: {
        servers: [
          {
            name: "no",
            zones: ["no", "1.10.in-addr.arpa"],
            forwardPlugin: { upstreams: ["192.0.2.1:53"], policy: "Random" },
          },
        ],
      },
    },
    {
      does: "keeps as text a stub block whose cache differs, without what would clash",
      corefile: rootBlock() + stub("corp.example", "health", "reload", "prometheus :9253", "forward . 192.0.2.1"),
      spec: { extraServerBlocks: "corp.example:5353 {\n    prometheus :9153\n    forward . 192.0.2.1\n}\n" },
    },
    {
      does: "makes fields of plain hosts and rewrites",
      corefile: rootBlock({
        more: "hosts {\n192.0.2.7 a.example b\nfallthrough\n}\nrewrite name c.example a.example\nrewrite name suffix .d.example .shop.svc.cluster.local answer auto",
      }),
      spec: {
        hosts: [{ ip: "192.0.2.7", hostnames: ["a.example", "b"] }],
        rewrites: [
          { from: "c.example", to: "a.example" },
          { from: "*.d.example", to: "*.shop.svc.cluster.local" },
        ],
      },
    },
    {
      does: "takes a hosts file that does not exist for none",
      corefile: rootBlock({ more: "hosts none.hosts corp.example {\n192.0.2.7 a.corp.example\n}" }),
      spec: { extraDirectives: "hosts /dev/null corp.example {\n    192.0.2.7 a.corp.example\n}\n" },
    },
    {
      does: "expands variables from the Deployment, and its -dns.port",
      corefile: rootBlock({ key: ".", forward: "forward . {$UP}" }) + stub("corp:1053", "whoami"),
      others: [
        deployment({
          container: {
            args: ["-conf", "/etc/coredns/Corefile", "-dns.port=1053"],
            env: [{ name: "UP", value: "192.0.2.9" }],
          },
        }),
      ],
      spec: {
        upstreamResolvers: { upstreams: [network("192.0.2.9")], policy: "Random" },
        extraServerBlocks: "corp:5353 {\n    whoami\n}\n",
      },
    },
    {
      does: "puts dnsConfig's nameservers in place of resolv.conf",
      corefile: rootBlock(),
      others: [deployment({ pod: { dnsPolicy: "None", dnsConfig: { nameservers: ["192.0.2.8"] } } })],
      spec: { upstreamResolvers: { upstreams: [network("192.0.2.8")], policy: "Random" } },
    },
    {
      does: "adds dnsConfig's nameservers to the node's",
      corefile: rootBlock(),
      others: [deployment({ pod: { dnsConfig: { nameservers: ["192.0.2.8"] } } })],
      spec: { upstreamResolvers: { upstreams: [RESOLV_CONF, network("192.0.2.8")], policy: "Random" } },
    },
    {
      does: "writes out hostAliases",
      corefile: rootBlock({ more: "hosts {\nfallthrough\n}" }),
      others: [deployment({ pod: { hostAliases: [{ ip: "192.0.2.7", hostnames: ["a.example"] }] } })],
      spec: { hosts: [{ ip: "192.0.2.7", hostnames: ["a.example"] }] },
    },
    {
      does: "follows imports into a mounted ConfigMap",
      corefile: `${rootBlock({ more: "import custom/*.override" })}import custom/*.server\n`,
      others: [deployment(), configMap({ "a.override": "minimal" }, "coredns-custom")],
      spec: { extraDirectives: "minimal\n" },
      note: /No files matching import glob pattern: custom\/\*\.server/,
    },
    {
      does: "adopts the Service, and names its address only in text",
      corefile: rootBlock() + stub("corp", "cache 30", "forward . 10.96.0.10"),
      others: [deployment(), frontService("metrics", { clusterIP: "None", ports: [{ port: 9153 }] }), frontService()],
      spec: {
        service: { adopt: { namespace: "kube-system", name: "kube-dns" } },
        extraServerBlocks: "corp:5353 {\n    cache 30\n    forward . 10.96.0.10\n}\n",
      },
      note: /overlay deploy\/adopt/,
    },
    {
      does: "carries resources over",
      corefile: rootBlock(),
      others: [deployment({ container: { resources: { requests: { cpu: 0.1 }, limits: { memory: "170Mi" } } } })],
      spec: { resources: { requests: { cpu: "0.1" }, limits: { memory: "170Mi" } } },
    },
    {
      does: "drops a memory limit that is too low",
      corefile: rootBlock(),
      others: [deployment({ container: { resources: { limits: { cpu: "1", memory: "170M" } } } })],
      spec: { resources: { limits: { cpu: "1" } } },
      note: /the memory limit of 170M is left out/,
    },
    {
      does: "passes over the Corefile of a cache on the nodes",
      corefile: rootBlock(),
      others: [configMap(stub(".:53", "forward . 10.96.0.10"), "node-local-dns")],
      spec: {},
      note: /node-local-dns" holds another Corefile/,
    },
  ])("import $does", async ({ corefile, others = [], spec, note }) => {
    const result = await imported(corefile, ...others);
    expect(result.gaps).toEqual([]);
    expect(result.spec).toEqual({ ...USUAL, ...spec });
    if (note) expect(result.yaml).toMatch(new RegExp(`^ *#.*${note.source}`, "m"));
  });
});

describe("what cannot be expressed", () => {
  const ahead = (...parts) => stub(...parts) + rootBlock();
  test.for([
    ["pods verified", rootBlock({ cluster: kubernetes("pods verified") }), 5, /"pods verified" becomes/],
    ["a filter of namespaces", rootBlock({ cluster: kubernetes("namespaces shop") }), 5, /"namespaces shop"/],
    ["another cluster", rootBlock({ cluster: kubernetes("endpoint http://192.0.2.1") }), 5, /"endpoint http/],
    ["a fallthrough of the cluster domain", rootBlock({ cluster: kubernetes("fallthrough") }), 5, /fall through/],
    ["a second cluster domain", rootBlock({ cluster: kubernetes().replace("{", "old.local {") }), 2, /"old.local"/],
    ["absent reverse zones", rootBlock({ cluster: "kubernetes cluster.local" }), 2, /in-addr.arpa and ip6.arpa/],
    ["an absent fallthrough", rootBlock({ cluster: kubernetes().replace(" ip6.arpa\n", "\n") }), 4, /in ip6.arpa get/],
    ["an absent kubernetes", rootBlock({ cluster: "" }), 1, /no block has kubernetes/],
    ["an absent forward", rootBlock({ forward: "" }), 1, /no forward takes outside names/],
    ["an absent root block", rootBlock({ key: "cluster.local in-addr.arpa ip6.arpa" }), 1, /no block serves "."/],
    ["names kept from upstreams", rootBlock({ forward: "forward . 192.0.2.1 {\nexcept corp\n}" }), 6, /names in corp/],
    ["a client certificate", rootBlock({ forward: "forward . tls://192.0.2.1 {\ntls c k\n}" }), 7, /client certif/],
    ["serve_stale", rootBlock({ cache: "cache 30 {\nserve_stale\n}" }), 8, /"serve_stale"/],
    ["a shortest TTL", rootBlock({ cache: "cache 30 {\nsuccess 9 30 1\n}" }), 8, /shortest TTL/],
    ["a zone kept out of the cache", rootBlock({ cache: "cache 30 {\ndisable denial corp\n}" }), 8, /kept too/],
    ["a zone file", rootBlock({ more: "file db.corp corp" }), 2, /"file db.corp corp"/],
    ["signatures", rootBlock({ more: "dnssec corp {\nkey file Kcorp\n}" }), 2, /"dnssec corp".*without signatures/],
    ["multicluster", rootBlock({ cluster: kubernetes("multicluster cluster.local") }), 5, /"multicluster cluster/],
    ["an etcd in the Pod", rootBlock({ more: "etcd corp" }), 2, /default endpoint of etcd is a sidecar/],
    ["etcd's CA", rootBlock({ more: "etcd corp {\nendpoint 192.0.2.1:2379\ntls ca\n}" }), 4, /files of "tls ca"/],
    ["a primary in the Pod", rootBlock({ more: "secondary corp {\ntransfer from ::1\n}" }), 3, /"::1" is a sidecar/],
    ["weights", rootBlock({ more: "loadbalance weighted w" }), 2, /"loadbalance weighted w"/],
    ["autopath", rootBlock({ more: "autopath @kubernetes" }), 2, /do not watch Pods/],
    ["an address to bind", rootBlock({ more: "bind 169.254.20.10" }), 2, /"bind 169.254.20.10"/],
    ["a plugin that Portolan lacks", rootBlock({ more: "geoip city.mmdb" }), 2, /plugin "geoip"/],
    ["a mistyped option", rootBlock({ cache: "cache 30 {\nprefech 1\n}" }), 8, /did you mean "prefetch"/],
    ["a variable", rootBlock({ more: "nsid {$NODE}" }), 2, /\{\$NODE\}/],
    ["a variable within quotes", rootBlock({ more: 'nsid "a\nb {$NODE}"' }), 2, /\{\$NODE\}/],
    ["an unseen pattern", rootBlock({ more: "import custom/*.override" }), 2, /custom\/\*\.override" is imported/],
    ["an unseen file", rootBlock({ more: "import /etc/more/a.conf" }), 2, /a.conf" is imported/],
    ["a view of the root", ahead(".", "view a {\nexpr true\n}", "whoami"), 1, /the view "a"/],
    ["a block on another port", ahead("corp:5353", "whoami"), 1, /on port 5353, and the cluster asks 53/],
    ["a block on loopback", ahead("corp", "bind 127.0.0.1", "whoami"), 1, /only its own Pod/],
    ["a block for TLS", ahead("tls://corp", "whoami"), 1, /tls:\/\//],
    ["a block above the cluster domain", ahead("local", "whoami"), 1, /gets the names of cluster.local/],
    ["what the operator refuses", rootBlock().replaceAll("cluster.local", "a+b"), 1, /refuse.*spec.clusterDomain/],
  ])("import names %s, and prints the rest", async ([, corefile, line, pattern]) => {
    const { gaps, spec, yaml } = await imported(corefile);
    expect(gaps).toEqual([expect.stringMatching(pattern)]);
    expect(gaps[0]).toMatch(new RegExp(`^dns.yaml:${line + 7}: .+; .+`));
    expect(yaml).toContain(`# - ${gaps[0]}\n`);
    expect(spec).not.toEqual({});
  });

  const SECRET = "c2VjcmV0";
  const ETCD = "etcd corp {\n    endpoint http://192.0.2.1:2379\n";
  test.for([
    [`tsig {\nsecret a. ${SECRET}\nrequire AXFR\n}`, "tsig {\n    require AXFR\n}\n"],
    ["tsig {\nsecret a. {$SECRET}\nrequire AXFR\n}", "tsig {\n    require AXFR\n}\n"],
    ["tsig {\nsecrets keys.conf\nrequire all\n}", "tsig {\n    require all\n}\n"],
    [`tsig corp secret a. ${SECRET}`, "tsig corp\n"],
    [`etcd corp {\nendpoint a:${SECRET}@etcd:1\ncredentials a b\n}`, "etcd corp {\n    endpoint etcd:1\n}\n"],
    [`tsig {\nsecrte a. ${SECRET}\n}`, "tsig\n"],
    [`${ETCD}credentials root "${SECRET} \\\\\\""\n}`, `${ETCD}}\n`],
    [`${ETCD}credentials root a ${SECRET}\n}`, `${ETCD}}\n`],
    [`${ETCD}path /dns credentials root ${SECRET}\n}`, `${ETCD}    path /dns\n}\n`],
    [`${ETCD.replace("//", `//root:${SECRET}@`)}credentials a b\n}`, `${ETCD}}\n`],
  ])("the secret in %j is named and not shown, and the rest stays", async ([more, rest]) => {
    const withSecret = deployment({ container: { env: [{ name: "SECRET", value: SECRET }] } });
    const { gaps, spec, yaml } = await imported(rootBlock({ more }), withSecret);
    expect(gaps).toEqual([expect.stringMatching(/secr|credentials/)]);
    expect(spec.extraDirectives).toBe(rest);
    expect(yaml).not.toContain(SECRET);
  });

  test.for([SECRET, `"${SECRET} \\\\\\""`])("the password %s is not shown from a line of its own", async (word) => {
    const { gaps, yaml } = await imported(rootBlock({ more: `${ETCD}credentials root\n${word}\n}` }));
    expect(gaps).toHaveLength(2);
    expect(yaml).not.toContain(SECRET);
  });

  test("a secondary loses the key whose secret is left out, as it could not start with it", async () => {
    const more = `tsig {\nsecret a. ${SECRET}\n}\nsecondary corp {\ntransfer from 192.0.2.1\nkey a.\n}`;
    const { gaps, spec } = await imported(rootBlock({ more }));
    expect(gaps).toEqual([expect.stringContaining('"secret" of tsig'), expect.stringContaining("are not signed")]);
    expect(spec.extraDirectives).toBe("tsig\nsecondary corp {\n    transfer from 192.0.2.1\n}\n");
  });

  const ISOLATING = "pods verified\nisolate";
  test.for([
    rootBlock({ cluster: `kubernetes set.local k8s.corp {\nmulticluster set.local\n${ISOLATING}\n}` }),
    stub("set.local", "kubernetes {\nmulticluster set.local\n}") + stub("k8s.corp", `kubernetes {\n${ISOLATING}\n}`),
  ])("a multicluster zone that comes first is not taken for the cluster's (%#)", async (corefile) => {
    expect((await imported(corefile)).spec).toMatchObject({ clusterDomain: "k8s.corp", isolate: { enabled: true } });
  });

  test("an etcd that only the cluster's DNS can find is named", async () => {
    const corefile = rootBlock({ more: "etcd corp {\nendpoint http://etcd.infra:2379\n}" });
    const { gaps } = await imported(corefile, deployment({ pod: { dnsPolicy: "ClusterFirst" } }));
    expect(gaps).toEqual([expect.stringContaining('DNS for "etcd.infra"')]);
  });

  test("the present entries of a hosts file are copied", async () => {
    const Corefile = rootBlock({ more: "hosts /etc/coredns/Nodes {\nttl 60\nreload 15s\nfallthrough\n}" });
    const { gaps, spec } = await imported({ Corefile, Nodes: "# nodes\r\n192.0.2.11\tone # first\r\n}\r\n" });
    expect(gaps).toEqual([expect.stringMatching(/^dns.yaml:9: .*"\/etc\/coredns\/Nodes"/)]);
    expect(spec.extraDirectives).toBe("hosts /dev/null {\n    192.0.2.11 one\n    ttl 60\n    fallthrough\n}\n");
  });

  test("the present nameservers of a file are copied", async () => {
    const Corefile = rootBlock({ forward: "forward . /etc/coredns/up" });
    const { gaps, spec } = await imported({ Corefile, up: "search a\nnameserver 192.0.2.4\n" });
    expect(gaps).toEqual([expect.stringContaining('"/etc/coredns/up"')]);
    expect(spec.upstreamResolvers.upstreams).toEqual([network("192.0.2.4")]);
  });

  test("a CA file becomes a ConfigMap to make, never the system's roots", async () => {
    const forward = "forward . tls://192.0.2.1 {\ntls_servername dns.corp\ntls /ca.crt\n}";
    const { gaps, spec } = await imported(rootBlock() + stub("corp", "cache 30", forward));
    expect(gaps).toEqual([expect.stringMatching(/"\/ca.crt".*ConfigMap "ca-corp"/)]);
    expect(spec.servers[0].forwardPlugin.transportConfig.tls.caBundle).toEqual({ name: "ca-corp" });
  });

  test("a TTL that the operator's cache would cut is named", async () => {
    const { gaps } = await imported(rootBlock({ cluster: kubernetes("ttl 60"), cache: "cache 30 corp" }));
    expect(gaps).toContainEqual(expect.stringMatching(/^dns.yaml:12: .*TTL of 60 s.*makes that 30 s/));
  });

  test.for([
    ["a second Service", [deployment(), frontService("kube-dns-upstream"), frontService()], /kube-dns-upstream/],
    ["the node's network", [deployment({ pod: { hostNetwork: true } })], /its nodes' addresses/],
  ])("import names %s", async ([, others, pattern]) => {
    expect((await imported(rootBlock(), ...others)).gaps).toEqual([expect.stringMatching(pattern)]);
  });
});

test("users' text adds no line to the comments, no field to the resource and no escape to the terminal", async () => {
  const hostile = "\x1b[2J\u2028\u202e\x9b\nspec: {}";
  const { yaml, gaps, spec } = await imported(rootBlock({ more: `nsid "${hostile}"\nfile "${hostile}"` }));
  expect(spec).toEqual({ ...USUAL, extraDirectives: `nsid "${hostile}"\n` });
  expect(gaps).toHaveLength(1);
  expect(yaml + gaps[0]).toMatch(/^[ -~\n]+$/);
});

test.for([
  ["a Corefile whose braces do not match", [".:53 {\nerrors\n"], /^dns.yaml:8: this "\{" is never closed/],
  ["an empty Corefile", ["# nothing\n"], /^dns.yaml:8: the Corefile has no server block/],
  ["a Deployment without its ConfigMap", [{}, deployment({ name: "dns" })], /Deployment "kube-system\/dns" is missing/],
  ["two clusters' Corefiles", [rootBlock(), configMap(rootBlock(), "second")], /several Corefiles.*coredns.*second/],
  [
    "an amount that is none",
    [rootBlock(), deployment({ container: { resources: { limits: { memory: "lots" } } } })],
    /^dns.yaml:\d+: .*limits.memory: "lots" is not an amount/,
  ],
])("import refuses %s", async ([, objects, pattern]) => {
  await expect(imported(...objects)).rejects.toThrow(pattern);
});
