import { afterAll, beforeAll, expect, test } from "vitest";
import { portolan } from "../test/pod/support.ts";
import { getJson, KUBECONFIG, kubectl, rolledOut, run } from "./cluster.ts";
import { installKubeDns, kubeDnsPods, removeKubeDns, restoreCoreDns, retireCoreDns } from "./kube-dns.ts";
import { ask, eventually, losesNoLookup, outlivePods } from "./lookups.ts";
import { condition, installOperator, NAMESPACE, patchSpec, removeOperatorAndDns } from "./operator.ts";

const ADOPTED_PODS = "operator.portolan.dev/daemonset=portolan-dns";
const DAEMON_SET = "daemonset/portolan-dns";

const adoptionBecomes = (reason) => eventually(async () => expect((await condition("Adopted")).reason).toBe(reason));
const scaleOperator = (replicas) =>
  kubectl("scale", "-n", NAMESPACE, "deployment/portolan-operator", `--replicas=${replicas}`);
const serviceVersion = async () => (await getJson("-n", "kube-system", "service/kube-dns")).metadata.resourceVersion;

beforeAll(() => installKubeDns());

afterAll(() => Promise.all([removeOperatorAndDns(), removeKubeDns()]));

async function takeOver() {
  await installOperator({ folders: ["deploy", "deploy/adopt"] });
  await eventually(async () => expect((await condition("Degraded")).reason).toBe("ClusterIPInUse"));
  expect((await condition("Available")).reason).toBe("AnotherDNSServes");
  const imported = await portolan(["operator", "import", "--kubeconfig", KUBECONFIG]);
  expect(imported).toMatchObject({ status: 0, stderr: "" });
  await run("kubectl", ["apply", "--server-side", "-f", "-"], imported.stdout);
  await adoptionBecomes("OldDNSCanBeScaledDown");
  await retireCoreDns();
  await adoptionBecomes("AsExpected");

  const { items } = await getJson("pods", "-n", "kube-system", "-l", ADOPTED_PODS);
  expect(await kubeDnsPods()).toEqual([items[0].metadata.name]);
  // What NetworkPolicies name.
  expect(items[0].metadata.labels["k8s-app"]).toBe("kube-dns");
  expect(items[0].spec.containers[0].ports).toContainEqual({ name: "dns", containerPort: 53, protocol: "UDP" });
  expect(await ask("lookup", "www.example")).toEqual(["192.0.2.53"]);
  expect(await kubectl("get", "daemonsets,services", "-n", NAMESPACE, "-o", "name")).toBe("");
}

/** The operator changes the Pods, and is gone before the first has been replaced. */
async function upgrade() {
  await outlivePods("kube-system", ADOPTED_PODS, async () => {
    await patchSpec({ resources: { limits: { memory: "200Mi" } } });
    await eventually(async () => expect((await getJson("-n", "kube-system", DAEMON_SET)).metadata.generation).toBe(2));
    await scaleOperator(0);
    await rolledOut("kube-system", DAEMON_SET);
  });
  await scaleOperator(2);
}

async function giveBack() {
  await patchSpec({ service: null });
  await adoptionBecomes("GivingBack");
  expect((await condition("Adopted")).message).toContain("Scale the old Deployment up");
  expect(await kubeDnsPods()).toEqual([expect.stringMatching(/^portolan-dns-/)]);
  await restoreCoreDns();
  await eventually(async () => expect(await condition("Adopted")).toBeUndefined());
  const left = await kubectl("get", "-n", "kube-system", "daemonsets,pods,configmaps,serviceaccounts", "-o", "name");
  expect(left).not.toContain("portolan");
}

test("the operator takes over kube-dns, is upgraded and gives it back, and no lookup is lost", {
  timeout: 600_000,
}, async ({ annotate }) => {
  const before = await serviceVersion();
  const lookups = await losesNoLookup(async () => {
    await takeOver();
    await upgrade();
    await giveBack();
  });
  await annotate(`${lookups} lookups`);
  expect(await serviceVersion()).toBe(before);
});
