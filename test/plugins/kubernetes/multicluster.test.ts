import { expect, onTestFinished, test, vi } from "vitest";
import { ClusterIndex } from "../../../src/cluster/cluster-index.ts";
import { importEntry, importSliceEntry } from "../../../src/cluster/imports.ts";
import { namespaceEntry, serviceEntry } from "../../../src/cluster/objects.ts";
import { publish, replicaSource } from "../../../src/cluster/replica.ts";
import { manifestOf } from "../../../src/manifests/manifest.ts";
import { ManifestReader } from "../../../src/pod/cluster/manifest-reader.ts";
import { asManifests, importSlice, namespace, pod, resolve, service, serviceImport } from "../../support/cluster.ts";
import { serve } from "../../support/serve.ts";
import { LAST, PASSED_ON, PATIENCE } from "../zone-fixtures.ts";

const PUBLIC = { labels: { tier: "public" } };
const OBJECTS = [
  namespace("shop", PUBLIC.labels),
  service("web", "10.96.0.1"),
  service("till", "10.96.0.2"),
  pod("client", "10.244.0.9"),
  serviceImport("till", ["10.112.0.1"]),
  importSlice("till", "east", [{ address: "10.240.0.1", targetRef: { name: "till-x" }, zone: "a" }]),
  serviceImport("db", "Headless"),
  importSlice("db", "east", [{ address: "10.240.1.1", hostname: "db-0", zone: "a" }]),
  importSlice("db", "west", [{ address: "10.241.1.1", hostname: "db-0" }]),
  importSlice("db", "down", [{ address: "10.242.1.1", conditions: { ready: false } }]),
  serviceImport("odd.lab", "Headless", { ports: [], ...PUBLIC }),
  importSlice("odd.lab", "One.EU", ["10.243.0.1"], PUBLIC),
  importSlice("odd.lab", undefined, ["10.243.0.2"]),
  importSlice("odd.lab", "far", [{ address: "db.example.com", hostname: "a" }]),
  importSlice("odd.lab", "both", ["10.243.0.3"], { labels: { "kubernetes.io/service-name": "local" } }),
  { ...serviceImport("web", []), kind: "ServiceExport", spec: undefined },
  service("local.lab", "None"),
  serviceImport("portless.lab", ["10.112.0.2"], { ports: [] }),
  { ...serviceImport("foreign.lab", ["10.112.0.3"]), apiVersion: "net.example.com/v1" },
];

const corefile = (options = "", zones = "cluster.local clusterset.local in-addr.arpa") =>
  `kubernetes ${zones} {\nmanifests m\nmulticluster ClusterSet.local.\n${options}\n}\n`;
const start = (text, objects = OBJECTS) => serve(text, { files: { m: asManifests(objects) }, plugins: [LAST] });
/** "@" is the multicluster zone's `svc`, and "%" the cluster's. */
const spelled = (text) => text.replaceAll("@", ".svc.clusterset.local").replaceAll("%", ".svc.cluster.local");
const answerTo = (server, question) => resolve(server, spelled(question));

test.for([
  [
    "keeps imports and Services apart",
    "",
    {
      "till.shop@ A": "NOERROR 10.112.0.1",
      "till.shop% A": "NOERROR 10.96.0.2",
      "web.shop@ A": "NXDOMAIN",
      "db.shop% A": "NXDOMAIN",
      "10-240-0-1.till.shop% A": "NXDOMAIN",
      "local.lab% A": "NOERROR 10.243.0.3",
      "10-243-0-3.both.odd.lab@ A": "NOERROR 10.243.0.3",
      "1.0.112.10.in-addr.arpa PTR": "NXDOMAIN",
      "1.1.240.10.in-addr.arpa PTR": "NXDOMAIN",
      "portless.lab@ A": "NXDOMAIN",
      "foreign.lab@ A": "NXDOMAIN",
    },
  ],
  [
    "names each endpoint in its cluster",
    "",
    {
      "db-0.west.db.shop@ SRV": "NOERROR 0 100 80 db-0.west.db.shop@.",
      "10-240-0-1.east.till.shop@ A": "NOERROR 10.240.0.1",
      "10-240-0-1.west.till.shop@ A": "NXDOMAIN",
      "east.db.shop@ A": "NOERROR",
      "down.db.shop@ A": "NXDOMAIN",
      "db-0.db.shop@ A": "NXDOMAIN",
      "x.db-0.east.db.shop@ A": "NXDOMAIN",
      "10-243-0-1.one.eu.odd.lab@ A": "NOERROR 10.243.0.1",
      "one.eu.odd.lab@ A": "NOERROR",
      "eu.odd.lab@ A": "NOERROR",
      "one.odd.lab@ A": "NXDOMAIN",
      "10-243-0-2.odd.lab@ A": "NOERROR 10.243.0.2",
      "a.far.odd.lab@ CNAME": "NOERROR db.example.com.",
      "a.both.odd.lab@ CNAME": "NXDOMAIN",
    },
  ],
  [
    "takes two labels for a port only with an underscore",
    "",
    {
      "_http.tcp.till.shop@ SRV": "NOERROR 0 100 80 till.shop@.",
      "http._tcp.till.shop@ SRV": "NOERROR 0 100 80 till.shop@.",
      "http.tcp.till.shop@ SRV": "NXDOMAIN",
      "_tcp.till.shop@ SRV": "NOERROR",
    },
  ],
  ["has no topology zones", "zonal", { "a.pin._zone.db.shop@ A": "NXDOMAIN", "_zone.db.shop@ A": "NXDOMAIN" }],
  [
    "has Pod names",
    "pods verified",
    {
      "10-244-0-9.shop.pod.clusterset.local A": "NOERROR 10.244.0.9",
      "10-244-0-8.shop.pod.clusterset.local A": "NXDOMAIN",
    },
  ],
  ["names endpoints after Pods", "endpoint_pod_names", { "till-x.east.till.shop@ A": "NOERROR 10.240.0.1" }],
  ["can do without slices", "noendpoints", { "till.shop@ A": "NOERROR 10.112.0.1", "db.shop@ A": "NXDOMAIN" }],
  ["falls through", "fallthrough", { "web.shop@ A": PASSED_ON, "east.db.shop@ A": "NOERROR" }],
  [
    "selects imports and slices by their labels",
    "labels tier=public",
    {
      "odd.lab@ A": "NOERROR 10.243.0.1",
      "till.shop@ A": "NXDOMAIN",
    },
  ],
  [
    "selects imports by their Namespace's labels",
    "namespace_labels tier=public",
    {
      "odd.lab@ A": "NXDOMAIN",
      "till.shop@ A": "NOERROR 10.112.0.1",
    },
  ],
])("multicluster %s", async ([, options, expected]) => {
  const server = await start(`${corefile(options)}last`);
  for (const [question, answer] of Object.entries(expected)) {
    expect(await answerTo(server, question), question).toBe(spelled(answer));
  }
});

test("without a zone the option does nothing", async () => {
  const server = await start("kubernetes clusterset.local {\nmanifests m\nmulticluster\n}");
  expect(await answerTo(server, "till.shop@ A")).toBe("NOERROR 10.96.0.2");
  expect(server.log.join("\n")).toMatch("multicluster names no zone");
  expect(server.log.join("\n")).not.toMatch("belongs to no Service");
});

test("a PTR record points past a multicluster zone that is named first", async () => {
  const server = await start(corefile("", "clusterset.local cluster.local in-addr.arpa"));
  expect(await answerTo(server, "1.0.96.10.in-addr.arpa PTR")).toBe(spelled("NOERROR web.shop%."));
});

test("a hostname that very many endpoints share gives only those of its cluster", async () => {
  const endpoints = (network) =>
    Array.from({ length: 300 }, (_, at) => ({ address: `10.${network}.${at >> 8}.${at & 255}`, hostname: "a" }));
  const slices = [importSlice("db", "east", endpoints(1)), importSlice("db", "west", endpoints(2))];
  const server = await start(corefile(), [serviceImport("db", "Headless"), ...slices]);
  const { answer } = await server.ask(spelled("a.west.db.shop@ A"), { tcp: true });
  expect(answer.map((record) => record.split(".").at(-3))).toEqual(Array(300).fill("2"));
});

test("a transfer has the imports that are served, with each endpoint under its cluster", async () => {
  const server = await start(`${corefile("namespaces shop")}transfer {\nto *\n}`);
  const { answer } = await server.ask("clusterset.local AXFR", { tcp: true });
  const records = answer.filter((record) => record.includes(".svc.")).map((record) => record.replace(" 5 IN", ""));
  const expected = [
    "db.shop@. A 10.240.1.1",
    "db-0.east.db.shop@. A 10.240.1.1",
    "_http._tcp.db.shop@. SRV 0 100 80 db-0.east.db.shop@.",
    "db.shop@. A 10.241.1.1",
    "db-0.west.db.shop@. A 10.241.1.1",
    "_http._tcp.db.shop@. SRV 0 100 80 db-0.west.db.shop@.",
    "till.shop@. A 10.112.0.1",
    "till.shop@. SRV 0 100 80 till.shop@.",
    "_http._tcp.till.shop@. SRV 0 100 80 till.shop@.",
  ];
  expect(records).toEqual(expected.map(spelled));
});

test("metadata tells an endpoint and its cluster from a port", async () => {
  const format = ["endpoint", "cluster", "port-name", "protocol"].map((label) => `{/kubernetes/${label}}`).join();
  const server = await start(`metadata\nlog . "<${format}>"\n${corefile()}`);
  for (const name of ["db-0.east.db.shop@", "_http._tcp.db.shop@", "http.tcp.web.shop%"]) await answerTo(server, name);
  await expect
    .poll(() => server.log.join().match(/<.*?>/g), PATIENCE)
    .toEqual(["<db-0,east,,>", "<,,http,tcp>", "<,-,http,tcp>"]);
});

test("remembered replies and the cache follow a change of imports and slices", async () => {
  const server = await start(`${corefile()}cache 30`, [serviceImport("till", ["10.112.0.1"])]);
  const questions = ["till.shop@ A", "east.till.shop@ A", "a.east.till.shop@ A", "new.shop@ A"];
  const answers = () => Promise.all(questions.map((question) => answerTo(server, question)));
  for (const _ of [1, 2, 3])
    expect(await answers()).toEqual(["NOERROR 10.112.0.1", "NXDOMAIN", "NXDOMAIN", "NXDOMAIN"]);
  const ofEast = importSlice("till", "east", [{ address: "10.240.0.1", hostname: "a" }]);
  server.write("m", asManifests([serviceImport("till", ["10.112.0.2"]), ofEast, serviceImport("new", ["10.112.0.3"])]));
  await expect.poll(() => server.log.join(), PATIENCE).toMatch("read the manifests");
  expect(await answers()).toEqual(["NOERROR 10.112.0.2", "NOERROR", "NOERROR 10.240.0.1", "NOERROR 10.112.0.3"]);
});

test("a wrong field of an import in a file is reported with its place", async () => {
  await expect(start(corefile(), [serviceImport("till", ["10.112.0"])])).rejects.toThrow(
    /m:\d+.*ips.*not an IP address/,
  );
});

test("a misspelt import in a file is not passed over", async () => {
  const misspelt = { ...serviceImport("till", ["10.112.0.1"]), kind: "serviceimport" };
  await expect(start(corefile(), [misspelt])).rejects.toThrow('did you mean "ServiceImport"');
});

test("a lookup from manifests is given the imports, and no other custom resource", () => {
  const objects = [serviceImport("till", []), { ...serviceImport("foreign", []), apiVersion: "net.example.com/v1" }];
  const { manifests } = new ManifestReader(
    objects.map((object) => manifestOf(object, "m")),
    undefined,
  );
  expect(manifests.map(({ name }) => name)).toEqual(["till"]);
});

test("an import whose name is no DNS label has no entry", () => {
  for (const name of ["a.b", "a".repeat(64)]) {
    expect(importEntry({ ...serviceImport("a", "Headless"), metadata: { name, namespace: "shop" } })).toBeUndefined();
  }
});

test("each serial is moved by what its own zones show", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const index = new ClusterIndex();
  const serials = () => [index.serial, index.imports.serial];
  function movedBy(entry) {
    vi.advanceTimersByTime(2000);
    const before = serials();
    index.apply({ type: "put", entry });
    return serials().map((serial, at) => serial > before[at]);
  }
  serials();
  expect(movedBy(importEntry(serviceImport("db", "Headless")))).toEqual([false, true]);
  expect(movedBy(importSliceEntry(importSlice("db", "east", ["10.240.0.1"]), false))).toEqual([false, true]);
  expect(movedBy(serviceEntry(service("db", "None")))).toEqual([true, false]);
  expect(movedBy(namespaceEntry(namespace("lab")))).toEqual([true, false]);
  expect(movedBy(namespaceEntry(namespace("shop")))).toEqual([true, true]);
});

test("a denial has the serial of its own zone, also when it is remembered", async () => {
  const server = await start(corefile(), [service("web", "10.96.0.1")]);
  const serialOf = async (name) => Number((await server.ask(spelled(name))).authority[0].split(" ")[6]);
  const serials = () => Promise.all(["none.shop%", "none.shop@"].map(serialOf));
  for (const _ of [1, 2, 3]) await serials();
  const later = Date.now() + 3_600_000;
  vi.useFakeTimers({ toFake: ["Date"], now: later });
  onTestFinished(() => vi.useRealTimers());
  server.write("m", asManifests([service("web", "10.96.0.1"), serviceImport("web", ["10.112.0.1"])]));
  await expect.poll(() => server.log.join(), PATIENCE).toMatch("read the manifests");
  const [own, imported] = await serials();
  expect(imported).toBeGreaterThanOrEqual(Math.floor(later / 1000));
  expect(own).toBeLessThan(imported);
});

test("another thread's copy has the imports and their serial", async () => {
  const index = new ClusterIndex();
  const entry = importEntry(serviceImport("till", ["10.112.0.1"]));
  for (const each of [namespaceEntry(namespace("shop")), entry]) index.apply({ type: "put", entry: each });
  index.apply({ type: "state", state: "synced" });
  index.imports.advanceSerial(index.serial + 100);
  onTestFinished(publish(index, "imports"));
  const replica = replicaSource("imports");
  onTestFinished(replica.close);
  await replica.untilJoined(new AbortController().signal);
  expect(replica.index.imports.service(entry.key).entry).toEqual(entry);
  expect(replica.index.service(entry.key)).toBeUndefined();
  expect(replica.index.imports.serial).toBeGreaterThan(replica.index.serial + 90);
});
