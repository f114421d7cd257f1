// What the tests of the chart share.
import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import { getJson, IMAGE, kubectl, run } from "./cluster.ts";
import { ask, upstreamSaw } from "./lookups.ts";

export function imageValues(image) {
  const [, repository, tag, digest] = /^(.+?)(?::([\w.-]+))?(?:@(.+))?$/.exec(image);
  return { repository, tag, digest };
}

/** A release whose objects have its own name. `values` are given with each upgrade. */
export function release(namespace, name, values = {}) {
  const helm = (command, args, input) => run("helm", [command, name, "--namespace", namespace, ...args], input);
  const selector = `app.kubernetes.io/name=portolan,app.kubernetes.io/instance=${name}`;
  const all = { image: imageValues(IMAGE), fullnameOverride: name, ...values };
  return {
    namespace,
    selector,
    helm,
    /** Installs it if need be, and waits for the rollout. */
    async upgrade(more = {}, { chart = "deploy/chart", flags = [] } = {}) {
      await helm("upgrade", [chart, "--install", "--values", "-", ...flags], JSON.stringify({ ...all, ...more }));
      await kubectl("rollout", "status", "-n", namespace, `deployment/${name}`, "--timeout=180s");
    },
    /** Those that have not been told to end. */
    async pods() {
      const { items } = await getJson("pods", "-n", namespace, "-l", selector);
      return items.filter(({ metadata }) => !metadata.deletionTimestamp);
    },
    /** Asks no guard, and waits for no lameduck time. */
    async remove() {
      await helm("uninstall", ["--no-hooks", "--ignore-not-found"]);
      await kubectl("delete", "jobs,pods", "-n", namespace, "-l", `app.kubernetes.io/instance=${name}`, "--now");
    },
  };
}

/** Each is written in another way, and goes to this port of the mock upstream. */
const STUB_PORTS = { usual: 5301, high: 5302, bare: 5303, line: 5301, value: 5302 };

export async function stubValues() {
  const node = (await getJson("-n", "e2e-shop", "pod/upstream")).status.hostIP;
  const block = (zone, port) => `${zone}.example${port} {\n  forward . ${node}:${STUB_PORTS[zone]}\n}\n`;
  return {
    extraServerBlocks: block("usual", ":53") + block("high", ":5353") + block("bare", ""),
    extraDirectives: `forward line.example ${node}:${STUB_PORTS.line}`,
    stubDomains: { "value.example": [`${node}:${STUB_PORTS.value}`] },
  };
}

export async function expectStubsServed() {
  const label = randomUUID();
  const stubs = Object.entries(STUB_PORTS).map(([zone, port]) => ({ name: `${label}.${zone}.example`, port }));
  const answers = await ask("lookup", ...stubs.map(({ name }) => `${name}.`), `${label}.example.`);
  expect(answers).toEqual([...stubs.map(({ port }) => `192.0.2.${port - 5300}`), "192.0.2.53"]);
  for (const { name, port } of stubs) expect(await upstreamSaw(port)).toContain(name);
  const seenByDefault = (await upstreamSaw(53)).filter((name) => name.startsWith(label));
  expect([...new Set(seenByDefault)]).toEqual([`${label}.example`]);
}
