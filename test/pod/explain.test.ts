import { describe, expect, test } from "vitest";
import { freePort } from "../support/scratch.ts";
import { startUpstream } from "../support/upstream.ts";
import { EXAMPLE_CLUSTER, ndots, pod, portolan, service, slice } from "./support.ts";

const SEARCH = "search blue-green.svc.cluster.local svc.cluster.local cluster.local dc3.ocp.com\n";

/** A server that gives each listed name its address, or else its rcode. `*.` begins a wildcard. */
function serving(names) {
  return startUpstream(({ name, type }) => {
    const value =
      names[name] ?? Object.entries(names).find(([key]) => key[0] === "*" && name.endsWith(key.slice(1)))?.[1];
    if (!/^\d/.test(value)) return { rcode: value ?? "NXDOMAIN" };
    return { answer: type === "A" ? [`${name} 5 IN A ${value}`] : [] };
  });
}

async function explain(args, files) {
  const { status, json } = await portolan(["explain", ...args, "-o", "json"], files);
  const report = json();
  const words = (id) => Object.values(report.verdicts.find((verdict) => verdict.id === id)).join(" ");
  return { ...report, status, ids: report.verdicts.map(({ id }) => id), words };
}

/** The timeout is long, so that a slow machine causes no query to be sent again. */
function byFile(args, { address }, options = "ndots:5 timeout:20") {
  const files = { "resolv.conf": `${SEARCH}options ${options}\n` };
  return explain([...args.split(" "), "--resolv-conf", "resolv.conf", "--server", address], files);
}

describe.for(["glibc", "musl", "go"])("by a resolv.conf, as %s", (resolver) => {
  const suffixed = (name) =>
    SEARCH.trim()
      .split(" ")
      .slice(1)
      .map((suffix) => `${name}.${suffix}.`);

  test.for([
    ["nginx-2", suffixed("nginx-2").slice(0, 1), ["172.30.135.175"], ["found"]],
    ["console", [...suffixed("console"), "console."], [], ["failed"]],
    [
      "console.openshift-console",
      suffixed("console.openshift-console").slice(0, 2),
      ["172.30.156.103"],
      ["found", "wasted-queries"],
    ],
    ["www.google.com", [...suffixed("www.google.com"), "www.google.com."], ["192.0.2.1"], ["found", "wasted-queries"]],
    ["www.google.com.", ["www.google.com."], ["192.0.2.1"], ["found"]],
  ])("%s", async ([name, tried, addresses, ids]) => {
    const server = await serving({
      "nginx-2.blue-green.svc.cluster.local.": "172.30.135.175",
      "console.openshift-console.svc.cluster.local.": "172.30.156.103",
      "www.google.com.": "192.0.2.1",
    });
    const report = await byFile(`${name} --resolver ${resolver}`, server);
    // A name's two queries have a socket each, so either may arrive first.
    expect(server.queries.map(({ name }) => name)).toEqual(tried.flatMap((one) => [one, one]));
    for (const type of ["A", "AAAA"]) {
      expect(server.queries.filter((query) => query.type === type).map(({ name }) => name)).toEqual(tried);
    }
    expect(report).toMatchObject({ addresses, ids, queries: 2 * tried.length, status: addresses.length > 0 ? 0 : 1 });
  });

  test("a silent server ends in a verdict", async () => {
    const report = await byFile(`web. --resolver ${resolver}`, await startUpstream(() => {}), "timeout:1 attempts:1");
    expect(report).toMatchObject({ status: 1, ids: ["failed", "server-silent"] });
  });
});

describe("by a resolv.conf", () => {
  test("counts the queries that ndots:5 wasted", async () => {
    const { words } = await byFile("www.google.com", await serving({ "www.google.com.": "192.0.2.1" }));
    expect(words("wasted-queries")).toMatch(/ndots:5 wasted 8 of 10 queries.*"www\.google\.com\.".*ndots to "2"/);
  });

  test("tells a capture by a search domain, without a query of its own", async () => {
    const server = await serving({ "*.dc3.ocp.com.": "192.0.2.99" });
    const { ids, words } = await byFile("api.example.com", server);
    expect(ids).toEqual(["found", "search-capture"]);
    expect(words("search-capture")).toMatch(/dc3\.ocp\.com captured.*wildcard.*"api\.example\.com\."/);
    expect(server.queries).toHaveLength(8);
  });

  test("does not call a short name's search domain a capture", async () => {
    expect((await byFile("wiki", await serving({ "wiki.dc3.ocp.com.": "192.0.2.7" }))).ids).toEqual(["found"]);
  });

  test.for([
    ["glibc", ["found", "wasted-queries"]],
    ["go", ["found", "wasted-queries"]],
    ["musl", ["failed", "musl-stopped"]],
  ])("%s meets a NODATA", async ([resolver, ids]) => {
    const server = await serving({ "*.dc3.ocp.com.": "NOERROR", "example.com.": "192.0.2.1" });
    expect((await byFile(`example.com --resolver ${resolver}`, server)).ids).toEqual(ids);
  });

  test.for([
    ["glibc", ["failed", "server-failed"]],
    ["go", ["found", "server-failed"]],
  ])("%s meets a refusal", async ([resolver, ids]) => {
    const server = await serving({ "web.svc.cluster.local.": "REFUSED", "web.dc3.ocp.com.": "192.0.2.1" });
    expect((await byFile(`web --resolver ${resolver}`, server)).ids).toEqual(ids);
  });

  test.for(["musl", "go"])("%s asks again over TCP after a truncated reply", async (resolver) => {
    const answer = Array.from({ length: 100 }, (_, at) => `big. 5 IN A 10.0.0.${at}`);
    const server = await startUpstream(({ type }) => ({ answer: type === "A" ? answer : [] }));
    expect((await byFile(`big. --resolver ${resolver}`, server)).addresses).toHaveLength(100);
  });

  test("tells a closed port", async () => {
    const { words } = await byFile("web", { address: `127.0.0.1:${await freePort()}` });
    expect(words("server-silent")).toContain("nothing listens");
  });
});

describe("on the example cluster", () => {
  test.for([
    ["web --pod web -n shop", ["found"], "resolves to 10.96.12.34"],
    ["db-0.db -n shop", ["found"], "resolves to 10.244.1.20"],
    ["web --pod report -n analytics", ["unknown", "other-namespace", "not-sent"], 'Write "web.shop"'],
    ["db-0.db -n analytics", ["unknown", "other-namespace", "not-sent"], 'Write "db-0.db.shop"'],
    ["web.default.svc.cluster.local.", ["failed", "other-namespace"], '"shop", not "default"'],
    ["web.shop.cluster.local", ["failed", "misshapen-name"], '"web.shop.svc.cluster.local."'],
    ["web.svc.cluster.local", ["failed", "misshapen-name"], 'Write "web.shop"'],
    ["web.shop.svc.corp.lan", ["unknown", "misshapen-name", "not-sent"], 'Write "web.shop"'],
    ["web.eu.svc.corp.lan", ["unknown", "not-sent"], "upstream"],
    ["localhost", ["unknown", "not-sent"], "upstream"],
    ["chekout.shop", ["unknown", "no-such-service", "not-sent"], 'Did you mean "checkout"?'],
    ["checkout -n shop", ["found", "no-ready-endpoints"], "connections will fail"],
    ["db-2.db -n shop", ["unknown", "no-ready-endpoints", "not-sent"], "is not ready"],
    [
      "web.shop --pod node-agent -n analytics",
      ["unknown", "bypasses-cluster-dns", "not-sent"],
      "ClusterFirstWithHostNet",
    ],
    ["example.com --pod node-agent -n analytics", ["unknown", "not-sent"], "to the node's nameservers"],
    ["payments -n shop", ["unknown", "not-sent"], "upstream: payments.example.com."],
    ["web.example", ["unknown", "wasted-queries", "not-sent"], "upstream: web.example."],
  ])("explain %s", async ([args, ids, words]) => {
    const report = await explain([...args.split(" "), "-f", EXAMPLE_CLUSTER]);
    expect(report).toMatchObject({ ids, status: ids[0] === "found" ? 0 : 1 });
    expect(ids.map(report.words).join("\n")).toContain(words);
  });

  test("takes the name after the files too", async () => {
    expect((await explain(["-f", EXAMPLE_CLUSTER, "web.shop"])).addresses).toEqual(["10.96.12.34"]);
  });

  test("prints a row for each name, and no colour into a pipe", async () => {
    const { stdout } = await portolan(["explain", "web.shop", "-n", "analytics", "-f", EXAMPLE_CLUSTER]);
    expect(stdout.replace(/([\d.]+ m?s|TIME) +/g, "")).toContain(`
#  NAME                                   SERVER      A            AAAA      THEN
1  web.shop.analytics.svc.cluster.local.  10.96.0.10  NXDOMAIN     NXDOMAIN  next name
2  web.shop.svc.cluster.local.            10.96.0.10  10.96.12.34  NODATA    found

web.shop resolves to 10.96.12.34 after 4 queries.
`);
  });
});

describe("from manifests", () => {
  const WEB = service("web", "shop", "10.96.0.80");
  const offline = (args, objects, files) =>
    explain([...args.split(" "), "-f", "all.yaml"], { "all.yaml": objects, ...files });
  const corefile = ({ address }) => `. {\nkubernetes cluster.local\nforward . ${address}\n}\n`;

  test("objects without a namespace are in that of -n", async () => {
    expect((await offline("web -n shop", [pod(), service("web", undefined, "10.96.0.80")])).ids).toEqual(["found"]);
  });

  test("a headless Service without ready endpoints has no address", async () => {
    const endpoints = slice("db", "default", [{ addresses: ["10.244.0.9"], conditions: { ready: false } }]);
    const { words } = await offline("db", [service("db", "default", "None"), endpoints]);
    expect(words("no-ready-endpoints")).toContain("It is headless");
  });

  test("without any EndpointSlice, nothing is said of readiness", async () => {
    expect((await offline("web -n shop", [WEB])).ids).toEqual(["found"]);
  });

  test("at another server, a Service that has no cluster IP yet is named as the cause", async () => {
    const { address } = await serving({});
    const { ids, words } = await offline(`web --server ${address}`, [service("web", "default", undefined)]);
    expect(ids).toEqual(["failed", "service-not-served"]);
    expect(words("service-not-served")).toContain("no clusterIP yet");
  });

  test("musl skips the search list that glibc would use", async () => {
    const objects = [pod(ndots(1)), WEB];
    expect((await offline("web.shop", objects)).status).toBe(0);
    expect((await offline("web.shop --resolver musl", objects)).words("musl-stopped")).toContain("raise ndots to 2");
  });

  test("musl races a nameserver that the Pod adds, which is not asked", async () => {
    const objects = [pod({ dnsConfig: { nameservers: ["127.0.0.9"] } }, { namespace: "shop" }), WEB];
    const { ids, steps } = await offline("web --resolver musl", objects);
    expect(ids).toEqual(["found", "mixed-nameservers"]);
    expect(steps[0].queries.filter(({ server }) => server === "127.0.0.9")).toMatchObject([
      { outcome: "NOT_SENT" },
      { outcome: "NOT_SENT" },
    ]);
  });

  test("a Corefile's upstream is asked, and a wildcard there is proved", async () => {
    const Corefile = corefile(await serving({ "*.corp.example.": "192.0.2.99" }));
    const objects = [pod({ dnsConfig: { searches: ["corp.example"] } }), WEB];
    const { ids, words, addresses, probes } = await offline("web -conf Corefile", objects, { Corefile });
    expect({ ids, addresses }).toEqual({
      ids: ["found", "other-namespace", "search-capture"],
      addresses: ["192.0.2.99"],
    });
    expect(words("search-capture")).toContain("that domain has a wildcard");
    expect(probes).toMatchObject([{ outcome: "ADDRESS" }]);
  });

  test("an ExternalName that leads nowhere is named as the cause", async () => {
    const alias = service("mail", "default", undefined, { type: "ExternalName", externalName: "gone.example" });
    const { status, words } = await offline("mail -conf Corefile", [alias], { Corefile: corefile(await serving({})) });
    expect(status).toBe(1);
    expect(words("dangling-alias")).toMatch(/gone\.example.*externalName/);
  });
});
