// What a server answers under the Corefile that the operator writes.
import { expect, test } from "vitest";
import { reviewSpec } from "../../src/operator/spec/review.ts";
import { asManifests, service } from "../support/cluster.ts";
import { says } from "../support/forwarding.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

/** Serves the spec that `specOf` makes of the upstreams. The node's upstream gives .1, corp's .2 and lab's .3. */
async function serveSpec(specOf, objects = []) {
  const [node, corp, lab] = await Promise.all([1, 2, 3].map((last) => startUpstream(says(`192.0.2.${last}`))));
  const stub = (name, zones, { address }) => ({ name, zones, forwardPlugin: { upstreams: [address] } });
  const spec = {
    upstreamResolvers: { upstreams: [{ type: "Network", address: "127.0.0.1", port: node.port }] },
    servers: [stub("corp", ["corp.example", "198.51.100.0/24"], corp), stub("lab", ["lab.corp.example"], lab)],
    ...specOf({ corp, lab }),
  };
  const { files } = await reviewSpec(spec, { ownAddresses: [], configMap: () => undefined });
  // Only the ports and the source of the cluster's records are not as in a Pod.
  const corefile = files.Corefile.replaceAll(":5353", ":{$PORT}")
    .replaceAll(":9153", "127.0.0.1:{$METRICS_PORT}")
    .replace(/health \{\n.*\n.*\n\s*ready/, "")
    .replace(/snapshot \S+/g, "manifests cluster.json");
  const web = { ...service("web", "10.96.0.7"), metadata: { name: "web", namespace: "shop" } };
  const cluster = asManifests([web, ...objects]);
  const server = await serve(corefile, { files: { "cluster.json": cluster } });
  const ask = async (question) => (await server.ask(question)).answer;
  const addressOf = async (name) => {
    const [record] = await ask(`${name} A`);
    expect(record?.split(" ")[0]).toBe(`${name}.`);
    return record.split(" ").at(-1);
  };
  return { server, ask, addressOf, leaked: () => node.queries.map(({ name }) => name).filter((name) => name !== ".") };
}

test.for([":53", ":5353", ""])("a block of extraServerBlocks on port %j is reached", async (port) => {
  const { addressOf, leaked } = await serveSpec(({ lab }) => ({
    extraServerBlocks: `other.example${port} {\n forward . ${lab.address}\n}`,
  }));
  expect(await addressOf("a.other.example")).toBe("192.0.2.3");
  expect(leaked()).toEqual([]);
});

test("a forward in extraDirectives comes before the default one", async () => {
  const { addressOf, leaked } = await serveSpec(({ lab }) => ({
    extraDirectives: `forward other.example ${lab.address}`,
  }));
  expect([await addressOf("a.other.example"), await addressOf("www.example")]).toEqual(["192.0.2.3", "192.0.2.1"]);
  expect(leaked()).toEqual(["www.example."]);
});

test("a forward in extraDirectives takes no rewritten name from a server with a longer zone", async () => {
  const rewrites = [{ from: "a.test", to: "a.corp.example" }];
  const { addressOf } = await serveSpec(({ lab }) => ({ rewrites, extraDirectives: `forward example ${lab.address}` }));
  expect(await addressOf("a.test")).toBe("192.0.2.2");
});

test("static names are answered in whichever block they fall, forward and reverse, and hide no others", async () => {
  const hosts = [
    { ip: "203.0.113.1", hostnames: ["nas.corp.example"] },
    { ip: "198.51.100.2", hostnames: ["Printer.Example."] },
  ];
  const { ask, addressOf } = await serveSpec(() => ({ hosts }));
  const names = ["nas.corp.example", "printer.example", "a.corp.example", "localhost", "web.shop.svc.cluster.local"];
  const addresses = ["203.0.113.1", "198.51.100.2", "192.0.2.2", "192.0.2.1", "10.96.0.7"];
  expect(await Promise.all(names.map(addressOf))).toEqual(addresses);
  expect(await ask("1.113.0.203.in-addr.arpa PTR")).toEqual([expect.stringMatching(/ nas\.corp\.example\.$/)]);
  expect(await ask("2.100.51.198.in-addr.arpa PTR")).toEqual([expect.stringMatching(/ printer\.example\.$/)]);
});

test("a rewritten name gets the answer of its target, from whichever block serves that", async () => {
  const rewrites = [
    ["*.old.example", "*.corp.example"],
    ["special.old.example", "web.shop.svc.cluster.local"],
    ["*.apps.corp.example", "*.shop.svc.cluster.local"],
    ["public.corp.example", "www.example"],
    ["disk.lab.corp.example", "nas.example"],
  ].map(([from, to]) => ({ from, to }));
  const hosts = [{ ip: "203.0.113.1", hostnames: ["nas.example"] }];
  const { addressOf, leaked } = await serveSpec(() => ({ rewrites, hosts }));
  const expected = {
    "a.old.example": "192.0.2.2",
    "a.lab.old.example": "192.0.2.3",
    "special.old.example": "10.96.0.7",
    "web.apps.corp.example": "10.96.0.7",
    "public.corp.example": "192.0.2.1",
    "disk.lab.corp.example": "203.0.113.1",
    "other.corp.example": "192.0.2.2",
    "other.lab.corp.example": "192.0.2.3",
    "bold.example": "192.0.2.1",
  };
  for (const [name, address] of Object.entries(expected))
    expect([name, await addressOf(name)]).toEqual([name, address]);
  expect(leaked()).toEqual(["www.example.", "bold.example."]);
});

test.for([
  [undefined, 5],
  ["0s", 0],
  ["2s", 2],
  ["1m", 60],
])("clusterTTL %s gives a TTL of %d", async ([clusterTTL, seconds]) => {
  const { ask } = await serveSpec(() => ({ clusterTTL, clusterDomain: "k8s.example" }));
  expect(await ask("web.shop.svc.k8s.example A")).toEqual([`web.shop.svc.k8s.example. ${seconds} IN A 10.96.0.7`]);
});

test.for([
  { client: "shop", isolate: {}, sees: true },
  { client: "bank", isolate: {}, sees: false },
  { client: "till", isolate: {}, sees: false },
  { client: "till", isolate: { label: "example.com/tenant" }, sees: true },
  { client: "bank", isolate: { label: "example.com/tenant" }, sees: false },
  { client: "bank", isolate: { shared: ["infra", "shop"] }, sees: true },
  { client: "bank", isolate: { trusted: ["2001:db8::/32", "127.0.0.1"] }, sees: true },
])(
  "under isolate $isolate, that a Pod in $client sees shop is $sees in every block",
  async ({ client, isolate, sees }) => {
    const namespaces = Object.entries({ shop: "retail", till: "retail", bank: "money" }).map(([name, tenant]) => ({
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name, labels: { "example.com/tenant": tenant } },
    }));
    const status = { phase: "Running", podIP: "127.0.0.1" };
    const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "client", namespace: client }, status };
    const rewrites = [{ from: "web.corp.example", to: "web.shop.svc.cluster.local" }];
    const { ask } = await serveSpec(() => ({ isolate: { enabled: true, ...isolate }, rewrites }), [...namespaces, pod]);
    for (const name of ["web.shop.svc.cluster.local", "web.corp.example"]) {
      expect(await ask(`${name} A`)).toEqual(sees ? [`${name}. 5 IN A 10.96.0.7`] : []);
    }
  },
);

test("under isolate, the canary's own probe resolves before its Pod is known, and a denial is not to be kept", async () => {
  const api = { ...service("kubernetes", "10.96.0.1"), metadata: { name: "kubernetes", namespace: "default" } };
  const { server, addressOf } = await serveSpec(() => ({ isolate: { enabled: true } }), [api]);
  expect(await addressOf("kubernetes.default.svc.cluster.local")).toBe("10.96.0.1");
  const { authority } = await server.ask("web.shop.svc.cluster.local A");
  expect(authority).toEqual([expect.stringMatching(/^cluster\.local\. 0 IN SOA /)]);
});
