import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { Flag } from "../../src/dns/codes.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { ReplyMemo } from "../../src/server/memo/memo.ts";
import { WordTable } from "../../src/server/memo/table.ts";
import { exchangeUdp, queryFor } from "../support/client.ts";
import { scratchFolder } from "../support/scratch.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

afterEach(() => vi.restoreAllMocks());

/** Even versions have the Service `new`; every version moves `web` and `version`. */
function cluster(version) {
  const service = (name, spec) => ({ apiVersion: "v1", kind: "Service", metadata: { name, namespace: "shop" }, spec });
  const slice = {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { name: "db", namespace: "shop", labels: { "kubernetes.io/service-name": "db" } },
    addressType: "IPv4",
    endpoints: [1, 2, 3, 4].map((last) => ({ addresses: [`10.244.${version}.${last}`] })),
  };
  const items = [
    { apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } },
    service("web", { clusterIP: `10.96.1.${version}`, ports: [{ name: "http", port: 80 }] }),
    service("db", { clusterIP: "None" }),
    service("outside", { type: "ExternalName", externalName: "www.example" }),
    ...(version % 2 ? [] : [service("new", { clusterIP: "10.96.2.2" })]),
    slice,
    service("version", { clusterIP: `10.96.3.${version}` }),
  ];
  return JSON.stringify({ apiVersion: "v1", kind: "List", items });
}

const hostsFile = (version) => `192.0.2.${version} fixed.example\n`;

const corefile = (folder, upstream, more) => `
.:{$PORT} {
  ${more}
  errors
  log . "{name} {type} {rcode} {remote}" {
    class error
  }
  bufsize 1232
  prometheus 127.0.0.1:{$METRICS_PORT}
  loadbalance
  rewrite name suffix .short. .shop.svc.cluster.local. answer auto
  cache 30
  template IN A template.example {
    answer "{{ .Name }} 60 IN A {{ .Remote }}"
  }
  hosts ${folder}/hosts {
    reload 20ms
    fallthrough
  }
  kubernetes cluster.local in-addr.arpa {
    manifests ${folder}/cluster.json
    pods insecure
    fallthrough in-addr.arpa
  }
  forward . ${upstream}
}
uncached.example:{$PORT} {
  ${more}
  hosts ${folder}/hosts {
    reload 20ms
  }
}
cluster.local:{$SIDE_PORT} {
  kubernetes {
    manifests ${folder}/cluster.json
  }
}`;

const NAMES = [
  ...["web", "WEB", "db", "new", "outside", "absent"].map((service) => `${service}.shop.svc.cluster.local.`),
  ...["www.example.", "denied.example.", "broken.example.", "fixed.example.", "template.example.", "uncached.example."],
  ...["web.short.", "1-2-3-4.shop.pod.cluster.local.", "2.2.96.10.in-addr.arpa."],
];

const question = fc.record({
  name: fc.constantFrom(...NAMES),
  type: fc.constantFrom("A", "A", "A", "AAAA", "PTR", "SRV"),
  options: fc.constantFrom({}, {}, {}, { flags: Flag.AD | Flag.CD }, { udpSize: 4096, dnssecOk: true }),
});
const CLIENTS = [{ from: "127.0.0.1" }, { from: "127.0.0.2" }, { server: "::1" }];

test("remembering replies changes no reply, shuffle, metric or log line", { timeout: 180_000 }, async () => {
  let [nowMs, random, version] = [Math.ceil(performance.now()), 0, 1];
  vi.spyOn(performance, "now").mockImplementation(() => nowMs);
  vi.spyOn(Date, "now").mockReturnValue(Date.now());
  vi.spyOn(Math, "random").mockImplementation(() => (random = (random + 0.618) % 1));
  const replays = vi.spyOn(ReplyMemo.prototype, "replay");

  const hosts = (number) => `${hostsFile(number)}192.0.2.${number} uncached.example\n`;
  const { directory, write } = scratchFolder({ "cluster.json": cluster(version), hosts: hosts(version) });
  const upstream = await startUpstream(({ name, type }) => {
    const authority = ["example. 20 IN SOA ns.example. admin.example. 1 2 3 4 5"];
    if (name === "broken.example.") return { rcode: "SERVFAIL" };
    if (name === "www.example." && type === "A") return { answer: [`${name} 12 IN A 192.0.2.${version}`] };
    return { rcode: name === "www.example." ? "NOERROR" : "NXDOMAIN", authority };
  });
  // No reply is remembered in a block with `metadata`.
  const servers = [
    await serve(corefile(directory, upstream.address, "")),
    await serve(corefile(directory, upstream.address, "metadata")),
  ];

  async function change(file) {
    version++;
    write(file, file === "hosts" ? hosts(version) : cluster(version));
    for (const { ask, ports, metric } of servers) {
      const [name, port] =
        file === "hosts" ? ["uncached.example. A", undefined] : ["version.shop.svc.cluster.local. A", ports.SIDE_PORT];
      const address = async () => (await ask(name, { port, tcp: true })).answer[0]?.split(".").at(-1);
      await vi.waitFor(async () => expect(await address()).toBe(`${version}`), { timeout: 10_000 });
      // Both blocks follow the hosts file, each on its own timer.
      if (file === "hosts") await new Promise((resolve) => setTimeout(resolve, 60));
      expect(metric("coredns_panics_total")).toBe(0);
    }
  }

  const pools = fc.sample(fc.array(question, { minLength: 12, maxLength: 12 }), { seed: 1, numRuns: 8 });
  const steps = fc.record({
    pick: fc.nat(11),
    id: fc.nat(0xffff),
    client: fc.constantFrom(...CLIENTS),
    event: fc.nat(999),
  });
  for (const [round, pool] of pools.entries()) {
    for (const [at, { pick, id, client, event }] of fc
      .sample(steps, { seed: round, numRuns: 400, unbiased: true })
      .entries()) {
      if (at === 150) await change("cluster.json");
      if (at === 300) await change("hosts");
      if (event < 60) nowMs += event * 50;
      const { name, type, options } = pool[pick];
      const packet = encodeMessage(queryFor(`${name} ${type}`, { id, ...options }));
      const replies = [];
      for (const { port } of servers) {
        random = id / 0x10000;
        replies.push((await exchangeUdp(port, packet, client)).toString("hex"));
      }
      expect(replies[0], `${name} ${type}, step ${at} of round ${round}`).toBe(replies[1]);
    }
  }

  const [withMemo, without] = servers.map(({ exposition, log, port }) => ({
    metrics: exposition()
      .replaceAll(`:${port}"`, '"')
      .split("\n")
      .filter((line) => /^coredns_(dns|cache|template)/.test(line)),
    log,
  }));
  expect(withMemo).toEqual(without);
  expect(withMemo.log.length).toBeGreaterThan(10);
  expect(replays.mock.results.filter(({ value }) => value === "answered").length).toBeGreaterThan(800);
});

test.for([
  ["a reload", "errors"],
  ["a failed reload", "faulty"],
])("a change to the cluster is seen after %s", async ([, more]) => {
  const kubernetes = "kubernetes cluster.local {\nmanifests cluster.json\n}";
  const plugins = [{ name: "faulty", parse() {}, create: () => Promise.reject(new Error("cannot start")) }];
  const { ask, reload, write } = await serve(kubernetes, { plugins, files: { "cluster.json": cluster(1) } });
  const reloaded = reload(`.:{$PORT} {\n${kubernetes}\n${more}\n}`);
  await (more === "errors" ? reloaded : expect(reloaded).rejects.toThrow("cannot start"));
  const address = async (options) => (await ask("web.shop.svc.cluster.local. A", options)).answer[0].split(" ").at(-1);
  for (let count = 0; count < 3; count++) expect(await address()).toBe("10.96.1.1");

  write("cluster.json", cluster(2));
  await expect.poll(() => address({ tcp: true }), { timeout: 10_000 }).toBe("10.96.1.2");
  expect(await address()).toBe("10.96.1.2");
});

test("a full table starts again, and never gives one key another's value", () => {
  const table = new WordTable();
  const find = (number) => {
    table.key.set([number, ~number]);
    return table.find(2);
  };
  for (let number = 0; number < 100_000; number++) {
    find(number);
    const value = table.add(60);
    if (value) table.arena[value] = number;
  }
  const found = Array.from({ length: 100_000 }, (_, number) => [number, find(number)]).filter(([, value]) => value);
  expect(found.length).toBeGreaterThan(100);
  expect(found.length).toBeLessThan(40_000);
  expect(found.filter(([number, value]) => table.arena[value] !== number)).toEqual([]);
});
