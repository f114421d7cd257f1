import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { portolan } from "../pod/support.ts";
import { freePort } from "../support/scratch.ts";
import { startUpstream } from "../support/upstream.ts";
import { startReplica, startTail, widest } from "./support.ts";

const SOA = "example. 60 IN SOA ns.example. admin.example. 1 60 60 60 60";
const ODD_NAME = `\\027[2j\\010"${"x".repeat(50)}.${"y".repeat(60)}.example.`;
const [WALKER, QUIET] = ["127.0.0.2", "127.0.0.3"];

let [upstream, one, other, both, address] = [];

beforeAll(async () => {
  address = "192.0.2.1";
  upstream = await startUpstream(({ name }) => {
    if (name.startsWith("broken")) return { rcode: "SERVFAIL" };
    if (name.endsWith(".local.")) return { rcode: "NXDOMAIN", authority: [SOA] };
    return { answer: [`${name} 60 IN A ${address}`] };
  });
  [one, other] = await Promise.all([1, 2].map(() => startReplica(`cache\nforward . ${upstream.address}`)));
  both = `${one.flag} ${other.flag}`;
});
afterAll(() => Promise.all([one, other, upstream].map((each) => each.close())));

describe("top", () => {
  beforeAll(async () => {
    for (let round = 0; round < 10; round++) {
      for (const ending of ["shop.svc.cluster.local", "svc.cluster.local", "cluster.local", ""]) {
        await [one, other][round % 2].ask(`API.example.com.${ending}`, { from: WALKER });
      }
    }
    for (const name of ["broken.example", ODD_NAME, ODD_NAME]) await one.ask(name, { from: QUIET });
  });

  test("adds the replicas up by client, and touches no kubeconfig", async () => {
    const { json, stderr } = await portolan(`top ${both} ${one.flag} -o json`, { kubeconfig: "{ not yaml" });
    expect(stderr).toBe("");
    expect(json()).toMatchObject({
      total: 43,
      rows: [
        { key: WALKER, queries: 40, nxdomain: 30, failed: 0 },
        { key: QUIET, queries: 3, nxdomain: 0, failed: 1 },
      ],
    });
  });

  test.for([
    { args: "--by rcode --limit 2", rows: { NXDOMAIN: 30, NOERROR: 12 } },
    { args: "--client ::FFFF:7f00:3", rows: { [ODD_NAME.replace('"', '\\"')]: 2, "broken.example.": 1 } },
  ])("$args", async ({ args, rows }) => {
    const found = (await portolan(`top ${both} ${args} -o json`)).json().rows;
    expect(found.map(({ key, queries }) => [key, queries])).toEqual(Object.entries(rows));
  });

  test("draws bars, says what stands out with the fix, and keeps a client's name harmless", async () => {
    const { stdout } = await portolan(`top ${both} --by name`);
    expect(stdout).toMatch(/^43 queries in the last \S+.* on 2 replicas\n\nNAME /);
    expect(stdout).toMatch(/\napi\.example\.com\. +10 +- +- +23% █+\n/);
    expect(stdout).toMatch(/127\.0\.0\.2: 75% of its queries are search-list misses.*\n(.*\n)? {2}fix: .*ndots/);
    expect(stdout).toContain(`next: portolan top --client ${WALKER} ${both}\n`);
    expect(stdout).not.toContain("\x1b");
    expect(widest(stdout)).toBeLessThanOrEqual(100);
  });

  test("for a client without queries, ends in the command that waits for them", async () => {
    const { stdout } = await portolan(`top ${one.flag} --client 127.0.0.9`);
    expect(stdout).toContain(`portolan tail --client 127.0.0.9 ${one.flag}\n`);
  });

  test("names a replica that does not answer, and shows the rest, as addresses if there is no cluster", async () => {
    const dead = `127.0.0.1:${await freePort()}`;
    const { status, stderr, json } = await portolan(`top --admin ${dead} ${other.flag} --by workload -o json`);
    expect(stderr).toMatch(new RegExp(`^warning: clients stay addresses.*\nwarning: ${dead}: nothing listens.*\n$`));
    expect([status, json().rows[0].key, json().total]).toEqual([0, WALKER, 20]);
  });
});

describe("tail", () => {
  test("gives each matching exchange of each replica as a JSON line, up to --count", async () => {
    const tail = await startTail(`${both} --name Tail.Example --rcode noerror --client ${QUIET} --count 2 -o json`);
    await one.ask("a.tail.example", { from: WALKER });
    await one.ask("broken.tail.example", { from: QUIET });
    await one.ask("retail.example", { from: QUIET });
    await one.ask("b.tail.example", { from: QUIET, tcp: true });
    await tail.shows("stdout", /\n/);
    for (const name of ["c", "d"]) await other.ask(`${name}.tail.example`, { from: QUIET });
    expect(await tail.ended).toBe(0);
    expect(tail.lines()).toEqual([
      {
        time: expect.stringMatching(/^\d{4}-.*Z$/),
        replica: one.admin,
        client: QUIET,
        pod: "",
        transport: "tcp",
        name: "b.tail.example.",
        type: "A",
        rcode: "NOERROR",
        answers: [expect.stringMatching(/^b\.tail\.example\.\s60\sIN\sA\s192\.0\.2\.1$/)],
        ms: expect.any(Number),
        plugin: "forward",
        upstream: upstream.address,
      },
      expect.objectContaining({ replica: other.admin, name: "c.tail.example." }),
    ]);
  });

  test("fits a line to 100 columns, and ends quietly on Ctrl-C", async () => {
    const tail = await startTail(one.flag);
    for (const name of [ODD_NAME, "text.example"]) await one.ask(name);
    await tail.shows("stdout", /127\.0\.0\.1 +NOERROR +[\d.]+ A +text\.example\. → 192\.0\.2\.1/);
    tail.child.kill("SIGINT");
    expect(await tail.ended).toBe(0);
    expect(tail.output.stdout).not.toContain("\x1b");
    expect(widest(tail.output.stdout)).toBeLessThanOrEqual(100);
  });

  test("ends quietly when its reader has left", async () => {
    const tail = await startTail(one.flag);
    tail.child.stdout.destroy();
    await one.ask("text.example");
    expect([await tail.ended, tail.output.stderr]).toEqual([0, "Listening on 1 replica. Ctrl-C stops.\n"]);
  });

  test("names a replica that goes away, and fails when none is left", async () => {
    const brief = await startReplica("whoami");
    const tail = await startTail(brief.flag);
    await brief.close();
    expect(await tail.ended).toBe(1);
    expect(tail.output.stderr).toMatch(new RegExp(`\nwarning: ${brief.admin}: no longer listening: .*\n$`));
  });
});

describe("cache", () => {
  const answers = (name) =>
    Promise.all([one, other].map(async ({ ask }) => (await ask(name)).answer[0].split(/\s/)[4]));

  test("show tells of a disagreement, which flush ends", async () => {
    await one.ask("moving.example");
    address = "192.0.2.2";
    expect(await answers("moving.example")).toEqual(["192.0.2.1", "192.0.2.2"]);
    const { stdout } = await portolan(`cache show Moving.Example ${both}`);
    expect(stdout).toMatch(new RegExp(`${one.admin} +A +\\d+s +\\S+ +${upstream.address} +192.0.2.1\n`));
    expect(stdout).toMatch(
      /replicas disagree on A:\n.*\n.*\n {2}fix: portolan cache flush moving\.example\.( --admin \S+){2}\n$/,
    );

    expect(await portolan(`cache flush MOVING.example. ${both}`)).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("on 2 replicas: 2 answers"),
    });
    expect(await answers("moving.example")).toEqual(["192.0.2.2", "192.0.2.2"]);
    expect((await portolan(`cache show moving.example ${both} -o json`)).json()).toMatchObject({
      disagree: false,
      replicas: [one, other].map(({ admin }) => ({ replica: admin, entries: [{ source: upstream.address }] })),
    });
  });

  test("flush --zone goes on past a replica that is not reached, and then exits with 1", async () => {
    address = "192.0.2.3";
    await Promise.all(["a.zone.example", "ozone.example"].map(answers));
    address = "192.0.2.4";
    const dead = `127.0.0.1:${await freePort()}`;
    const { status, stderr } = await portolan(`cache flush --zone zone.example --admin ${dead} ${both}`);
    expect([status, stderr]).toEqual([1, expect.stringContaining(dead)]);
    expect(await answers("a.zone.example")).toEqual(["192.0.2.4", "192.0.2.4"]);
    expect(await answers("ozone.example")).toEqual(["192.0.2.3", "192.0.2.3"]);
  });
});

test.concurrent.for([
  ["top --since 1h", /15m at most/],
  ["cache flush --all", /give --kubeconfig, or a server's port with --admin/],
  ["tail --rcode nxdomian", /Did you mean NXDOMAIN/],
  ["tail --pod cat/web", /not a kind that has Pods/],
  ["cache flush a.example --all", /one of: a name, --zone/],
])("%s is refused in one line", async ([args, message], { expect }) => {
  const { status, stderr } = await portolan(args);
  expect([status, stderr.split("\n").length]).toEqual([1, 2]);
  expect(stderr).toMatch(message);
});
