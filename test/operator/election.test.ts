import { spawnSync } from "node:child_process";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Election } from "../../src/controller/election.ts";
import { LineLogger } from "../../src/log/logger.ts";
import { describeWithApiServer } from "../support/api-server.ts";
import { PORTOLAN } from "../support/process.ts";
import { ACCOUNT, LEASE, named, SERVICE, startCluster } from "./cluster.ts";

describeWithApiServer("several operators", () => {
  let cluster: Awaited<ReturnType<typeof startCluster>>;
  const identityOf = (operator) => /leading as (.+)/.exec(operator.log())[1];

  beforeAll(async () => {
    cluster = await startCluster({ "service-cluster-ip-range": "fd00:96::/108,10.96.0.0/12" });
  });
  afterAll(() => cluster?.close());

  async function startPair(leaderOptions) {
    const leader = cluster.startOperator(leaderOptions);
    await leader.logs("leading");
    await cluster.observes(1);
    const standby = cluster.startOperator();
    await standby.logs("standing by");
    return { leader, standby };
  }

  test("hand the Lease over on SIGTERM, and change no object", async () => {
    const { leader, standby } = await startPair();
    expect((await cluster.get(SERVICE)).spec.clusterIPs).toEqual(["fd00:96::a"]);
    const written = await cluster.writesDuring(async () => {
      expect(await leader.stop()).toBe(0);
      expect((await cluster.get(LEASE)).spec.holderIdentity).not.toBe(identityOf(leader));
      await standby.logs("leading");
    });
    expect(written).toEqual([]);
    const spec = { holderIdentity: identityOf(standby), leaseDurationSeconds: 15, leaseTransitions: 1 };
    expect(await cluster.get(LEASE)).toMatchObject({ spec });
    await standby.stop();
  });

  test("a leader rides out a short cut, and gives up in a long one before another leads", {
    timeout: 90_000,
  }, async () => {
    const proxy = await cluster.proxy();
    const { leader, standby } = await startPair({ port: proxy.port });
    proxy.cut();
    await cluster.delete(ACCOUNT);
    proxy.restore();
    await leader.logs("Created ServiceAccount");

    proxy.silence();
    await cluster.delete(ACCOUNT);
    expect(await leader.exited).toBe(1);
    expect(leader.log()).toContain("could not renew the Lease for 10 s");
    expect(standby.log()).not.toContain("leading");
    expect(await cluster.get(ACCOUNT)).toBeUndefined();
    await standby.logs("Created ServiceAccount");
    await standby.stop();
  });

  test("a leader whose Lease is taken stops, and a standby leaves it alone", async () => {
    const { leader, standby } = await startPair();
    await cluster.patch(LEASE, { spec: { holderIdentity: "other" } });
    expect(await leader.exited).toBe(1);
    expect(await standby.stop()).toBe(0);
    expect((await cluster.get(LEASE)).spec.holderIdentity).toBe("other");
  });

  test("the Lease is given up even if a renewal that was cut off lands meanwhile", async () => {
    const lease = named(LEASE.apiVersion, LEASE.kind, LEASE.metadata.name, "late");
    let lateRenewals = 0;
    const client = {
      get: (...args) => cluster.client.get(...args),
      create: (...args) => cluster.client.create(...args),
      async update(...args) {
        if (lateRenewals++ === 0) await cluster.patch(lease, { spec: { renewTime: "2030-01-01T00:00:00.000000Z" } });
        return cluster.client.update(...args);
      },
    };
    const { signal } = new AbortController();
    const election = new Election({ client, log: new LineLogger(() => {}), signal }, lease.metadata);
    expect(await election.win()).toBe(true);
    await election.resign();
    expect((await cluster.get(lease)).spec.holderIdentity).toBe("");
  });

  test("a missing Namespace is created", async () => {
    const operator = cluster.startOperator({ kubeconfig: cluster.kubeconfig, args: ["--namespace", "fresh"] });
    await operator.logs("Created DaemonSet fresh/dns-default");
    const { labels } = (await cluster.get(named("v1", "Namespace", "fresh"))).metadata;
    expect(labels["app.kubernetes.io/managed-by"]).toBe("portolan-operator");
  });
});

test.for([
  [[], "--image"],
  [["--image", ""], "image reference"],
  [["--image", "a", "--namespace", "A/b"], "lower-case letters"],
  [["--image", "a", "--health-address", "8081"], "like :8081"],
  [["--image", "a", "--image-pull-secret", "a,b"], "one Secret"],
  [["monitoring", "--label", "release"], "release=prometheus"],
  [["--image", "a"], "not running in a Pod"],
  [["--image", "a", "--kubeconfig", "absent"], "cannot read absent"],
])("portolan operator %j stops with one line about %s", ([args, text]) => {
  const { status, stderr } = spawnSync(process.execPath, [PORTOLAN, "operator", ...args], { env: {} });
  expect(status).toBe(1);
  expect(String(stderr).trim().split("\n")).toEqual([expect.stringContaining(text)]);
});
