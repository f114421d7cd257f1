import { afterAll, beforeAll, expect, test } from "vitest";
import { withReplicas } from "../../src/inspect/replicas.ts";
import { glibc } from "../../src/pod/lookup/glibc.ts";
import { tracedNameserver } from "../../src/pod/lookup/traced-nameserver.ts";
import { walk } from "../../src/pod/lookup/walk.ts";
import { throughReplicas } from "../../src/pod/replica-route.ts";
import { startPortolan } from "../support/process.ts";
import { freePort } from "../support/scratch.ts";
import { startUpstream } from "../support/upstream.ts";
import { EXAMPLE_CLUSTER, idsOf, pod, portolan } from "./support.ts";

const replicas = [];

async function startReplica(number) {
  const upstream = await startUpstream(({ name, type }) => {
    if (name === "broken.example." || (name === "half.example." && number === 2)) return { rcode: "SERVFAIL" };
    const ends = name === "moved.example." ? [number] : [number, 3 - number];
    return { answer: type === "A" ? ends.map((end) => `${name} ${60 * number} IN A 192.0.2.${end}`) : [] };
  });
  const admin = `127.0.0.1:${await freePort()}`;
  // By default a SERVFAIL is kept for 5 s, and on a busy machine the command can take longer to start.
  const corefile = `. {\nacl {\nblock net 10.244.9.0/24\n}\ncache {\nservfail 5m\n}\nforward . ${upstream.address}\n}`;
  return { upstream, admin, server: await startPortolan(corefile, { args: ["-admin", admin] }) };
}

beforeAll(async () => replicas.push(...(await Promise.all([1, 2].map(startReplica)))));
afterAll(() => Promise.all(replicas.flatMap(({ server, upstream }) => [server.close(), upstream.close()])));

function explain(args, admins = [replicas[0].admin], files = {}) {
  const source = args.includes("-f ") ? "" : " --resolv-conf resolv.conf";
  const line = `explain ${args}${source} ${admins.map((admin) => `--admin ${admin}`).join(" ")}`;
  return portolan(line, { "resolv.conf": "options timeout:20\n", ...files });
}

const ofBoth = (name) =>
  explain(
    `${name} --each-replica -o json`,
    replicas.map(({ admin }) => admin),
  );

test.concurrent("--trace has each step, and the route is told", async () => {
  const { route, steps } = (await explain("traced.example. --type A --trace -o json")).json();
  expect(route).toMatchObject({ via: "admin-port", replica: replicas[0].admin });
  expect(steps[0].queries[0].trace).toMatchObject([
    { kind: "block", zone: "." },
    { kind: "cache", result: "miss" },
    { kind: "rule", plugin: "forward", at: "Corefile:8" },
    { kind: "upstream", upstream: replicas[0].upstream.address, rcode: "NOERROR" },
    { kind: "answer", plugin: "forward" },
  ]);
});

test.concurrent("an upstream is named for a failure that the cache repeats", async () => {
  const [{ server, upstream }] = replicas;
  await server.ask("broken.example. A");
  const { status, stdout } = await explain("broken.example. --type A --trace");
  expect(status).toBe(1);
  expect(stdout).toContain(`cache     hit: SERVFAIL from ${upstream.address}`);
  expect(stdout).toContain(`Upstream ${upstream.address} answered SERVFAIL`);
  expect(stdout.replace(/\s+/g, " ")).toMatch(/fix: .* portolan cache flush broken\.example\. --admin \S+ $/);
});

test.concurrent("the server answers as for the Pod's address", async () => {
  const files = { "pod.yaml": { ...pod(), status: { podIP: "10.244.9.1" } } };
  expect(idsOf(await explain("any.example. -f pod.yaml -o json", undefined, files))).toContain("acl-denied");
});

test.concurrent("order and TTLs are no disagreement", async () => {
  expect(idsOf(await ofBoth("same.example."))).toEqual(["found", "replicas-agree"]);
});

test.concurrent("other addresses are one", async () => {
  const { text } = (await ofBoth("moved.example.")).json().verdicts.find(({ id }) => id === "replicas-disagree");
  expect(text).toContain(`${replicas[0].admin} gave 192.0.2.1; ${replicas[1].admin} gave 192.0.2.2`);
});

test.concurrent("one replica that fails is the one that is explained", async () => {
  const result = await ofBoth("half.example.");
  expect(idsOf(result)).toEqual(["failed", "replicas-disagree", "upstream-failed", "server-failed"]);
  expect(result.json().replicas.map((replica) => replica.result)).toEqual(["found", "failed"]);
});

test.concurrent("a replica that is not there is named, and the next is asked", async () => {
  const gone = `127.0.0.1:${await freePort()}`;
  const line = expect.stringMatching(`^(warning: )?${gone}: nothing listens[^\n]*\n$`);
  expect(await explain("any.example.", [gone, replicas[0].admin])).toMatchObject({ status: 0, stderr: line });
  expect(await explain("any.example.", [gone])).toMatchObject({ status: 1, stdout: "", stderr: line });
});

test("the replica is one that the DNS Service would send the Pod to", async () => {
  const client = { resolver: glibc, config: glibc.read(""), types: ["A"] };
  const pending = {
    serversWith: (server, name) => [tracedNameserver(name, server)],
    run: async (servers) => ({ walk: await walk("any.example.", { ...client, servers }) }),
  };
  const admin = replicas.map((one, at) => ({ text: `dns-${at}`, host: "127.0.0.1", port: +one.admin.split(":")[1] }));
  const behind = (readiness) => {
    const endpoints = Object.entries(readiness).map(([pod, isReady]) => ({ pod, isReady, ports: new Map() }));
    const dns = { name: "kube-dns", ports: [], endpoints };
    return withReplicas({ admin }, (found) => throughReplicas(pending, { replicas: found, dns }, []));
  };
  expect(await behind({ "dns-0": false, "dns-1": true })).toMatchObject({
    route: { replica: "dns-1" },
    idleDnsService: undefined,
  });
  expect(await behind({ "dns-0": false })).toMatchObject({ idleDnsService: { name: "kube-dns" } });
  await expect(behind({ coredns: true })).rejects.toThrow("none of the DNS Pods found is behind");
});

test.concurrent("the longest names fit 100 columns", async () => {
  const name = `${"a".repeat(60)}.`.repeat(3);
  const { stdout } = await portolan(`explain ${name}example -f ${EXAMPLE_CLUSTER} -n shop --trace`);
  expect(stdout.replace(/\s/g, "")).toContain(`${name}example.shop.svc.cluster.local.`);
  expect(stdout.split("\n").filter((line) => line.length > 100)).toEqual([]);
});
