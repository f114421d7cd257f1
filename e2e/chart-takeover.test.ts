// The chart behind kube-dns, in place of a real CoreDNS. Each test goes on from the one before.
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectStubsServed, release, stubValues } from "./chart.ts";
import { DNS_ADDRESS, getJson, kubectl } from "./cluster.ts";
import { testComparison } from "./comparison.ts";
import { installKubeDns, kubeDnsPods, removeKubeDns, restoreCoreDns, retireCoreDns } from "./kube-dns.ts";
import { addressOf, losesNoLookup, outlivePods, processStatus } from "./lookups.ts";

const REFUSAL = "these Pods are the only ready ones behind kube-system/kube-dns";
const replaces = "kube-dns";
const chart = release("kube-system", "dns");
const second = release("kube-system", "second", { replaces, replicaCount: 1 });
const live = {};

/** Whose Pods are ready behind kube-dns. */
const serving = async () => [...new Set((await kubeDnsPods()).map((pod) => pod.split("-")[0]))].sort();
const replacePods = (values) =>
  outlivePods(chart.namespace, chart.selector, () => chart.upgrade({ ...live.stubs, ...values }));

/** A client asks both kube-dns and the chart's own Service throughout. */
function step(name, change) {
  test(`${name}, and loses no lookup`, async ({ annotate }) => {
    const servers = [DNS_ADDRESS, await addressOf("kube-system", "service/dns")];
    await annotate(`${await losesNoLookup(change, { servers })} lookups`);
  });
}

beforeAll(async () => {
  live.stubs = await stubValues();
  // First, so that the chart's Service cannot be given its address.
  await installKubeDns();
  live.service = await getJson("-n", "kube-system", "service/kube-dns");
  await chart.upgrade(live.stubs);
});

afterAll(() => Promise.all([chart.remove(), second.remove(), removeKubeDns()]));

testComparison("svc/dns");

step("the chart joins kube-dns and takes over from CoreDNS", () =>
  outlivePods(chart.namespace, chart.selector, async () => {
    expect(await serving()).toEqual(["coredns"]);
    await chart.upgrade({ ...live.stubs, replaces });
    expect(await serving()).toEqual(["coredns", "dns"]);
    await retireCoreDns();
    expect(await serving()).toEqual(["dns"]);
  }),
);

test("it serves port 53 with no capability, and every stub domain", async () => {
  const status = await processStatus("kube-system", "deployment/dns");
  expect(status).toMatchObject({ Uid: "65532", NoNewPrivs: "1", CapBnd: "0".repeat(16) });
  await expectStubsServed();
});

step("it refuses to leave while it is alone, is upgraded", () =>
  outlivePods(chart.namespace, chart.selector, async () => {
    await chart.upgrade({ ...live.stubs, replaces, podAnnotations: { upgraded: "yes" } });
    // These run while the old Pods drain.
    await expect(chart.upgrade(live.stubs)).rejects.toThrow(REFUSAL);
    await expect(chart.helm("rollback", ["1"])).rejects.toThrow(REFUSAL);
    await expect(chart.helm("uninstall", [])).rejects.toThrow(REFUSAL);
    expect(await serving()).toEqual(["dns"]);
  }),
);

step("it gives kube-dns back, by an upgrade or by an uninstall", async () => {
  await Promise.all([restoreCoreDns(), second.upgrade()]);
  expect(await serving()).toEqual(["coredns", "dns", "second"]);
  await Promise.all([
    replacePods({}),
    outlivePods(second.namespace, second.selector, () => second.helm("uninstall", [])),
  ]);
  expect(await serving()).toEqual(["coredns"]);
});

test("kube-dns was never written, and the hooks have left no rights", async () => {
  expect(await getJson("-n", "kube-system", "service/kube-dns")).toEqual(live.service);
  const kinds = "clusterrolebindings,rolebindings,serviceaccounts";
  const left = await kubectl("get", kinds, "-n", "kube-system", "-l", "app.kubernetes.io/name=portolan", "-o", "name");
  expect(left.match(/(?<=\/).+/g)).toEqual(["kube-system:dns", "dns"]);
});
