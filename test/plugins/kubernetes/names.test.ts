import { expect, test } from "vitest";
import { parseIp } from "../../../src/dns/ip.ts";
import { asManifests, externalName, namespace, pod, resolve, service, slice } from "../../support/cluster.ts";
import { serve } from "../../support/serve.ts";
import { startUpstream } from "../../support/upstream.ts";

const PUBLIC = { labels: { public: "yes" } };
const files = {
  "cluster.json": asManifests([
    namespace("shop", { tier: "front" }),
    service("web", "10.96.0.1", { clusterIPs: ["10.96.0.1", "fd00:96::1"], ...PUBLIC }),
    slice("web", [{ address: "10.244.0.1", targetRef: { name: "web-x2" } }]),
    service("etcd", "None"),
    slice("etcd", [
      { address: "10.244.3.1", targetRef: { name: "etcd-node.corp.test" } },
      { address: "10.244.3.2", targetRef: { name: "odd..name" } },
    ]),
    service("idle", "10.96.0.2"),
    service("db", "None", PUBLIC),
    slice("db", [
      { address: "10.244.1.1", hostname: "db-0", zone: "eu.East" },
      { address: "10.244.1.2", hostname: "db-1", zone: "west" },
      { address: "10.244.1.3", hostname: "db-2", conditions: { ready: false } },
    ]),
    slice("db", [{ address: "10.244.1.2", hostname: "db-1" }], { suffix: "moving" }),
    slice("db", ["fd00:244::"], { suffix: "v6" }),
    slice("orphan", ["10.244.2.1"]),
    service("dns.system", "10.96.0.10"),
    slice("dns.system", ["10.244.0.53"]),
    externalName("alias", "idle.shop.svc.cluster.local"),
    externalName("dangling", "gone.shop.svc.cluster.local"),
    externalName("loop", "loop.shop.svc.cluster.local"),
    externalName("outside", "example.com"),
    externalName("numeric", "192.0.2.7"),
    pod("client", "127.0.0.7", { team: "checkout" }),
  ]),
};

async function start(options = "", plugins = "", hostAddress = "10.244.0.53") {
  const upstream = await startUpstream(({ name, type }) => ({
    answer: [`${name} 60 IN ${type} ${type === "A" ? "192.0.2.1" : "outside.example."}`],
  }));
  const corefile = `kubernetes cluster.local in-addr.arpa ip6.arpa {\nmanifests cluster.json\n${options}\n}
    forward . ${upstream.address}\n${plugins}`;
  return serve(corefile, { files, host: { addresses: () => ["127.0.0.1", hostAddress].map(parseIp) } });
}

const full = (text) => text.replaceAll("@", ".shop.svc.cluster.local.");

test.for([
  ["", "web@ A", "NOERROR 10.96.0.1"],
  ["", "web@ AAAA", "NOERROR fd00:96::1"],
  ["", "_http._tcp.web@ SRV", "NOERROR 0 50 80 web@"],
  ["", "_http._udp.web@ SRV", "NXDOMAIN"],
  ["", "_tcp.web@ SRV", "NOERROR"],
  ["", "_udp.web@ SRV", "NXDOMAIN"],
  ["", "db@ A", "NOERROR 10.244.1.1 10.244.1.2"],
  ["", "db@ SRV", "NOERROR 0 25 80 db-0.db@ 0 25 80 db-1.db@ 0 25 80 fd00-244--0.db@"],
  ["", "db-1.db@ A", "NOERROR 10.244.1.2"],
  ["", "db-2.db@ A", "NXDOMAIN"],
  ["", "10-244-1-1.db@ A", "NXDOMAIN"],
  ["", "10-244-0-1.db@ A", "NXDOMAIN"],
  ["", "fd00-244--0.db@ AAAA", "NOERROR fd00:244::"],
  ["", "web\\.shop.svc.cluster.local A", "NXDOMAIN"],
  ["", "gone@ SOA", "NXDOMAIN"],
  ["", "shop.svc.cluster.local TXT", "NOERROR"],
  ["", "cluster.local AXFR", "REFUSED"],
  ["", "CLUSTER.local NS", "NOERROR dns.system.svc.CLUSTER.local."],
  ["", "alias@ A", "NOERROR 10.96.0.2 idle@"],
  ["", "alias@ AAAA", "NOERROR idle@"],
  ["", "dangling@ A", "NXDOMAIN gone@"],
  ["", "loop@ A", "SERVFAIL"],
  ["", "outside@ A", "NOERROR 192.0.2.1 example.com."],
  ["", "numeric@ A", "NXDOMAIN"],
  ["", "2.1.244.10.in-addr.arpa PTR", "NOERROR db-1.db@"],
  ["", "2.1.244.10.in-addr.arpa A", "NOERROR"],
  ["", "1.2.244.10.in-addr.arpa PTR", "NXDOMAIN"],
  ["", "244.10.in-addr.arpa NS", "NOERROR"],
  ["", "245.10.in-addr.arpa NS", "NXDOMAIN"],
  ["", "0.0.d.f.ip6.arpa NS", "NOERROR"],
  ["fallthrough in-addr.arpa", "9.9.244.10.in-addr.arpa PTR", "NOERROR outside.example."],
  ["fallthrough in-addr.arpa", "244.10.in-addr.arpa NS", "NOERROR outside.example."],
  ["fallthrough in-addr.arpa", "gone@ A", "NXDOMAIN"],
  ["fallthrough", "dangling@ A", "NOERROR 192.0.2.1 gone@"],
  ["fallthrough", "idle@ AAAA", "NOERROR"],
  ["endpoint_pod_names", "web-x2.web@ A", "NOERROR 10.244.0.1"],
  ["endpoint_pod_names", "10-244-0-1.web@ A", "NXDOMAIN"],
  ["endpoint_pod_names", "etcd@ SRV", "NOERROR 0 50 80 10-244-3-2.etcd@ 0 50 80 etcd-node.corp.test.etcd@"],
  ["endpoint_pod_names", "1.3.244.10.in-addr.arpa PTR", "NOERROR etcd-node.corp.test.etcd@"],
  ["endpoint_pod_names", "etcd-node.corp.test.etcd@ A", "NOERROR 10.244.3.1"],
  ["endpoint_pod_names", "etcd-node\\.corp.test.etcd@ A", "NXDOMAIN"],
  ["noendpoints", "db@ A", "NXDOMAIN"],
  ["ignore empty_service", "idle@ A", "NXDOMAIN"],
  ["ignore empty_service", "web@ A", "NOERROR 10.96.0.1"],
  ["namespaces system", "web@ A", "NXDOMAIN"],
  ["namespaces system\nnamespaces shop", "dns.system.svc.cluster.local A", "NOERROR 10.96.0.10"],
  ["namespace_labels tier = front", "1.0.96.10.in-addr.arpa PTR", "NOERROR web@"],
  ["namespace_labels tier = front", "10.0.96.10.in-addr.arpa PTR", "NXDOMAIN"],
  ["labels public in (yes)", "web@ A", "NOERROR 10.96.0.1"],
  ["labels public in (yes)", "db@ A", "NXDOMAIN"],
  ["pods insecure", "1-2-3-4.shop.pod.cluster.local A", "NOERROR 1.2.3.4"],
  ["pods verified", "1-2-3-4.shop.pod.cluster.local A", "NXDOMAIN"],
  ["pods verified", "a.b.127-0-0-7.shop.pod.cluster.local A", "NOERROR 127.0.0.7"],
  ["pods verified", "a.b.c.127-0-0-7.shop.pod.cluster.local A", "NXDOMAIN"],
  ["zonal", "eu.east.pin._zone.db@ A", "NOERROR 10.244.1.1"],
  ["zonal", "north.pin._zone.db@ A", "NOERROR"],
  ["zonal", "north.prefer._zone.db@ A", "NOERROR 10.244.1.1 10.244.1.2"],
  ["", "west.pin._zone.db@ A", "NXDOMAIN"],
])("with %j, %s is %s", async ([options, question, expected]) => {
  expect(await resolve(await start(options), full(question))).toBe(full(expected));
});

test.for([
  ["hosts none {\n192.0.2.9 gone@\nfallthrough\n}", "NOERROR 192.0.2.9 gone@"],
  ["rewrite name gone@ idle@", "NOERROR 10.96.0.2 gone@"],
])("an ExternalName's target in the zone is not denied if %j gives it", async ([plugin, expected]) => {
  expect(await resolve(await start("", full(plugin)), full("dangling@ A"))).toBe(full(expected));
});

test("a denial has the zone's SOA, in the letter case of each query", async () => {
  const server = await start("ttl 600");
  for (const zone of ["cluster.local.", "Cluster.LOCAL.", "cluster.local."]) {
    const { flags, authority } = await server.ask(`gone.${zone} A`);
    expect(flags).toBe("qr aa rd");
    expect(authority[0].replace(/\d{10}/, "*")).toBe(
      `${zone} 300 IN SOA ns.dns.${zone} hostmaster.${zone} * 7200 1800 86400 600`,
    );
  }
});

test("a server that backs no Service is its own name server", async () => {
  expect(await (await start("", "", "192.0.2.53")).ask("cluster.local NS")).toMatchObject({
    answer: ["cluster.local. 5 IN NS ns.dns.cluster.local."],
    additional: ["ns.dns.cluster.local. 5 IN A 192.0.2.53"],
  });
});

test("a transfer has a headless Service's endpoints, and no others", async () => {
  const { answer } = await (await start("", "transfer {\nto *\n}")).ask("cluster.local AXFR", { tcp: true });
  const expected = ["db@ 5 IN A 10.244.1.1", "db-0.db@ 5 IN A 10.244.1.1", "_http._tcp.db@ 5 IN SRV 0 50 80 db-0.db@"];
  expect(answer).toEqual(expect.arrayContaining(expected.map(full)));
  expect(answer.join()).not.toContain("10.244.0.1");
});

test("metadata describes the Pod that asks and the name that it asks for", async () => {
  const labels = "client-namespace client-pod-name client-label/team kind service port-name protocol parse-error";
  const format = labels.replace(/\S+/g, "{/kubernetes/$&}");
  const server = await start("pods verified", `metadata\nlog . "${format}"`);
  await server.ask(full("_http._tcp.web@ SRV"), { from: "127.0.0.7" });
  await server.ask("web.shop.cluster.local A");
  await expect
    .poll(() => server.log.slice(-2))
    .toEqual(["[INFO] shop client checkout svc web http tcp -", "[INFO] - - - - - - - invalid query name"]);
});
