import { expect, test } from "vitest";
import { findHighlights } from "../../src/inspect/top/highlights.ts";

const SEARCH = ["shop.svc.cluster.local", "svc.cluster.local", "cluster.local"];
const row = (name, rcode, more = {}) => ({
  client: "10.0.0.1",
  name,
  rcode,
  upstream: "",
  queries: 50,
  estimate: 50,
  ...more,
});
const tried = (name, search = SEARCH) => search.map((domain) => row(`${name}.${domain}.`, "NXDOMAIN"));
const walk = (name, rcode, search = SEARCH) => [...tried(name, search), row(`${name}.`, rcode)];

function highlightsOf(rows, pod, isOfOneSender) {
  const census = { seconds: 60, outcomes: rows, clients: rows, names: rows, clientNames: rows };
  return findHighlights(census, (address) => ({ address, pod }), isOfOneSender);
}

test.for([
  { what: "an outside name", rows: walk("api.example.com", "NOERROR") },
  { what: "an outside name that does not exist", rows: walk("gone.example.com", "NXDOMAIN") },
  { what: "a name with an unusual ending", rows: walk("vault.corp", "NOERROR") },
  { what: "a Service's full name without the dot", rows: walk("web.shop.svc.cluster.local", "NOERROR") },
  {
    what: "another cluster domain",
    rows: walk("a.example.com", "NXDOMAIN", ["shop.svc.k8s.acme", "svc.k8s.acme", "k8s.acme"]),
  },
  {
    what: "the node's search domains",
    rows: walk("example.com", "NXDOMAIN", [...SEARCH, "ec2.internal", "a.corp", "b.corp"]),
  },
  {
    what: "a sample of unique names",
    rows: [
      ...SEARCH.flatMap((domain, at) => tried(`u${at}.cdn.acme.xyz`, [domain])),
      row("u9.cdn.acme.xyz.", "NOERROR"),
    ],
  },
  {
    what: "a sample of short unique names with an unusual ending",
    rows: [...SEARCH.flatMap((domain, at) => tried(`u${at}.cloud`, [domain])), row("u9.cloud.", "NOERROR")],
  },
])("sees search-list misses in lookups of $what", ({ rows }) => {
  expect(highlightsOf(rows).map(({ kind }) => kind)).toEqual(["search-list"]);
});

test.for([
  { what: "by its short name", rows: walk("gone", "NXDOMAIN") },
  { what: "with its namespace", rows: walk("gone.billing", "NXDOMAIN") },
  { what: "by its full name", rows: [row("gone.shop.svc.cluster.local.", "NXDOMAIN")] },
  { what: "by its full name without the dot", rows: walk("gone.shop.svc.cluster.local", "NXDOMAIN") },
  { what: "for a member", rows: [row("db-9.db.shop.svc.cluster.local.", "NXDOMAIN")] },
  { what: "for a port", rows: [row("_sql._tcp.db.shop.svc.cluster.local.", "NXDOMAIN")] },
  {
    what: "in a namespace that is named like a top-level domain",
    rows: [row("gone.dev.svc.cluster.local.", "NXDOMAIN")],
  },
  {
    what: "in a namespace that is named like a usual ending, and has others",
    rows: [...walk("gone.net", "NXDOMAIN"), row("proxy.net.svc.cluster.local.", "NOERROR")],
  },
])("does not blame the search list for a missing Service asked $what", ({ rows }) => {
  expect(highlightsOf(rows)).toMatchObject([{ kind: "missing-name" }]);
});

test.for([
  { name: "example.com", ndots: 1 },
  { name: "a.b.example.com", ndots: 2 },
])("the fix for $name is ndots $ndots", ({ name, ndots }) => {
  expect(highlightsOf(walk(name, "NOERROR"))[0].fix).toMatch(new RegExp(`"${name}." with.* ndots to "${ndots}"`));
});

test("the fix for a name that the search list completes is the whole name, and no lower ndots", () => {
  const rows = [...tried("db.billing.svc", SEARCH.slice(0, 2)), row("db.billing.svc.cluster.local.", "NOERROR")];
  expect(highlightsOf(rows)[0].fix).toBe('write "db.billing.svc.cluster.local." with its final dot');
});

test("a name with two usual endings is taken whole", () => {
  expect(highlightsOf(walk("gone.example.com", "NXDOMAIN"))[0].fix).toMatch(/^write "gone.example.com." /);
});

test("a lookup in a blocklist is no search-list miss", () => {
  expect(highlightsOf([row("shop.com.dbl.blocklist.org.", "NXDOMAIN")])).toMatchObject([{ kind: "missing-name" }]);
});

test("the next command for a sender that is shown already looks closer", () => {
  const pod = { namespace: "shop", name: "web-0", workload: { kind: "StatefulSet", name: "web" } };
  const next = (name, pod) => highlightsOf(walk(name, "NOERROR"), pod, true)[0].next;
  expect(next("a.example", pod)).toBe("portolan explain a.example --pod statefulset/web -n shop");
  expect(next("a`b.example", pod)).toBe("portolan tail --rcode NXDOMAIN --pod statefulset/web -n shop");
  expect(next("a.example")).toBe("portolan tail --rcode NXDOMAIN --client 10.0.0.1");
});

test("a Service of another namespace, with its one miss, does not stand out", () => {
  expect(highlightsOf([...tried("db.billing", [SEARCH[0]]), row("db.billing.svc.cluster.local.", "NOERROR")])).toEqual(
    [],
  );
});

test("names a client that dominates, but not the only one", () => {
  const heavy = row("db.example.", "NOERROR", { queries: 950, estimate: 950 });
  expect(highlightsOf([heavy])).toEqual([]);
  expect(highlightsOf([heavy, row("a.example.", "NOERROR", { client: "10.0.0.2" })])).toMatchObject([
    { text: "10.0.0.1 sends 95% of all queries, mostly for one name", example: "db.example." },
  ]);
});

test("names an upstream that fails entirely though it gets few queries", () => {
  const rows = [
    row("a.example.", "NOERROR", { queries: 1e5, estimate: 1e5, upstream: "192.0.2.1:53" }),
    row("b.example.", "SERVFAIL", { queries: 2, estimate: 2, upstream: "192.0.2.1:53" }),
    row("db.corp.", "SERVFAIL", { upstream: "192.0.2.9:53" }),
  ];
  expect(highlightsOf(rows).map(({ text }) => text)).toEqual([
    "Upstream 192.0.2.9:53 failed 50 of 50 queries with SERVFAIL",
  ]);
});
