// The chart as the cluster's only DNS, beginning with the release that users have.
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectStubsServed, imageValues, release, stubValues } from "./chart.ts";
import { apply, DNS_ADDRESS, getJson, kubectl, rolledOut } from "./cluster.ts";
import { addressOf, askAt, dnsAnswers, eventually, losesNoLookup, outlivePods, testLookups } from "./lookups.ts";
import { restartWithoutApiServer } from "./outage.ts";
import { RELEASED_IMAGE, unpackReleased } from "./released.ts";

const WEB = "web.e2e-shop.svc.cluster.local";
const main = release("kube-system", "dns", { service: { clusterIP: DNS_ADDRESS } });
/** Keeps the released defaults, and so has no snapshot. Its upgrade turns `isolate` on. */
const side = release("e2e-side", "side", { replicaCount: 1 });
const released = unpackReleased();
const serverIn = ({ spec, status }) => `${status.podIP}:${spec.containers[0].ports[0].containerPort}`;

beforeAll(async () => {
  await kubectl("create", "namespace", side.namespace);
  const image = imageValues(RELEASED_IMAGE);
  await Promise.all([main, side].map((each) => each.upgrade({ image }, { chart: join(released.deploy, "chart") })));
  await dnsAnswers();
});

afterAll(async () => {
  released.remove();
  await Promise.all([main.remove(), side.remove()]);
  await kubectl("delete", "namespace", side.namespace, "--wait=false");
});

test("releases of the released chart upgrade in place, and lose no lookup", async ({ annotate }) => {
  // The hardest Service to join: it asks for ports by names other than the chart's.
  const ports = ["UDP", "TCP"].map((protocol) => {
    const name = `${protocol.toLowerCase()}-53`;
    return { name, protocol, port: 53, targetPort: name };
  });
  const metadata = { name: "named", namespace: side.namespace };
  await apply({ apiVersion: "v1", kind: "Service", metadata, spec: { selector: { app: "named" }, ports } });

  const upgrades = () =>
    Promise.all([
      outlivePods(main.namespace, main.selector, async () => main.upgrade(await stubValues())),
      outlivePods(side.namespace, side.selector, () =>
        side.upgrade({ replaces: "named", isolate: { enabled: true } }, { flags: ["--reuse-values"] }),
      ),
    ]);
  const servers = [DNS_ADDRESS, await addressOf(side.namespace, "service/side")];
  await annotate(`${await losesNoLookup(upgrades, { servers })} lookups`);
  const named = await addressOf(side.namespace, "service/named");
  expect(await askAt(named, "resolve4", WEB)).toEqual([[await addressOf("e2e-shop", "service/web")]]);
});

testLookups();

test("with isolate, a Pod resolves its own Namespace's Service and the API server's, and not another tenant's", async () => {
  const names = [WEB, "kubernetes.default.svc.cluster.local", "ledger.e2e-billing.svc.cluster.local"];
  const [web, api, ledger] = await askAt(DNS_ADDRESS, "resolve4", ...names);
  expect([web, api, ledger]).toEqual(names.map(() => [expect.any(String)]));
  const isolating = await addressOf(side.namespace, "service/side");
  expect(await askAt(isolating, "resolve4", ...names)).toEqual([web, api, "ENOTFOUND"]);
});

test("stub domains on 53, on 5353 and with no port are served, and the default upstream never sees their names", () =>
  expectStubsServed());

test.for([
  { fault: "cannot load", values: { extraDirectives: "forwrad . 192.0.2.1" }, cause: /forwrad.*did you mean/ },
  {
    fault: "needs a right that it lacks",
    values: {
      corefile: ". {\nhealth\nready\nkubernetes cluster.local {\npods verified\n}\n}",
      trial: { timeoutSeconds: 1 },
    },
    cause: /cannot list pods.*it waits for kubernetes/s,
  },
])("an upgrade to a Corefile that $fault fails, says why, and leaves nothing behind", async ({ values, cause }) => {
  const state = async () => ({
    files: (await getJson("-n", main.namespace, "configmap/dns")).data,
    objects: await kubectl(
      "get",
      "clusterroles,clusterrolebindings,serviceaccounts,configmaps",
      "-n",
      main.namespace,
      "-l",
      main.selector,
      "-o",
      "name",
    ),
  });
  const before = await state();
  await expect(main.upgrade(values)).rejects.toThrow(cause);
  expect(await state()).toEqual(before);
});

test("a Pod that is deleted after those upgrades comes back and serves", async () => {
  const before = (await main.pods()).map(({ metadata }) => metadata.name);
  await kubectl("delete", "pod", "-n", main.namespace, before[0], "--wait=false");
  const isNew = ({ metadata }) => !before.includes(metadata.name);
  const address = await addressOf("e2e-shop", "service/web");
  await eventually(async () => {
    const pod = (await main.pods()).find(isNew);
    expect(pod.status.containerStatuses).toMatchObject([{ ready: true, restartCount: 0 }]);
    expect(await askAt(serverIn(pod), "resolve4", WEB, "a.usual.example")).toEqual([[address], ["192.0.2.1"]]);
  });
  await rolledOut(main.namespace, "deployment/dns");
});

test.concurrent.for([
  { does: "still answers, with default values", chart: main, hasRecords: true },
  { does: "fails, with no snapshot", chart: side, hasRecords: false },
])("a container that restarts while the API server is away $does", async ({ chart, hasRecords }, { expect }) => {
  const [pod] = await chart.pods();
  await restartWithoutApiServer(pod);
  const expected = hasRecords ? [await addressOf("e2e-shop", "service/web")] : "ESERVFAIL";
  expect(await askAt(serverIn(pod), "resolve4", WEB)).toEqual([expected]);
});
