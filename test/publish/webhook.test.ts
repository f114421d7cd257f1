import { afterAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { exposition } from "../../src/metrics/exposition.ts";
import { Registry } from "../../src/metrics/registry.ts";
import { Refusal } from "../../src/publish/providers/provider.ts";
import { openWebhook } from "../../src/publish/providers/webhook/index.ts";
import { freePort } from "../support/scratch.ts";
import { endpointOf, MEDIA_TYPE, startWebhook } from "../support/webhook.ts";

const OWNED = '"heritage=external-dns,external-dns/owner=us"';

const webhook = await startWebhook();
afterAll(() => webhook.close());
beforeEach(() => {
  webhook.reset();
  return () => expect(webhook.breaches).toEqual([]);
});

async function open({ url = webhook.url, ...settings } = {}) {
  const [metrics, stop] = [new Registry(), new AbortController()];
  const provider = await openWebhook(
    { kind: "webhook", url: new URL(url), timeoutMs: 20_000, maxBodyBytes: 1 << 20, ...settings },
    { metrics, signal: stop.signal, log: console },
  );
  onTestFinished(() => provider.close());
  return { provider, metrics, stop };
}

async function openZone(settings) {
  const opened = await open(settings);
  return { ...opened, zone: (await opened.provider.zones())[0] };
}

function setOf(line, more = {}) {
  const { dnsName: name, recordType: type, setIdentifier = "", targets, recordTTL: ttl = 0 } = endpointOf(line);
  return { name, type, setIdentifier, targets, ttl, labels: {}, properties: {}, ...more };
}

const change = (before, after) => ({ isOwnership: (before ?? after).targets[0] === OWNED, before, after });
const batchOf = (...changes) => [{ name: "www.x.org", changes, premises: [] }];
const CREATION = batchOf(change(undefined, setOf("www.x.org 0 A 192.0.2.1")));

const replying =
  (status, body = "", headers = { "content-type": MEDIA_TYPE }) =>
  (response) =>
    response.writeHead(status, headers).end(body);

describe("negotiation", () => {
  test("is tried until it succeeds, and then no more", async () => {
    const { provider } = await open();
    webhook.overrides["GET /"] = replying(503);
    await expect(provider.zones()).rejects.toThrow(`GET ${webhook.url}/ failed: it answered 503 instead of 200`);
    webhook.overrides = {};
    expect(await provider.zones()).toMatchObject([{ name: "", mayFlattenCnames: true, limits: [] }]);
    await provider.zones();
    expect(webhook.count("GET /")).toBe(2);
  });

  test("waits for a sidecar that starts late, but not for ever", async () => {
    const port = await freePort();
    const [early, late] = [
      await open({ url: `http://127.0.0.1:${port}` }),
      await open({ url: `http://localhost:${port}` }),
    ];
    const now = vi.spyOn(performance, "now");
    onTestFinished(() => now.mockRestore());
    const failure = early.provider.zones();
    now.mockReturnValue(performance.now() + 6000);
    const zones = late.provider.zones();
    await expect(failure).rejects.toThrow("failed: connection refused");
    await new Promise((resolve) => setTimeout(resolve, 20));
    await startWebhook({ port });
    expect(await zones).toHaveLength(1);
  });

  test.for([
    ['content type is "application/json"', replying(200, "{}", { "content-type": "application/json" })],
    ["the domain filter is not an object", replying(200, "[]")],
    ["has no valid include", replying(200, '{"include":"x.org"}')],
    ["not a valid regular expression", replying(200, '{"regexInclude":"("}')],
  ])("refuses a reply: %s", async ([message, reply]) => {
    webhook.overrides["GET /"] = reply;
    await expect(openZone()).rejects.toThrow(message);
  });

  test("keeps the URL's path, and sends its password without showing it", async () => {
    webhook.overrides = { "GET /base/": replying(200, "null"), "GET /base/records": replying(401) };
    const { zone } = await openZone({ url: `${webhook.url.replace("//", "//user:hidden@")}/base/` });
    await expect(zone.list()).rejects.toThrow(`GET ${webhook.url}/base/records failed`);
    expect(webhook.requests[1].headers.authorization).toBe(`Basic ${btoa("user:hidden")}`);
  });

  test.for([
    [{ include: ["X.org."], exclude: ["b.x.org"] }],
    [{ include: null, regexInclude: "^[ab]\\.x", regexExclude: "^b" }],
  ])("%j limits what is placed and listed", async ([filter]) => {
    webhook.filter = filter;
    const names = ["a.x.org", "b.x.org", "a.y.org"];
    webhook.seed(...names.map((name) => `${name} 0 TXT "text"`), `a-a.x.org 0 TXT ${OWNED}`);
    const { provider, zone } = await openZone();
    expect(names.map((name) => provider.place(setOf(`${name} 0 A 192.0.2.1`), [zone]))).toEqual([[zone], [], []]);
    expect((await zone.list()).map(({ name }) => name)).toEqual(["a.x.org", "a-a.x.org"]);
  });
});

test.for([
  [{}, "a-www.x.org", "www.x.org", true],
  [{}, "a-x.org", "x.org", false],
  [{}, "_own-a.x.org", "x.org", true],
  [{}, "a-sub.x.org", "sub.x.org", false],
  [{ include: ["x.co.uk"] }, "a-x.co.uk", "x.co.uk", false],
  [{ include: ["x.co.uk"] }, "_own-a.x.co.uk", "x.co.uk", true],
  [{ include: ["lan"] }, "a-nas.lan", "nas.lan", true],
  [{}, "a-nas.home", "nas.home", true],
  [{ regexInclude: "^www" }, "a-www.x.org", "www.x.org", true],
])("under %j, that %s can own %s is %s", async ([filter, ownershipName, name, expected]) => {
  webhook.filter = filter;
  webhook.seed("sub.x.org 0 SOA ns.x.org. root.x.org. 1 1 1 1 1", `a-tv.home 0 TXT ${OWNED}`);
  const { zone } = await openZone();
  await zone.list();
  expect(zone.canHold(ownershipName, setOf(`${name} 0 A 192.0.2.1`))).toBe(expected);
});

describe("a list", () => {
  test("may be null, and of any content type", async () => {
    const { zone } = await openZone();
    expect(await zone.list()).toEqual([]);
    webhook.overrides["GET /records"] = replying(200, "[]", { "content-type": "text/html; charset=utf-8" });
    expect(await zone.list()).toEqual([]);
  });

  test("keeps nothing extra for sets that are as we would write them", async () => {
    const providerSpecific = [{ name: "webhook/a", value: "1" }];
    webhook.seed({ ...endpointOf("www.x.org 60 A/blue 192.0.2.1"), labels: {}, providerSpecific });
    webhook.seed({ ...endpointOf("www.x.org 0 A/green 192.0.2.2"), recordTTL: 0, providerSpecific: null });
    expect(await (await openZone()).zone.list()).toStrictEqual([
      setOf("www.x.org 60 A/blue 192.0.2.1", { properties: { "webhook/a": "1" } }),
      setOf("www.x.org 0 A/green 192.0.2.2"),
    ]);
  });

  const endless = (response) => response.writeHead(200).write(" ".repeat(2000));
  const cutShort = (response) => response.writeHead(200).write("[]", () => response.destroy());
  test.for([
    ["the reply is empty", replying(200)],
    ["answered 204 instead of 200", replying(204)],
    ["is not a list", replying(200, "{}")],
    ["is not JSON", replying(200, '[{"dnsName":')],
    ["item 1 of the reply is not an object", replying(200, "[null]")],
    ["item 1 of the reply has no valid targets.0", replying(200, '[{"dnsName":"a","recordType":"A","targets":[1]}]')],
    ["has no valid dnsName", replying(200, '[{"name":"a","recordType":"A"}]')],
    ["answered 307", replying(307, "", { location: "/" })],
    ["over the 1,000 bytes of --webhook-provider-max-body-size", endless],
    ["over the 1,000 bytes", (response) => response.writeHead(200, { "content-length": 1001 }).flushHeaders()],
    ["aborted", cutShort],
  ])("is not taken for an empty zone: %s", async ([message, reply]) => {
    const { zone } = await openZone({ maxBodyBytes: 1000 });
    webhook.overrides["GET /records"] = reply;
    await expect(zone.list()).rejects.toThrow(message);
    expect(webhook.requests).toHaveLength(2);
  });
});

describe("adjusting", () => {
  const wantedOf = (line, label) => setOf(line, { labels: { resource: label }, origins: [{ label }] });
  const WANTED = [
    wantedOf("a.x.org 0 A 192.0.2.1", "one"),
    wantedOf("a.x.org 0 A 192.0.2.2", "two"),
    wantedOf("b.x.org 0 CNAME lb.y.org", "three"),
  ];
  const [ONE, TWO, THREE] = ["a.x.org A 192.0.2.1 one", "a.x.org A 192.0.2.2 two", "b.x.org CNAME lb.y.org three"];
  const stripped = (all) => all.map(({ labels: _, ...endpoint }) => endpoint);
  const withThird =
    (...changes) =>
    ([a, b, c]) => [a, b, ...changes.map((changed) => ({ ...c, ...changed }))];

  test("gives back the very sets that did not change, and asks even about none", async () => {
    const { provider } = await openZone();
    expect((await provider.adjust(WANTED, expect.unreachable)).map((set) => WANTED.indexOf(set))).toEqual([0, 1, 2]);
    expect(await provider.adjust([], expect.unreachable)).toEqual([]);
    expect(webhook.count("POST /adjustendpoints")).toBe(2);
  });

  // biome-ignore format: a table
  test.for([
    ["reorders", (all) => all.reverse(), [ONE, TWO, THREE], []],
    ["reorders and strips labels", (all) => stripped(all).reverse(), [ONE, TWO, THREE], []],
    ["drops a rival", (all) => stripped(all).slice(1), [TWO, THREE], ["one"]],
    ["drops them all", () => null, [], ["one", "two", "three"]],
    ["empties a set", withThird({ targets: [] }), [ONE, TWO], ["three"]],
    ["strips labels and rewrites targets", (all) => stripped(all).map((each, at) => ({ ...each, targets: [`t${at}`] })),
      ["a.x.org A t0 one", "a.x.org A t1 two", "b.x.org CNAME t2 three"], []],
    ["splits by type", withThird({ recordType: "A", labels: null }, { recordType: "aaaa" }),
      [ONE, TWO, "b.x.org A lb.y.org three", "b.x.org AAAA lb.y.org three"], []],
    ["splits by target", withThird({}, { targets: ["lb.z.org"] }), [ONE, TWO, "b.x.org CNAME lb.y.org,lb.z.org three"], []],
    ["renames", withThird({ dnsName: "C.x.org." }), [ONE, TWO, "c.x.org CNAME lb.y.org three"], []],
    ["renames to what is no name", withThird({ dnsName: "c..org" }), [ONE, TWO], ["three"]],
    ["makes up a set", (all) => [...all, endpointOf("d.x.org 0 A 192.0.2.9")], [ONE, TWO, THREE, "d.x.org A 192.0.2.9 "], []],
  ])("finds each set's object if the provider %s", async ([, adjust, expected, dropped]) => {
    webhook.adjust = adjust;
    const rejected = [];
    const sets = await (await openZone()).provider.adjust(WANTED, ({ labels }) => rejected.push(labels.resource));
    const lineOf = ({ name, type, targets, origins }) => `${name} ${type} ${targets} ${origins.map(({ label }) => label)}`;
    expect([sets.map(lineOf).sort(), rejected]).toEqual([expected, dropped]);
    expect(sets.map(({ labels }) => labels.resource)).toEqual(sets.map(({ origins }) => origins[0]?.label));
  });

  test("gives sets that are written in the provider's spelling, and read back equal", async () => {
    const providerSpecific = [{ name: "proxied", value: "false" }];
    webhook.adjust = ([endpoint]) => [{ ...endpoint, targets: ["lb.y.org."], recordTTL: 300, providerSpecific }];
    const { provider, zone } = await openZone();
    const [set] = await provider.adjust(WANTED.slice(2), expect.unreachable);
    await zone.write(batchOf(change(undefined, set)));
    expect(webhook.lines()).toEqual(["b.x.org 300 CNAME lb.y.org."]);
    const expected = { targets: ["lb.y.org"], ttl: 300, properties: { proxied: "false" } };
    expect([set, ...(await zone.list())]).toMatchObject([expected, expected]);
    await zone.write(batchOf(change(set, undefined)));
    expect(webhook.lines()).toEqual([]);
  });
});

describe("a write", () => {
  const PARTS = [
    { dnsName: "WWW.x.org.", recordType: "mx", targets: ["1 a.x.org."], recordTTL: 60, id: 1 },
    { dnsName: "www.x.org", recordType: "MX", targets: ["2 b.x.org"], recordTTL: 60, id: 2 },
  ];
  const labels = { owner: "us" };

  test("deletes a set in the parts in which it was read", async () => {
    webhook.seed(...PARTS);
    const { zone } = await openZone();
    const sets = await zone.list();
    expect(sets).toMatchObject([{ name: "www.x.org", type: "MX", targets: ["1 a.x.org", "2 b.x.org"], ttl: 60 }]);
    await zone.write(batchOf(change({ ...sets[0], labels }, undefined)));
    expect(webhook.requests.at(-1).body.delete).toEqual(PARTS.map((part) => ({ ...part, labels })));
    expect(webhook.lines()).toEqual([]);
  });

  test("pairs updates, also of a set that came in parts", async () => {
    webhook.seed(`mx-www.x.org 0 TXT ${OWNED}`, ...PARTS);
    const { zone } = await openZone();
    const [record, set] = await zone.list();
    await zone.write(batchOf(change(set, setOf("www.x.org 0 MX 3 c.x.org")), change(record, { ...record, ttl: 5 })));
    expect(webhook.requests.at(-1).body.updateOld[1]).toEqual({ ...PARTS[0], targets: ["1 a.x.org.", "2 b.x.org"] });
    expect(webhook.lines()).toEqual([`mx-www.x.org 5 TXT ${OWNED}`, "www.x.org 0 MX 3 c.x.org"]);
  });

  test("that stops half-way leaves no record without its owner", async () => {
    const [set, record] = [setOf("www.x.org 0 A 192.0.2.1"), setOf(`a-www.x.org 0 TXT ${OWNED}`)];
    const { zone } = await openZone();
    webhook.refused.add(record.name);
    await expect(zone.write(batchOf(change(undefined, set), change(undefined, record)))).rejects.toThrow(Refusal);
    expect(webhook.lines()).toEqual([]);
    webhook.seed("www.x.org 0 A 192.0.2.1", `a-www.x.org 0 TXT ${OWNED}`);
    webhook.refused = new Set([set.name]);
    await expect(zone.write(batchOf(change(record, undefined), change(set, undefined)))).rejects.toThrow(Refusal);
    expect(webhook.lines()).toHaveLength(2);
  });

  test.for([400, 409, 413, 422, 500])("is refused with %i, and the zone must be read again", async (status) => {
    webhook.overrides["POST /records"] = replying(status, `bad\n\x1b${"x".repeat(9000)}`);
    const error = await (await openZone()).zone.write(CREATION).catch((error) => error);
    expect(error).toMatchObject({ name: "Refusal", needsRead: true });
    expect(error.message).toMatch(new RegExp(`answered ${status} instead of 204: "bad \\\\x1bx{1,120}\\.{3}"$`));
  });

  test.for([
    ...[200, 302, 401, 403, 404, 429, 502, 503, 504].map((status) => [`answered ${status}`, replying(status)]),
    ["socket hang up", (response) => response.destroy()],
  ])("fails, with no name to blame: %s", async ([message, reply]) => {
    webhook.overrides["POST /records"] = reply;
    const failure = (await openZone()).zone.write(CREATION);
    await expect(failure).rejects.toMatchObject({ name: "Error", message: expect.stringContaining(message) });
  });

  test("ends when its time is up, or the session is", async () => {
    const { zone, stop } = await openZone();
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => vi.useRealTimers());
    webhook.overrides["POST /records"] = () => vi.advanceTimersByTime(20_000);
    await expect(zone.write(CREATION)).rejects.toMatchObject({
      name: "Error",
      message: expect.stringContaining("within 20s"),
    });
    webhook.overrides["POST /records"] = () => stop.abort();
    await expect(zone.write(CREATION)).rejects.toThrow("aborted");
  });
});

test("requests and their failures are counted", async () => {
  const { zone, metrics } = await openZone();
  await zone.list();
  await zone.write(CREATION);
  await expect(zone.write(CREATION)).rejects.toThrow("exists");
  const page = [...exposition(metrics.read())].join("");
  expect(page.match(/^# TYPE external_dns_webhook_provider_\w+ counter$/gm)).toHaveLength(6);
  const samples = page.match(/(?<=^external_dns_webhook_provider_).*/gm);
  expect(samples.sort()).toEqual([
    "adjustendpoints_errors_total 0",
    "adjustendpoints_requests_total 0",
    "applychanges_errors_total 1",
    "applychanges_requests_total 2",
    "records_errors_total 0",
    "records_requests_total 1",
  ]);
});
