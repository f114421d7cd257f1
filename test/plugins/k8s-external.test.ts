import { expect, test } from "vitest";
import { parseIp } from "../../src/dns/ip.ts";
import { asManifests, resolve, service, slice } from "../support/cluster.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

const files = {
  m: asManifests([
    service("gate", "10.96.0.1", { externalIPs: ["198.51.100.1"], ingress: [{ ip: "2001:db8::1" }] }),
    service("named", "10.96.0.2", { ingress: [{ hostname: "lb.example.com" }] }),
    service("inner", "10.96.0.3"),
    service("db", "None"),
    slice("db", [{ address: "10.244.0.1", hostname: "db-0" }, "10.244.0.2"]),
    service("dns.system", "10.96.0.10", { externalIPs: ["198.51.100.53"] }),
    slice("dns.system", ["10.244.0.53"]),
  ]),
};

async function start(options = "", clusterOptions = "") {
  const upstream = await startUpstream(({ name, type }) => ({
    answer: type === "A" ? [`${name} 60 IN A 192.0.2.1`] : [],
  }));
  const corefile = `kubernetes cluster.local {\nmanifests m\n${clusterOptions}\n}
    k8s_external out in-addr.arpa {\n${options}\n}
    transfer {\nto *\n}
    forward . ${upstream.address}`;
  return serve(corefile, { files, host: { addresses: () => [parseIp("10.244.0.53")] } });
}

test.for([
  ["", "gate.shop.out A", "NOERROR 198.51.100.1"],
  ["", "gate.shop.out AAAA", "NOERROR 2001:db8::1"],
  ["", "any.gate.shop.out A", "NOERROR 198.51.100.1"],
  ["", "_http._tcp.gate.shop.OUT SRV", "NOERROR 0 50 80 gate.shop.OUT."],
  ["", "_smtp._tcp.gate.shop.out SRV", "NXDOMAIN"],
  ["", "named.shop.out A", "NOERROR 192.0.2.1 lb.example.com."],
  ["", "inner.shop.out A", "NXDOMAIN"],
  ["", "shop.out A", "NOERROR"],
  ["", "gone.out A", "NXDOMAIN"],
  ["", "1.100.51.198.in-addr.arpa PTR", "NOERROR gate.shop.out."],
  ["", "1.0.96.10.in-addr.arpa PTR", "NXDOMAIN"],
  ["", "dns.out A", "NOERROR"],
  ["", "ns1.dns.out A", "NOERROR 198.51.100.53"],
  ["apex shop", "out NS", "NOERROR ns1.shop.out."],
  ["apex shop", "gate.shop.out A", "NXDOMAIN"],
  ["", "db.shop.out A", "NXDOMAIN"],
  ["headless", "db.shop.out A", "NOERROR 10.244.0.1 10.244.0.2"],
  ["headless", "db-0.db.shop.out SRV", "NOERROR 0 100 80 db-0.db.shop.out."],
  ["fallthrough", "inner.shop.out A", "NOERROR 192.0.2.1"],
  ["fallthrough", "shop.out A", "NOERROR"],
])("with %j, %s is %s", async ([options, question, expected]) => {
  expect(await resolve(await start(options), question)).toBe(expected);
});

test("an SRV record names a load balancer, with its addresses beside it and the TTL of kubernetes", async () => {
  expect(await (await start("ttl 90", "ttl 7")).ask("named.shop.out SRV")).toMatchObject({
    answer: ["named.shop.out. 7 IN SRV 0 100 80 lb.example.com."],
    additional: ["lb.example.com. 60 IN A 192.0.2.1"],
  });
});

test("only the Namespaces that kubernetes exposes are answered and transferred", async () => {
  const server = await start("", "namespaces system");
  expect(await resolve(server, "gate.shop.out A")).toBe("NXDOMAIN");
  expect(await resolve(server, "1.100.51.198.in-addr.arpa PTR")).toBe("NXDOMAIN");
  expect((await server.ask("out AXFR", { tcp: true })).answer.slice(1, -1)).toEqual([
    "out. 5 IN NS ns1.dns.out.",
    "ns1.dns.out. 5 IN A 198.51.100.53",
    "dns.system.out. 5 IN A 198.51.100.53",
    "dns.system.out. 5 IN SRV 0 100 80 dns.system.out.",
    "_http._tcp.dns.system.out. 5 IN SRV 0 100 80 dns.system.out.",
  ]);
});

test("it does not start without kubernetes", () =>
  expect(serve("k8s_external out")).rejects.toThrow(/Corefile:2: kubernetes plugin not loaded/));
