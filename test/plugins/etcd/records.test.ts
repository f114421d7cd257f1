import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { describeWithEtcd, startEtcd } from "../../support/etcd.ts";
import { serve } from "../../support/serve.ts";

const under = (parent, values) =>
  Object.fromEntries(Object.entries(values).map(([key, value]) => [`${parent}/${key}`, value]));
const many = (count, make) => Object.fromEntries(Array.from({ length: count }, (_, at) => make(at)));
const address = (at) => `10.9.${at >> 8}.${at & 255}`;

const KEYS = {
  ...under("/skydns/test/sky", {
    one: { host: "10.0.0.1", port: 80, ttl: 60 },
    "one-2": { host: "10.0.0.2" },
    six: { host: "2001:db8::1" },
    mapped: { host: "::ffff:10.0.0.3" },
    shouted: { HOST: "10.0.0.4", Ttl: 7, port: null, owner: "someone" },
    "slash/": { host: "10.0.0.5" },
    "slashed/": { host: "10.0.0.7" },
    "slashed/x1": { host: "10.0.0.8" },
    "my\\ printer": { host: "10.0.0.6" },
    empty: {},
    "pool/x1": { host: "10.1.0.1", port: 80 },
    "pool/x2": { host: "10.1.0.2", port: 80 },
    "pool/x3": { host: "10.1.0.1", port: 443 },
    "pool/api/x1": { host: "10.1.0.9", port: 80 },
    "pool/_acme-challenge": { text: "token" },
    www: { host: "10.2.0.1" },
    "www/api": { host: "2001:db8::2" },
    "www/mx1": { host: "one.sky.test", mail: true, priority: 20 },
    "www/t1": { text: "of www" },
    "app/1a2b3c4d": { host: "10.3.0.1", text: "heritage=external-dns", targetstrip: 1, port: 80 },
    "app/5e6f7a8b": { host: "10.3.0.2", targetstrip: 1, port: 80 },
    "app/api/0a0b0c0d": { host: "10.3.0.9", text: "other", targetstrip: 1 },
    "lb/1a2b3c4d": { host: "outside.example", text: "heritage=external-dns", targetstrip: 1 },
    "two/a/b": { host: "10.3.1.1", targetstrip: 2 },
    "overshot/a": { host: "10.3.1.2", targetstrip: 9 },
    "region/east/web/x1": { host: "10.4.0.1", port: 80, weight: 30 },
    "region/west/web/x1": { host: "10.4.0.2", port: 80, weight: 10 },
    "region/west/db/x1": { host: "outside.example", port: 5432, priority: 20 },
    "g/a": { host: "10.5.0.1", group: "g1" },
    "g/sub/b": { host: "10.5.0.2", group: "g1" },
    "g/sub/c": { host: "10.5.0.3", group: "g2" },
    "g/sub/d": { host: "10.5.0.4" },
    "mixed/a": { host: "one.sky.test" },
    "mixed/b": { host: "10.6.0.1" },
    alias: { host: "Alias2.sky.test." },
    alias2: { host: "one.sky.test" },
    dangling: { host: "nothing.sky.test" },
    "to-hosts": { host: "listed.sky.test" },
    "to-text": { host: "text.sky.test" },
    ping: { host: "pong.sky.test" },
    pong: { host: "ping.sky.test" },
    self: { host: "self.sky.test" },
    ...many(9, (at) => [`chain${at}`, { host: at === 8 ? "one.sky.test" : `chain${at + 1}.sky.test` }]),
    text: { text: "v=DKIM1\\; é" },
    long: { text: "x".repeat(300) },
    "mail/a": { host: "10.7.0.1", mail: true },
    "mail/b": { host: "10.7.0.2" },
    portless: { host: "10.7.0.3", port: -1 },
    broken: "hunter2",
    "half/x1": { host: "10.8.0.1" },
    "half/x2": { host: "10.8.0.2", ttl: "60" },
    "dns/ns/a": { host: "10.0.1.1" },
    "dns/ns/b/x1": { host: "10.0.1.2", targetstrip: 1 },
    "dns/ns/b/x2": { host: "10.0.1.3", targetstrip: 1 },
    "dns/apex/x1": { host: "10.0.2.1" },
    ...many(300, (at) => [`wide/x${at}`, { host: address(at) }]),
    ...many(200, (at) => [`crowded-${at}`, { host: address(at) }]),
    crowded: { host: "10.0.3.1" },
    "crowded/x1": { host: "10.0.3.2", targetstrip: 1 },
  }),
  ...under("/skydns/test/whole", {
    a: { host: "10.0.4.1" },
    "b/c": { host: "10.0.4.2" },
    d: { host: "a.example" },
    e: "{",
  }),
  ...under("/skydns/test/own", { "1a2b": { host: "10.0.5.1", targetstrip: 1 }, www: { host: "10.0.5.2" } }),
  ...under("/skydns/arpa/in-addr/10/0/0", { 1: { host: "one.sky.test" }, "2/x1": { host: "two.sky.test" } }),
  "/deep/er/test/sky/one": { host: "10.0.6.1" },
};

/** Without TTLs, classes and the zone. */
const brief = (records) => records.map((text) => text.replace(/ \d+ IN /, " ").replace(/\.sky\.test\./g, ""));
const whole = (name) => (/\.(test|arpa)\b/.test(name) ? name : name.replace(" ", ".sky.test "));

describeWithEtcd("etcd", () => {
  let etcd = null;
  let server = null;
  const serveEtcd = (options = "", more = "") =>
    serve(`etcd sky.test whole.test own.test void.test 10.0.0.0/8 {\nendpoint ${etcd.url}\n${options}\n}\n${more}`);

  beforeAll(async () => {
    etcd = await startEtcd();
    await etcd.put(KEYS);
    server = await serveEtcd(
      "",
      "errors\nhosts /dev/null {\n192.0.2.1 outside.example listed.sky.test\nfallthrough\n}",
    );
  });
  afterAll(async () => {
    await server?.close();
    await etcd?.close();
  });

  // biome-ignore format: a table
  test.for([
    ["an address, and not its neighbour's", "one A", ["one A 10.0.0.1"]],
    ["the client's letter case", "oNe A", ["oNe A 10.0.0.1"]],
    ["an IPv6 address", "six AAAA", ["six AAAA 2001:db8::1"]],
    ["a mapped address as IPv4", "mapped A", ["mapped A 10.0.0.3"]],
    ["fields in any case, beside nulls and unknown ones", "shouted A", ["shouted A 10.0.0.4"]],
    ["a key that ends in a slash", "slash A", ["slash A 10.0.0.5"]],
    ["such a key as one of the children", "slashed A", ["slashed A 10.0.0.7", "slashed A 10.0.0.8"]],
    ["a key with an escape", "my\\032printer A", ["my\\032printer A 10.0.0.6"]],
    ["each address of the children once, and no grandchild's", "pool A", ["pool A 10.1.0.1", "pool A 10.1.0.2"]],
    ["a child by its own name", "x2.pool A", ["x2.pool A 10.1.0.2"]],
    ["the name's own key before its children", "www A", ["www A 10.2.0.1"]],
    ["children of a kind that the own key lacks", "www TXT", ['www TXT "of www"']],
    ["ExternalDNS's addresses", "app A", ["app A 10.3.0.1", "app A 10.3.0.2"]],
    ["ExternalDNS's text beside an address", "app TXT", ['app TXT "heritage=external-dns"']],
    ["ExternalDNS's alias", "lb A", ["lb CNAME outside.example.", "outside.example. A 192.0.2.1"]],
    ["ExternalDNS's alias by its type", "lb CNAME", ["lb CNAME outside.example."]],
    ["a grandchild whose targetstrip reaches the name", "two A", ["two A 10.3.1.1"]],
    ["the group of the shortest keys, at any depth", "g A", ["g A 10.5.0.1", "g A 10.5.0.2", "g A 10.5.0.4"]],
    ["all groups if they disagree", "sub.g A", ["sub.g A 10.5.0.2", "sub.g A 10.5.0.3", "sub.g A 10.5.0.4"]],
    ["no CNAME beside an address", "mixed A", ["mixed A 10.6.0.1"]],
    ["a chain in the zone", "alias A", ["alias CNAME Alias2", "Alias2 CNAME one", "one A 10.0.0.1"]],
    ["only the first link for CNAME", "alias CNAME", ["alias CNAME Alias2"]],
    ["a target that another plugin has", "to-hosts A", ["to-hosts CNAME listed", "listed A 192.0.2.1"]],
    ["text behind an alias, without its escapes", "to-text TXT", ["to-text CNAME text", 'text TXT "v=DKIM1; \\195\\169"']],
    ["a long text in parts", "long TXT", [`long TXT "${"x".repeat(255)}" "${"x".repeat(45)}"`]],
    ["a wildcard", "web.*.region A", ["web.*.region A 10.4.0.1", "web.*.region A 10.4.0.2"]],
    ["any", "x1.any.east.region A", ["x1.any.east.region A 10.4.0.1"]],
    ["the good child beside a bad one", "half A", ["half A 10.8.0.1"]],
    ["a name among hundreds of neighbours", "crowded A", ["crowded A 10.0.3.1", "crowded A 10.0.3.2"]],
    ["a PTR", "1.0.0.10.in-addr.arpa PTR", ["1.0.0.10.in-addr.arpa. PTR one"]],
    ["a PTR from a child", "2.0.0.10.in-addr.arpa PTR", ["2.0.0.10.in-addr.arpa. PTR two"]],
    ["apex.dns at the apex", "sky.test A", ["sky.test. A 10.0.2.1"]],
    ["or the apex's own keys", "own.test A", ["own.test. A 10.0.5.1"]],
    ["or the whole zone", "whole.test A", ["whole.test. A 10.0.4.1", "whole.test. A 10.0.4.2"]],
    ["an SRV that names the key", "one SRV", ["one SRV 10 100 80 one"], ["one A 10.0.0.1"]],
    ["one SRV for stripped keys", "app SRV", ["app SRV 10 33 80 app", "app SRV 10 33 0 api.app"], ["app A 10.3.0.1", "app A 10.3.0.2", "api.app A 10.3.0.9"]],
    ["the whole name if targetstrip leaves none", "overshot SRV", ["overshot SRV 10 100 0 a.overshot"], ["a.overshot A 10.3.1.2"]],
    ["SRV from any depth, weighted by priority", "region SRV",
      ["region SRV 10 75 80 x1.web.east.region", "region SRV 20 100 5432 outside.example.", "region SRV 10 25 80 x1.web.west.region"],
      ["x1.web.east.region A 10.4.0.1", "x1.web.west.region A 10.4.0.2", "outside.example. A 192.0.2.1"]],
    ["an MX for an address", "mail MX", ["mail MX 10 a.mail"], ["a.mail A 10.7.0.1"]],
    ["an MX for a name", "www MX", ["www MX 20 one"], ["one A 10.0.0.1"]],
    ["NS from ns.dns", "sky.test NS", ["sky.test. NS a.ns.dns", "sky.test. NS b.ns.dns"], ["a.ns.dns A 10.0.1.1", "b.ns.dns A 10.0.1.2", "b.ns.dns A 10.0.1.3"]],
  ])("gives %s", async ([, question, answer, additional = []]) => {
    const reply = await server.ask(whole(question), { udpSize: 1232 });
    expect(reply).toMatchObject({ rcode: "NOERROR", flags: "qr aa rd", authority: [] });
    expect([brief(reply.answer), brief(reply.additional)]).toEqual([answer, additional]);
  });

  test.for([
    ["no key", "nothing A", "NXDOMAIN"],
    ["the start of a key", "on A", "NXDOMAIN"],
    ["the SOA of no key", "nothing SOA", "NXDOMAIN"],
    ["a wildcard that matches nothing", "cache.*.region A", "NXDOMAIN"],
    ["an alias of nothing", "dangling A", "NXDOMAIN", ["dangling CNAME nothing"]],
    ["another type", "one AAAA", "NOERROR"],
    ["a type that SkyDNS lacks", "one HINFO", "NOERROR"],
    ["an alias of another type", "alias2 AAAA", "NOERROR", ["alias2 CNAME one"]],
    ["an empty value", "empty A", "NOERROR"],
    ["a name with only distant descendants", "region A", "NOERROR"],
    ["the address of a child that is another name", "www AAAA", "NOERROR"],
    ["the text of an underscored child", "pool TXT", "NOERROR"],
    ["an MX without mail", "one MX", "NOERROR"],
    ["an SRV with port -1", "portless SRV", "NOERROR"],
    ["a loop", "ping A", "NOERROR"],
    ["an alias of itself", "self A", "NOERROR"],
    ["a chain of nine", "chain0 A", "NOERROR"],
    ["the PTR of a subnet", "0.0.10.in-addr.arpa PTR", "NOERROR"],
    ["the address of a reverse name", "1.0.0.10.in-addr.arpa A", "NOERROR"],
    ["a child's alias at the apex", "whole.test TXT", "NOERROR"],
    ["NS without ns.dns", "whole.test NS", "NOERROR"],
    ["the apex of an empty zone", "void.test A", "NOERROR"],
  ])("denies %s", async ([, question, rcode, answer = []]) => {
    const reply = await server.ask(whole(question));
    expect(reply).toMatchObject({
      rcode,
      flags: "qr aa rd",
      authority: [expect.stringContaining(" 30 IN SOA ns.dns.")],
    });
    expect(brief(reply.answer)).toEqual(answer);
  });

  test("follows a chain of eight", async () => {
    expect(brief((await server.ask("chain1.sky.test A")).answer).slice(7)).toEqual([
      "chain8 CNAME one",
      "one A 10.0.0.1",
    ]);
  });

  test("has the time for a serial", async () => {
    const [soa] = (await server.ask("sky.test SOA")).answer;
    const [, serial] = soa.match(
      /^sky.test. 30 IN SOA ns.dns.sky.test. hostmaster.sky.test. (\d+) 7200 1800 86400 30$/,
    );
    expect(Math.abs(serial - Date.now() / 1000)).toBeLessThan(60);
  });

  test("truncates a wide name over UDP, and gives all of it over TCP", async () => {
    expect((await server.ask("wide.sky.test A")).flags).toContain("tc");
    expect((await server.ask("wide.sky.test A", { tcp: true })).answer).toHaveLength(300);
  });

  test("fails only the name of a bad value, and logs its key once and never its content", async () => {
    for (const name of ["broken", "broken", "x2.half"]) {
      expect((await server.ask(`${name}.sky.test A`)).rcode).toBe("SERVFAIL");
    }
    expect((await server.ask("sky.test SRV", { tcp: true })).rcode).toBe("NOERROR");
    expect(server.log.filter((line) => /WARNING.*\/sky\//.test(line)).sort()).toEqual([
      '[WARNING] plugin/etcd: the value of "/skydns/test/sky/broken" cannot be used: it is not JSON',
      '[WARNING] plugin/etcd: the value of "/skydns/test/sky/half/x2" cannot be used: "ttl" is not a number',
    ]);
    expect(server.log.join()).not.toContain("hunter2");
  });

  test("sees each change at once, with one read", async () => {
    const before = await etcd.calls("Range");
    for (const host of ["10.0.7.1", "10.0.7.2", "10.0.7.3"]) {
      await etcd.put({ "/skydns/test/sky/moving": { host } });
      expect((await server.ask("moving.sky.test A")).answer).toEqual([`moving.sky.test. 300 IN A ${host}`]);
    }
    expect((await etcd.calls("Range")) - before).toBe(3);
  });

  test("takes a path of several parts", async () => {
    const { ask } = await serveEtcd("path deep//er/");
    expect(await ask("one.sky.test SRV")).toMatchObject({
      answer: ["one.sky.test. 300 IN SRV 10 100 0 one.sky.test."],
      additional: ["one.sky.test. 300 IN A 10.0.6.1"],
    });
  });

  test("passes on other zones, and under fallthrough the names without keys", async () => {
    const { ask } = await serveEtcd("fallthrough sky.test void.test", "whoami");
    const isPassedOn = async (name) => (await ask(`${name} A`)).additional.length > 0;
    const names = ["a.example", "nothing.sky.test", "void.test", "region.sky.test", "nothing.own.test"];
    expect(await Promise.all(names.map(isPassedOn))).toEqual([true, true, true, false, false]);
  });

  describe("leases", () => {
    const ttlsOf = async ({ ask }, name) => (await ask(`${name}.sky.test A`)).message.answer.map(({ ttl }) => ttl);

    beforeAll(async () => {
      const [long, short] = [await etcd.grant(2000), await etcd.grant(25)];
      const host = "10.0.8.1";
      await etcd.put(under("/skydns/test/sky", { l1: { host, ttl: 9000 }, l2: { host }, l3: { host, ttl: 5 } }), long);
      await etcd.put({ "/skydns/test/sky/l4": { host } }, short);
      await etcd.put(
        many(20, (at) => [`/skydns/test/sky/leased/x${at}`, { host: address(at) }]),
        await etcd.grant(200),
      );
    });

    test.for([
      ["", "one", 60, 60],
      ["", "l1", 1900, 2000],
      ["", "l2", 300, 300],
      ["", "l3", 5, 5],
      ["", "l4", 30, 30],
      ["min-lease-ttl 1", "l4", 1, 25],
      ["min-lease-ttl 2m", "l4", 120, 120],
      ["max-lease-ttl 90", "l1", 90, 90],
      ["max-lease-ttl 40", "one", 60, 60],
    ])("with %j, %s has a TTL from %i to %i", async ([option, name, least, most]) => {
      const [ttl] = await ttlsOf(option ? await serveEtcd(option) : server, name);
      expect(ttl).toBeGreaterThanOrEqual(least);
      expect(ttl).toBeLessThanOrEqual(most);
    });

    test("one request serves all the keys of a lease, and later queries", async () => {
      const before = await etcd.calls("LeaseTimeToLive");
      for (let round = 0; round < 3; round++) {
        const ttls = await ttlsOf(server, "leased");
        expect(ttls.filter((ttl) => ttl > 100 && ttl <= 200)).toHaveLength(20);
      }
      expect((await etcd.calls("LeaseTimeToLive")) - before).toBe(1);
    });
  });
});
