import { expect, onTestFinished, test, vi } from "vitest";
import { says, silence } from "../../support/forwarding.ts";
import { serve } from "../../support/serve.ts";
import { startUpstream } from "../../support/upstream.ts";

const QUICK = "{\nmax_fails 1\nread_timeout 20ms\nhealth_check 10ms\npolicy sequential\n}";
const CORP = { zone: "corp.example." };

let asked = 0;

async function askCorp(server, count) {
  for (let left = count; left > 0; left--) await server.ask(`n${asked++}.corp.example A`);
}

test("an upstream is named with its zone while it is down, and no query is needed to clear that", async () => {
  const [dead, good] = [await startUpstream(), await startUpstream()];
  dead.close();
  const server = await serve(`corp.example {\nforward . ${dead.address} ${good.address} ${QUICK}\n}`);
  const down = (labels) => server.metric("portolan_forward_upstream_down", labels);
  await askCorp(server, 6);
  await expect.poll(() => down({ ...CORP, to: dead.address })).toBe(1);
  expect(down()).toBe(1);
  expect(server.metric("portolan_forward_zone_failing")).toBeUndefined();

  await startUpstream(undefined, { port: dead.port });
  await expect.poll(() => down()).toBeUndefined();
});

test.for([
  { gives: "SERVFAIL", answer: () => ({ rcode: "SERVFAIL" }) },
  { gives: "REFUSED", answer: () => ({ rcode: "REFUSED" }) },
  { gives: "no reply", answer: silence },
])("a zone fails while its upstream gives $gives for it, though other zones work", async ({ answer }) => {
  const upstream = await startUpstream((query) => (query.name.endsWith("corp.example.") ? answer() : {}));
  const to = upstream.address;
  const server = await serve(`forward corp.example ${to} ${QUICK}\nforward . ${to} ${QUICK}`);
  const failing = (labels) => server.metric("portolan_forward_zone_failing", labels);
  await askCorp(server, 2);
  expect(failing()).toBeUndefined();
  await askCorp(server, 3);
  await server.ask("www.example A");
  expect([failing({ ...CORP, to }), failing()]).toEqual([1, 1]);
  expect(server.metric("portolan_forward_failures_total", { ...CORP, to })).toBeGreaterThanOrEqual(5);
  expect(server.metric("portolan_forward_failures_total", { zone: "." })).toBe(0);

  upstream.answer = () => ({ rcode: "NXDOMAIN" });
  await askCorp(server, 1);
  expect(failing()).toBeUndefined();
});

test("a zone stops failing without a query: when its dead upstream is back, or after two minutes", async () => {
  const dead = await startUpstream();
  dead.close();
  const server = await serve(`forward corp.example ${dead.address} ${QUICK}`);
  const failing = () => server.metric("portolan_forward_zone_failing");
  await askCorp(server, 5);
  await expect.poll(() => server.metric("portolan_forward_upstream_down")).toBe(1);
  expect(failing()).toBe(1);
  await startUpstream(() => ({ rcode: "SERVFAIL" }), { port: dead.port });
  await expect.poll(failing).toBeUndefined();

  await askCorp(server, 5);
  expect(failing()).toBe(1);
  const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now() + 121_000);
  onTestFinished(() => clock.mockRestore());
  expect(failing()).toBeUndefined();
  clock.mockRestore();
});

test("a directive that hands its failures to the next is not failing", async () => {
  const [first, second] = [await startUpstream(() => ({ rcode: "REFUSED" })), await startUpstream(says("192.0.2.2"))];
  const server = await serve(`forward . ${first.address} {\nnext REFUSED\n}\nforward . ${second.address}`);
  await askCorp(server, 6);
  expect(server.metric("portolan_forward_failures_total", { to: first.address })).toBe(6);
  expect(server.metric("portolan_forward_zone_failing")).toBeUndefined();
});
