import { createInterface } from "node:readline";
import { expect, onTestFinished, test, vi } from "vitest";
import { DNS_ADDRESS, getJson, kubectl, NODE, rolledOut, script, startKubectl } from "./cluster.ts";

const IN_CLIENT = ["exec", "--stdin", "-n", "e2e-shop", "client", "--"];

export const eventually = (check) => vi.waitFor(check, { timeout: 180_000, interval: 500 });

/** One result for each name, from inside the client Pod. */
export async function ask(method, ...names) {
  return JSON.parse(await kubectl(...IN_CLIENT, ...script("ask"), method, ...names));
}

/** The same, from the server at this address. `lookup` cannot be sent to one. */
export const askAt = (server, method, ...names) => ask(`${method}@${server}`, ...names);

/** The names that the mock upstream has been asked on a port. Port 53 is the node's resolver. */
export async function upstreamSaw(port) {
  const lines = (await kubectl("logs", "-n", "e2e-shop", "upstream")).split("\n").map((line) => line.split(" "));
  return lines.filter(([asked]) => asked === `${port}`).map(([, name]) => name);
}

export async function addressOf(namespace, name) {
  const { spec, status } = await getJson("-n", namespace, name);
  return spec.clusterIP ?? status.podIP;
}

export async function dnsAnswers() {
  const address = await addressOf("e2e-shop", "service/web");
  await eventually(async () => expect(await ask("lookup", "web")).toEqual([address]));
}

/** What the kernel says of the server's process. */
export async function processStatus(namespace, workload) {
  const print = 'fs.readFileSync("/proc/1/status", "utf8")';
  const text = await kubectl("exec", "-n", namespace, workload, "--", NODE, "-p", print);
  return Object.fromEntries(text.split("\n").map((line) => line.split(/:?\s+/)));
}

/** What any cluster DNS owes a Pod. */
export function testLookups() {
  test.for([
    { what: "a Service by its short name", name: "web", namespace: "e2e-shop", object: "service/web" },
    { what: "a Service elsewhere", name: "ledger.e2e-billing", namespace: "e2e-billing", object: "service/ledger" },
    { what: "a StatefulSet member", name: "db-0.db", namespace: "e2e-shop", object: "pod/db-0" },
  ])("a Pod resolves $what", async ({ name, namespace, object }) => {
    expect(await ask("lookup", name)).toEqual([await addressOf(namespace, object)]);
  });

  test("a Pod does not resolve a Service elsewhere by its short name", async () => {
    expect(await ask("lookup", "ledger")).toEqual(["ENOTFOUND"]);
  });

  test("a Pod resolves an SRV record", async () => {
    const expected = [[{ name: "db-0.db.e2e-shop.svc.cluster.local", port: 5432 }]];
    expect(await ask("resolveSrv", "_sql._tcp.db.e2e-shop.svc.cluster.local")).toMatchObject(expected);
  });

  test("a Pod resolves an ExternalName", async () => {
    expect(await ask("resolveCname", "partner.e2e-shop.svc.cluster.local")).toEqual([["partner.example"]]);
    expect(await ask("lookup", "partner")).toEqual(["192.0.2.53"]);
  });

  test("a Pod resolves an outside name through the node's resolver", async () => {
    expect(await ask("lookup", "www.example")).toEqual(["192.0.2.53"]);
  });
}

/**
 * Runs `change` while the client Pod asks each of `servers` steadily, and fails if a lookup goes wrong.
 * Returns the number of lookups. Call it inside a test.
 */
export async function losesNoLookup(change, { sourcePorts = "random", servers = [DNS_ADDRESS] } = {}) {
  const name = "web.e2e-shop.svc.cluster.local";
  const client = startKubectl(...IN_CLIENT, ...script("steady"), name, sourcePorts, ...servers);
  onTestFinished(() => client.kill());
  const lines = createInterface(client.stdout)[Symbol.asyncIterator]();
  await lines.next();

  await change();

  client.stdin.end();
  const counts = JSON.parse((await lines.next()).value);
  const address = await addressOf("e2e-shop", "service/web");
  expect(counts).toEqual({ [address]: expect.any(Number) });
  expect(counts[address]).toBeGreaterThan(100);
  return counts[address];
}

/** Runs `change`, and waits until the Pods that `selector` had before it are gone. */
export async function outlivePods(namespace, selector, change) {
  const pods = async () => (await kubectl("get", "pods", "-n", namespace, "-l", selector, "-o", "name")).match(/.+/g);
  const oldPods = await pods();
  expect(oldPods).not.toBeNull();
  await change();
  await eventually(async () => expect(((await pods()) ?? []).filter((pod) => oldPods.includes(pod))).toEqual([]));
}

export function testRollout(namespace, workload, selector, { sourcePorts = "random" } = {}) {
  test(`a rollout loses no lookup from ${sourcePorts} ports`, async ({ annotate }) => {
    const restart = async () => {
      await kubectl("rollout", "restart", "-n", namespace, workload);
      await rolledOut(namespace, workload);
    };
    await annotate(`${await losesNoLookup(() => outlivePods(namespace, selector, restart), { sourcePorts })} lookups`);
  });
}
