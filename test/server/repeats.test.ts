// The real process, in which the addon answers a repeated datagram without entering JavaScript.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { encodeMessage } from "../../src/dns/encode.ts";
import { queryFor } from "../support/client.ts";
import { startPortolan } from "../support/process.ts";
import { CLUSTER_NAME, startStock, stockCorefile } from "../support/stock.ts";
import { cluster } from "./memo-cluster.ts";

const OVER_CLUSTER = "loadbalance\nkubernetes cluster.local {\nmanifests cluster.json\n}";
const lastWord = (record) => record.split(" ").at(-1);

test.for([false, true])("each repeat has its own id, and its own order of addresses (tcp: %s)", async (tcp) => {
  const { ask } = await startPortolan(OVER_CLUSTER, { files: { "cluster.json": cluster(1) } });
  const orders = new Set();
  for (let id = 0; id < 600; id++) {
    const { message, answer } = await ask("db.shop.svc.cluster.local. A", { id, tcp });
    expect(message.id).toBe(id);
    expect(answer.map(lastWord).sort()).toEqual([1, 2, 3, 4].map((last) => `10.244.1.${last}`));
    orders.add(answer.join());
  }
  expect(orders.size).toBe(24);
});

test("a repeat's TTL counts down, and its end sends the query upstream", async () => {
  const { ask, upstream } = await startStock(stockCorefile().replace("cache 30", "cache {\nsuccess 10 3 0\n}"));
  const asked = () => upstream.queries.filter(({ name }) => name === "a.example.").length;
  const seen = [];
  while (asked() < 2) {
    const sentAtMs = await sleep(20).then(() => performance.now());
    const [{ ttl }] = (await ask("a.example. A")).message.answer;
    seen.push({ ttl, sentAtMs, answeredAtMs: performance.now() });
  }
  // The server read its clock at some moment of each exchange, however long that took.
  const [first, last] = [seen.shift(), seen.pop()];
  const ttlAfter = (ms) => 3 - Math.floor(ms / 1000);
  for (const { ttl, sentAtMs, answeredAtMs } of seen) {
    expect(ttl).toBeGreaterThanOrEqual(Math.max(1, ttlAfter(answeredAtMs - first.sentAtMs)));
    expect(ttl).toBeLessThanOrEqual(ttlAfter(sentAtMs - first.answeredAtMs));
  }
  expect([first.ttl, last.ttl]).toEqual([3, 3]);
  expect(last.answeredAtMs - first.sentAtMs).toBeGreaterThanOrEqual(3000);
});

test("a repeat leaves from the address that was asked", async () => {
  const { ask } = await startStock();
  // The client's socket is connected, and takes a reply from nowhere else.
  for (const server of ["127.0.0.1", "127.0.0.7", "::1", "127.0.0.8", "::1"]) {
    expect((await ask(`${CLUSTER_NAME} A`, { server })).answer).toHaveLength(1);
  }
});

test("every repeat is counted and logged, with its own client and id", async () => {
  const corefile = stockCorefile('log cluster.local "line {remote}:{port} {>id} {name} {rcode} {duration}"');
  const { port, log, logged, metric } = await startStock(corefile);
  const socket = createSocket("udp4");
  onTestFinished(() => socket.close());
  await once(socket.bind(0, "127.0.0.9"), "listening");
  const total = 3000;
  // Bursts, which fill the addon's journal sooner than it is read by the clock.
  for (let first = 0; first < total; first += 50) {
    let missing = 50;
    const answered = new Promise((resolve) => socket.on("message", () => --missing === 0 && resolve()));
    for (let id = first; id < first + 50; id++) {
      socket.send(encodeMessage(queryFor(`${CLUSTER_NAME} A`, { id })), port, "127.0.0.1");
    }
    await answered;
    socket.removeAllListeners("message");
  }

  await logged(/ line /, total);
  const lines = log.filter((line) => line.includes(" line ")).map((line) => line.replace(/ 0\.\d+s$| 0s$/, ""));
  const client = `127.0.0.9:${socket.address().port}`;
  expect(lines).toEqual(
    Array.from({ length: total }, (_, id) => `[INFO] line ${client} ${id} ${CLUSTER_NAME} NOERROR`),
  );
  expect(await metric("coredns_dns_requests_total", { type: "A", proto: "udp", family: "1" })).toBe(total);
  expect(await metric("coredns_dns_responses_total", { rcode: "NOERROR", plugin: "kubernetes" })).toBe(total);
  const requests = await metric("coredns_dns_requests_total");
  expect(await metric("coredns_dns_request_duration_seconds_count")).toBe(requests);
  expect(await metric("coredns_dns_response_size_bytes_count")).toBe(requests);
});

test("the last repeats are logged before the process ends", async () => {
  const { ask, child, exited, log } = await startStock(stockCorefile("log cluster.local"));
  for (let count = 0; count < 5; count++) await ask(`${CLUSTER_NAME} A`);
  child.kill("SIGINT");
  await exited;
  expect(log.filter((line) => line.includes(CLUSTER_NAME))).toHaveLength(5);
});

test("time spent waiting for queries does not count as work", async () => {
  const { metric } = await startStock();
  const busySeconds = () => metric("nodejs_eventloop_active_seconds_total");
  const [before, startedAtMs] = [await busySeconds(), performance.now()];
  await sleep(2000);
  const busy = (await busySeconds()) - before;
  expect(busy).toBeGreaterThan(0);
  expect(busy).toBeLessThan((performance.now() - startedAtMs) / 2000);
});
