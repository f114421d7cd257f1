import { expect, test } from "vitest";
import { externalName, importSlice, pod, service, serviceImport, slice } from "../support/cluster.ts";
import { startUpstream } from "../support/upstream.ts";
import { askedOf, compared, coreDnsConfigMap } from "./support.ts";

const denying = () => startUpstream(() => ({ rcode: "NXDOMAIN" }));

async function asked(options) {
  const [old, now] = [await denying(), await denying()];
  const { warnings } = await compared(old, now, options);
  expect(askedOf(now).sort()).toEqual(askedOf(old).sort());
  return Object.assign(askedOf(old), { warnings });
}

const outside = (questions) => questions.filter((question) => !question.includes("cluster.local."));

test("every record of the cluster is asked for once, with misses and reverse names", async () => {
  const questions = await asked({
    objects: [
      service("web", "10.96.0.5", { clusterIPs: ["10.96.0.5", "fd00::5"] }),
      slice("web", ["10.244.0.7"]),
      service("db", "None"),
      slice("db", [{ address: "10.244.0.8", hostname: "db-0" }], { ports: [{ name: "pg", port: 5432 }] }),
      externalName("pay", "pay.example.com"),
      pod("report", "10.244.0.9"),
    ],
  });
  expect(new Set(questions).size).toBe(questions.length);
  const inCluster = [
    ...["A", "AAAA", "SRV"].map((type) => `web.shop.svc.cluster.local. ${type}`),
    "_http._tcp.web.shop.svc.cluster.local. SRV",
    "10-244-0-7.web.shop.svc.cluster.local. A",
    "db-0.db.shop.svc.cluster.local. A",
    "_pg._tcp.db.shop.svc.cluster.local. SRV",
    "pay.shop.svc.cluster.local. CNAME",
    "10-244-0-7.shop.pod.cluster.local. A",
    "10-244-0-9.shop.pod.cluster.local. A",
    "web.shop.shop.svc.cluster.local. A",
    "www.example.com.shop.svc.cluster.local. AAAA",
    "dns-version.cluster.local. TXT",
    "cluster.local. SOA",
  ];
  expect(questions).toEqual(expect.arrayContaining(inCluster));
  expect(outside(questions).sort()).toEqual([
    `5.${"0.".repeat(29)}d.f.ip6.arpa. PTR`,
    "5.0.96.10.in-addr.arpa. PTR",
    "7.0.244.10.in-addr.arpa. PTR",
    "8.0.244.10.in-addr.arpa. PTR",
  ]);
});

test("the Corefile gives the cluster's domain, and names of its own", async () => {
  const Corefile = `.:53 {
    kubernetes k8s.test in-addr.arpa
    k8s_external lb.test
    rewrite name suffix .old.test .shop.svc.k8s.test answer auto
    hosts /etc/coredns/NodeHosts {
      192.0.2.1 gateway *.apps.test
      fallthrough
    }
    etcd skydns.test
    forward . dns.upstream.test {
      except private.test
      tls_servername certificate.test
    }
  }
  corp.test:53 {
    file /etc/coredns/db.corp
  }
  lost.test:53 {
    file /etc/zones/db.lost
  }`;
  const zone = "@ 60 IN SOA ns admin 1 2 3 4 5\n@ 60 IN MX 1 mail\n*.dev 60 IN TXT x\n";
  const web = service("web", "10.96.0.5", { externalIPs: ["192.0.2.9"] });
  const questions = await asked({
    objects: [coreDnsConfigMap({ Corefile, NodeHosts: "192.0.2.2 node-1\n", "db.corp": zone }), web],
  });
  expect(questions).toEqual(
    expect.arrayContaining([
      "web.shop.svc.k8s.test. A",
      "web.shop.lb.test. A",
      "web.old.test. A",
      "gateway. A",
      "1.2.0.192.in-addr.arpa. PTR",
      "portolan-compare.apps.test. A",
      "node-1. A",
      "portolan-compare.skydns.test. A",
      "private.test. A",
      "corp.test. MX",
      "portolan-compare.dev.corp.test. TXT",
      "lost.test. SOA",
    ]),
  );
  expect(questions.join()).not.toMatch(/cluster\.local|upstream\.test|certificate|db\.corp/);
  expect(questions.warnings).toEqual(["only the Pod has /etc/zones/db.lost; not all of its names are asked"]);
});

const LOGGED = '10.244.0.9:40000 - 7 "AAAA IN Api.Example.com. udp 44 false 512" NOERROR qr,rd,ra 44 0.001s';

test.for([
  ["CoreDNS's log", `.:53\n[INFO] plugin/reload: Running\nCoreDNS-1.14.7\nlinux/amd64, go1.25\n[INFO] ${LOGGED}\n`],
  ["a log with kubectl's prefix and times", `[pod/coredns-1/coredns] 2026-01-01T00:00:00.1Z [INFO] ${LOGGED}\r\n`],
  [
    "a log in JSON",
    `{"level":"INFO","msg":"Reloading"}\n[pod/a/b] {"level":"INFO","name":"api.example.com.","type":"AAAA"}`,
  ],
  ["tail's JSON", '{"client":"10.244.0.9","name":"api.example.com.","type":"AAAA","answers":[]}\n'],
  ["a list as people type it", "\ufeff# names\r\n\r\n\tAPI.example.com\taaaa  # ours\r\napi.example.com. IN AAAA\r\n"],
])("--replay reads %s", async ([, replay]) => {
  expect(outside(await asked({ replay }))).toEqual(["api.example.com. AAAA"]);
});

test("the forms may be mixed in one file", async () => {
  const replay = `CoreDNS-1.14.7\n[INFO] ${LOGGED}\n{"name":"a.example.","type":"A"}\nb.example MX\nnot a query\n`;
  expect(outside(await asked({ replay }))).toEqual(["api.example.com. AAAA", "a.example. A", "b.example. MX"]);
});

test("a list may leave out the type, and give an address for its reverse name", async () => {
  expect(outside(await asked({ replay: "example.com\n192.0.2.1\n" }))).toEqual([
    "example.com. A",
    "1.2.0.192.in-addr.arpa. PTR",
  ]);
});

test("transfers, other classes and the probes of loop are not replayed", async () => {
  const others = ["AXFR IN example.com.", "TXT CH version.bind.", "HINFO IN 4547991504243258144.3688648895315093531."];
  const replay = [LOGGED, ...others.map((question) => LOGGED.replace(/AAAA IN \S+/, question))].join("\n");
  const questions = await asked({ replay });
  expect(outside(questions)).toEqual(["api.example.com. AAAA"]);
  expect(questions.warnings).toEqual([
    expect.stringMatching(/replay.log: left out 3 of its queries/),
    "there is no Service to ask for",
  ]);
});

test.for([
  ["a.example A\nb.example AAA\n", /replay.log:2: "AAA" is not a type of record; did you mean AAAA\?/],
  ["a..example A\n", /replay.log:1: "a..example" is not a domain name/],
  ["a.example,A\n", /replay.log:1: expected a name and a type/],
  ["a.example A twice\n", /replay.log:1: expected a name and a type/],
  ["[INFO] plugin/reload: Running\n", /replay.log holds no queries; add "log" to the Corefile/],
  ["\n", /replay.log holds no queries/],
])("--replay refuses %j", async ([replay, message]) => {
  await expect(asked({ replay })).rejects.toThrow(message);
});

test("ServiceImports are asked for under multicluster, and isolate gets a note", async () => {
  const questions = await asked({
    objects: [
      serviceImport("db", ["10.112.0.1"]),
      importSlice("db", "east", [{ address: "10.1.0.1", hostname: "db-0" }]),
    ],
    conf: ". {\nkubernetes cluster.local clusterset.local {\nmulticluster clusterset.local\npods verified\nisolate\n}\n}",
  });
  const names = ["db.shop.svc.clusterset.local. A", "db-0.east.db.shop.svc.clusterset.local. A"];
  expect([...questions]).toEqual(expect.arrayContaining(names));
  expect(questions.warnings).toContainEqual(expect.stringContaining("under isolate"));
});
