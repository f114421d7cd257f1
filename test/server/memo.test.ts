// In this process the memo is in its checking mode, so the clock can be moved. repeats.test.ts has the addon's own way.
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { Flag } from "../../src/dns/codes.ts";
import { parseRecord } from "../../src/dns/record-text.ts";
import { Counter } from "../../src/metrics/series.ts";
import { scratchFolder } from "../support/scratch.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";
import { cluster } from "./memo-cluster.ts";

afterEach(() => vi.restoreAllMocks());

const CHECKS = "portolan_memo_checks_total";
const KUBERNETES = "kubernetes cluster.local {\nmanifests cluster.json\n}";

const corefile = (folder, upstream) => `
.:{$PORT} {
  errors
  log . "{name} {type} {rcode} {remote} {>id} {proto} {rsize}"
  bufsize 1232
  prometheus 127.0.0.1:{$METRICS_PORT}
  dns64
  loadbalance
  rewrite name suffix .short. .shop.svc.cluster.local. answer auto
  rewrite ttl clamped.example 8-100
  cache 30
  minimal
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
  template IN A client.uncached.example {
    answer "{{ .Name }} 60 IN A {{ .Remote }}"
  }
  template IN TXT uncached.example {
    answer "{{ .Name }} 60 IN TXT {{ .Message.Id }}"
  }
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
  ...["web", "WEB", "db", "new", "outside", "inside", "absent"].map((service) => `${service}.shop.svc.cluster.local.`),
  ...["www", "denied", "broken", "fixed", "template", "clamped", "uncached", "client.uncached"].map(
    (own) => `${own}.example.`,
  ),
  ...["web.short.", "db.short.", "1-2-3-4.shop.pod.cluster.local.", "2.2.96.10.in-addr.arpa.", "cluster.local."],
];

const question = fc.record({
  name: fc.constantFrom(...NAMES),
  type: fc.constantFrom("A", "A", "A", "A", "AAAA", "PTR", "SRV", "SOA", "TXT"),
  options: fc.constantFrom({}, {}, {}, { flags: Flag.AD | Flag.CD }, { udpSize: 4096, dnssecOk: true }),
});
const CLIENTS = [{ from: "127.0.0.1" }, { from: "127.0.0.2" }, { server: "::1" }, { tcp: true }];

/** Two servers take up a change at different moments, so their serials may differ. */
function gist({ rcode, flags, answer, authority, additional, edns, bytes }) {
  const records = [answer, authority, additional].map((all) => all.map((text) => text.replace(/ \d{10} /, " ")).sort());
  return { rcode, flags, records, edns, bytes };
}

test("remembering replies changes no reply, metric or log line", { timeout: 180_000 }, async () => {
  let [nowMs, version] = [Math.ceil(performance.now()), 1];
  vi.spyOn(performance, "now").mockImplementation(() => nowMs);

  const hosts = (number) => `192.0.2.${number} fixed.example\n192.0.2.${number} uncached.example\n`;
  const { directory, write } = scratchFolder({ "cluster.json": cluster(version), hosts: hosts(version) });
  const upstream = await startUpstream(({ name, type }) => {
    const authority = ["example. 20 IN SOA ns.example. admin.example. 1 2 3 4 5"];
    if (name === "broken.example.") return { rcode: "SERVFAIL" };
    if (!["www.example.", "clamped.example."].includes(name)) return { rcode: "NXDOMAIN", authority };
    return type === "A"
      ? { answer: [2, 3].map((third) => `${name} 12 IN A 192.0.${third}.${version}`) }
      : { authority };
  });
  const text = corefile(directory, upstream.address);
  const servers = [await serve(text), await serve(text, { memoMode: "off" })];

  async function change(file) {
    version++;
    write(file, file === "hosts" ? hosts(version) : cluster(version));
    for (const { ask, ports } of servers) {
      const [name, port] =
        file === "hosts" ? ["uncached.example. A", undefined] : ["version.shop.svc.cluster.local. A", ports.SIDE_PORT];
      const address = async () => (await ask(name, { port })).answer[0]?.split(".").at(-1);
      await vi.waitFor(async () => expect(await address()).toBe(`${version}`), { timeout: 10_000 });
    }
  }

  const pools = fc.sample(fc.array(question, { minLength: 14, maxLength: 14 }), {
    seed: 1,
    numRuns: 10,
    unbiased: true,
  });
  const steps = fc.record({
    pick: fc.nat(13),
    id: fc.nat(0xffff),
    client: fc.constantFrom(...CLIENTS),
    event: fc.nat(999),
  });
  for (const [round, pool] of pools.entries()) {
    for (const [at, step] of fc.sample(steps, { seed: round, numRuns: 400, unbiased: true }).entries()) {
      if (at === 150) await change("cluster.json");
      if (at === 300) await change("hosts");
      if (step.event < 60) nowMs += step.event * 50;
      const { name, type, options } = pool[step.pick];
      const replies = [];
      for (const { ask } of servers)
        replies.push(await ask(`${name} ${type}`, { id: step.id, ...options, ...step.client }));
      expect(gist(replies[0]), `${name} ${type}, step ${at} of round ${round}`).toEqual(gist(replies[1]));
    }
  }

  const [withMemo, without] = servers.map(({ exposition, log, port }) => ({
    metrics: exposition()
      .replaceAll(`:${port}"`, '"')
      .split("\n")
      .filter((line) => /^coredns_(dns|cache|panics)/.test(line) && !/duration_seconds_(bucket|sum)/.test(line)),
    log,
  }));
  expect(withMemo).toEqual(without);
  expect(withMemo.log.length).toBeGreaterThan(3000);
  expect(servers[0].metric(CHECKS, { result: "same" })).toBeGreaterThan(2500);
  expect(servers[1].metric(CHECKS)).toBeUndefined();
});

test.for([
  ["a reload", "errors"],
  ["a failed reload", "faulty"],
])("a change to the cluster is seen after %s", async ([, more]) => {
  const plugins = [{ name: "faulty", parse() {}, create: () => Promise.reject(new Error("cannot start")) }];
  const { ask, reload, write } = await serve(KUBERNETES, { plugins, files: { "cluster.json": cluster(1) } });
  const reloaded = reload(`.:{$PORT} {\n${KUBERNETES}\n${more}\n}`);
  await (more === "errors" ? reloaded : expect(reloaded).rejects.toThrow("cannot start"));
  const address = async (options) => (await ask("web.shop.svc.cluster.local. A", options)).answer[0].split(" ").at(-1);
  for (let count = 0; count < 3; count++) expect(await address()).toBe("10.96.1.1");

  write("cluster.json", cluster(2));
  await expect.poll(() => address({ tcp: true }), { timeout: 10_000 }).toBe("10.96.1.2");
  expect(await address()).toBe("10.96.1.2");
});

/** A plugin that is taken at its word, and counts the queries that really reach it. */
function watcher(handler = (next, query) => next(query)) {
  const plugin = {
    name: "watcher",
    isRepeatable: true,
    seen: 0,
    parse() {},
    create: () => (next) => (query) => {
      plugin.seen++;
      return handler(next, query);
    },
  };
  return plugin;
}

const answerWith = (query, last) => query.answer([parseRecord(`a.test. 5 IN A 192.0.2.${last}`)]);

test.for([
  { because: "nothing else is read", before: "", reaches: 1 },
  { because: "acl may read anything", before: "acl {\nblock net 192.0.2.0/24\n}", reaches: 3 },
  { because: "a view may read anything", before: "view all {\nexpr 1 == 1\n}", reaches: 3 },
  { because: "the client is read", before: "rewrite edns0 subnet set 24 56", reaches: 3 },
  { because: "chance decides more than an order", before: "loadbalance {\nprefer 192.0.2.0/24\n}", reaches: 3 },
])("three queries reach the chain $reaches times if $because", async ({ before, reaches }) => {
  const records = [1, 2].map((last) => parseRecord(`a.test. 5 IN A 192.0.2.${last}`));
  const plugin = watcher((_, query) => query.answer(records));
  const { ask } = await serve(`${before}\nwatcher`, { plugins: [plugin], memoMode: "on" });
  for (let count = 0; count < 3; count++) expect((await ask("a.test. A")).answer).toHaveLength(2);
  expect(plugin.seen).toBe(reaches);
});

test("a change in the cluster ends only the replies that read it, and the others get the new serial", async () => {
  const { ask, write, metric } = await serve(`prometheus 127.0.0.1:{$METRICS_PORT}\n${KUBERNETES}`, {
    files: { "cluster.json": cluster(1) },
    memoMode: "on",
  });
  const names = Array.from({ length: 20 }, (_, at) => `absent${at}.shop.svc.cluster.local. A`);
  const serialIn = ({ authority }) => Number(authority[0].split(" ")[6]);
  for (const name of names) await ask(name);
  const before = serialIn(await ask(names[0]));
  expect((await ask("new.shop.svc.cluster.local. A")).rcode).toBe("NXDOMAIN");

  await new Promise((resolve) => setTimeout(resolve, 1100));
  write("cluster.json", cluster(2));
  await expect
    .poll(async () => (await ask("new.shop.svc.cluster.local. A")).rcode, { timeout: 10_000 })
    .toBe("NOERROR");
  const counted = metric("coredns_dns_requests_total");
  const passes = vi.spyOn(Counter.prototype, "add");
  for (const name of names) expect(serialIn(await ask(name))).toBeGreaterThan(before);
  // Two counts for each pass through the chain. A name may share a slot with one that has changed.
  expect(passes.mock.calls.length).toBeLessThanOrEqual(4);
  expect(metric("coredns_dns_requests_total")).toBe(counted + names.length);
});

test.for([
  {
    lies: "changes its answer",
    handler: (query, turn) => answerWith(query, turn),
    cause: /it is [\da-f]+, and the chain's/,
  },
  {
    lies: "changes what it counts",
    handler: (query, turn, counter) => counter.add(turn) ?? answerWith(query, 1),
    cause: /it moves other metrics/,
  },
])("the checking mode catches a plugin that $lies", async ({ handler, cause }) => {
  const counter = new Counter();
  const plugin = watcher((_, query) => handler(query, plugin.seen, counter));
  const { ask, log, metric } = await serve("watcher", { plugins: [plugin] });
  expect((await ask("a.test. A")).rcode).toBe("NOERROR");
  expect((await ask("a.test. A")).rcode).toBe("SERVFAIL");
  expect(log.splice(0)).toEqual([expect.stringMatching(cause)]);
  expect(metric(CHECKS, { result: "different" })).toBe(1);
});

test("a drop at a limit is not counted again for each repeat", async () => {
  const plugin = watcher();
  plugin.create =
    (_, { metrics }) =>
    () =>
    (query) => {
      if (plugin.seen++ === 0) metrics.dropped("log_lines").add();
      return answerWith(query, 1);
    };
  const { ask, metric } = await serve("watcher", { plugins: [plugin], memoMode: "on" });
  for (let count = 0; count < 5; count++) await ask("a.test. A");
  expect([metric("portolan_dropped_total"), plugin.seen]).toEqual([1, 2]);
});

test("replies are remembered for hundreds of zones, each with metrics of its own", async () => {
  const zones = Array.from({ length: 200 }, (_, at) => `zone${at}.test`);
  const plugin = watcher((_, query) => answerWith(query, 1));
  const corefile = `${zones.join(" ")} {\nprometheus 127.0.0.1:{$METRICS_PORT}\nwatcher\n}`;
  const { ask, metric } = await serve(corefile, { plugins: [plugin], memoMode: "on" });
  for (const zone of [...zones, ...zones]) await ask(`${zone}. A`);
  expect([metric("coredns_dns_requests_total", { zone: "zone199.test." }), plugin.seen]).toEqual([2, 200]);
});
