// The oracle is a server without `isolate`, over a cluster from which all that the client may not see has been removed.
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { Flag } from "../../../src/dns/codes.ts";
import { parseIp } from "../../../src/dns/ip.ts";
import { asManifests, externalName, namespace, pod, service, slice } from "../../support/cluster.ts";
import { serve } from "../../support/serve.ts";
import { startUpstream } from "../../support/upstream.ts";

afterEach(() => vi.restoreAllMocks());

const WORLDS = 10;
const QUESTIONS = 30;
const NAMESPACES = ["a", "b", "c", "default", "kube-system"];
const SERVICES = ["web", "db", "kubernetes"];
const podAddress = (name) => `127.0.1.${NAMESPACES.indexOf(name) + 1}`;
const [TRUSTED, STRANGER, NODE] = ["127.0.2.1", "127.0.3.1", "127.0.4.1"];
const CLIENTS = [...NAMESPACES.map(podAddress), TRUSTED, STRANGER, NODE];
/** Few, so that Services of several Namespaces share them. The first is the server's own. */
const ADDRESSES = ["10.1.0.1", "10.1.1.1", "10.2.0.1", "10.3.0.1", "10.3.0.2", "192.0.2.7"];

const anyOf = (values) => fc.constantFrom(...values);
const serviceName = fc.tuple(anyOf(SERVICES), anyOf(NAMESPACES)).map((labels) => labels.join("."));

const world = fc.record({
  label: anyOf(["tenant", "tenant", ""]),
  shared: anyOf([undefined, undefined, ["c"], ["kube-system", "default"]]),
  fallthrough: anyOf(["", "fallthrough in-addr.arpa", "fallthrough"]),
  // No reply that passes these is remembered.
  extras: anyOf(["", "autopath cluster.local @kubernetes\ntransfer {\nto *\n}"]),
  tenants: fc.tuple(...NAMESPACES.map(() => anyOf(["red", "red", "blue", undefined]))),
  services: fc.uniqueArray(
    fc.record({
      name: serviceName,
      type: anyOf(["ClusterIP", "LoadBalancer", "headless", "ExternalName"]),
      address: anyOf(ADDRESSES),
      endpoints: fc.subarray(ADDRESSES, { maxLength: 2 }),
      target: fc.tuple(serviceName, anyOf(["svc.cluster.local", "short", "out"])).map((parts) => parts.join(".")),
    }),
    { selector: ({ name }) => name, minLength: 9 },
  ),
});

const reverse = (address, labels) => `${address.split(".").slice(0, labels).reverse().join(".")}.in-addr.arpa.`;
const ask = (parts, spell, types) =>
  fc.tuple(anyOf(types), ...parts).map(([type, ...all]) => `${spell(...all)} ${type}`);
const question = fc.oneof(
  ask([serviceName], (name) => `${name}.svc.cluster.local.`, ["A", "A", "AAAA", "SRV", "CNAME", "TXT"]),
  ask([anyOf(["_http._tcp", "_tcp", "host"]), serviceName], (...all) => `${all.join(".")}.svc.cluster.local.`, ["SRV"]),
  ask([serviceName, anyOf(["short", "out", "alias"])], (...all) => `${all.join(".")}.`, ["A", "SRV"]),
  ask([serviceName, anyOf(NAMESPACES)], (...all) => `${all.join(".")}.svc.cluster.local.`, ["A"]),
  ask([anyOf(NAMESPACES), anyOf(["svc.cluster.local", "pod.cluster.local", "out"])], (...all) => `${all.join(".")}.`, [
    "A",
  ]),
  ask([anyOf(NAMESPACES)], (name) => `${podAddress(name).replaceAll(".", "-")}.${name}.pod.cluster.local.`, ["A"]),
  ask([anyOf(ADDRESSES), anyOf([4, 4, 4, 3, 2])], reverse, ["PTR"]),
  anyOf(["cluster.local. NS", "ns.dns.cluster.local. A", "out. NS", "cluster.local. AXFR", "out. AXFR"]),
);

function objectsOf({ tenants, services }) {
  const onNode = (name) => ({ ...pod(`agent.${name}`, NODE), spec: { hostNetwork: true } });
  return [
    ...NAMESPACES.map((name, at) => namespace(name, { tenant: tenants[at] })),
    ...NAMESPACES.map((name) => pod(`client.${name}`, podAddress(name))),
    ...["a", "kube-system"].map(onNode),
    ...services.flatMap(({ name, type, address, endpoints, target }) => {
      if (type === "ExternalName") return externalName(name, target);
      const spec = type === "LoadBalancer" ? { type, ingress: [{ ip: ADDRESSES.at(-1) }] } : {};
      const named = endpoints.map((address) => ({ address, hostname: "host" }));
      return [service(name, type === "headless" ? "None" : address, spec), slice(name, named)];
    }),
  ];
}

function visibleTo(client, world) {
  const { label, shared = ["kube-system"], tenants } = world;
  const home = NAMESPACES.find((name) => podAddress(name) === client);
  const tenantOf = (name) => label && tenants[NAMESPACES.indexOf(name)];
  const sees = (name) =>
    client === TRUSTED ||
    [home, name].some((one) => shared.includes(one)) ||
    name === home ||
    (tenantOf(home) && tenantOf(home) === tenantOf(name));
  return objectsOf(world).filter(({ kind, metadata: { name, namespace } }) =>
    kind === "Namespace"
      ? sees(name) || name === "default"
      : sees(namespace) || (namespace === "default" && name.startsWith("kubernetes")),
  );
}

const aliases = SERVICES.flatMap((name) => NAMESPACES.map((home) => `${name}.${home}`))
  .map((name) => `${name} CNAME ${name}.svc.cluster.local.`)
  .join("\n");

function start({ fallthrough, extras }, objects, upstream, isolation) {
  const corefile = `. {
    rewrite name suffix .short. .svc.cluster.local. answer auto
    ${extras}
    cache 30
    loadbalance
    k8s_external out {\nheadless\n${fallthrough}\n}
    kubernetes cluster.local in-addr.arpa {\nmanifests cluster.json\npods verified\n${fallthrough}\n${isolation}\n}
    forward . ${upstream.address}
  }
  alias {\ncache 30\nfile alias.zone\n}`;
  const zone = `$TTL 60\n@ SOA ns admin 1 2 3 4 5\n${aliases}\n`;
  const host = { addresses: () => [parseIp(ADDRESSES[0])] };
  return serve(corefile, { files: { "cluster.json": asManifests(objects), "alias.zone": zone }, host });
}

function gist({ rcode, flags, answer, authority, additional }, ignoresTtl) {
  const plain = (text) => text.replace(/ \d{10} /, " SERIAL ").replace(ignoresTtl ? / \d+ IN / : " IN ", " IN ");
  return { rcode, flags, records: [answer, authority, additional].map((section) => section.map(plain).sort()) };
}

test.for(fc.sample(world, { seed: 1, numRuns: WORLDS, unbiased: true }).map((world, seed) => ({ world, seed })))(
  "in world $seed, each client is answered as if what it may not see did not exist",
  async ({ world, seed }) => {
    // A cache hit must look like a miss, since only the isolating server has other clients.
    vi.spyOn(performance, "now").mockReturnValue(Math.ceil(performance.now()));
    const upstream = await startUpstream(({ name, type }) => ({
      flags: Flag.QR | Flag.AA | Flag.RD | Flag.RA,
      ...(type === "PTR" && name.startsWith("1.")
        ? { answer: [`${name} 20 IN PTR outside.example.`] }
        : { rcode: "NXDOMAIN", authority: [". 20 IN SOA ns.example. admin.example. 1 2 3 4 20"] }),
    }));
    const shared = world.shared ? `isolate_shared ${world.shared.join(" ")}` : "";
    const lines = `isolate ${world.label}\nisolate_trusted 127.0.2.0/24\n${shared}`;
    const isolating = await start(world, objectsOf(world), upstream, lines);
    const oracles = new Map();
    for (const client of CLIENTS) oracles.set(client, await start(world, visibleTo(client, world), upstream, ""));

    const order = fc.shuffledSubarray([...CLIENTS, ...CLIENTS], { minLength: 2 * CLIENTS.length });
    for (const [asked, clients] of fc.sample(fc.tuple(question, order), { seed, numRuns: QUESTIONS, unbiased: true })) {
      const expected = new Map();
      for (const from of clients) {
        const options = { from, tcp: asked.endsWith("AXFR") };
        if (!expected.has(from)) expected.set(from, await oracles.get(from).ask(asked, options));
        const isUnknown = from === STRANGER || from === NODE;
        const reply = await isolating.ask(asked, options);
        expect(gist(reply, isUnknown), `${asked} from ${from}`).toEqual(gist(expected.get(from), isUnknown));
      }
    }
    if (!world.extras) expect(isolating.metric("portolan_memo_checks_total", { result: "same" })).toBeGreaterThan(100);
  },
);
