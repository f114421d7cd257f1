// Peers that no healthy server would be.
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { askAll, describeFailures } from "../../src/inspect/ask-all.ts";
import { ReplicaError } from "../../src/inspect/replica.ts";
import { findReplicas } from "../../src/inspect/replicas.ts";

const OURS = { "portolan-admin": "1" };

async function replicaThat(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  const closing = new AbortController();
  onTestFinished(() => {
    closing.abort();
    server.close();
    vi.useRealTimers();
  });
  const admin = [{ text: "peer", host: "127.0.0.1", port: server.address().port }];
  const [replica] = await findReplicas({ admin }, undefined, closing.signal);
  return { replica, server };
}

test.for([
  { peer: "another web server", reply: (out) => out.end("{}"), problem: "is not Portolan's admin port" },
  { peer: "another protocol", reply: (out) => out.socket.end("SSH-2.0\r\n"), problem: "is not Portolan's admin port" },
  { peer: "an older server", reply: (out) => out.writeHead(404, OURS).end(), problem: 'too old to know "cache"' },
  { peer: "a refusal", reply: (out) => out.writeHead(429, OURS).end("busy\x1b\n"), problem: "it refused: busy\\x1b" },
  { peer: "a hang-up", reply: (out) => out.socket.destroy(), problem: "it closed the connection" },
])("$peer gives one line", async ({ reply, problem }) => {
  const { replica } = await replicaThat((_, response) => reply(response));
  const { failures } = await askAll([replica], (one) => one.call("cache", { name: "a." }));
  expect(describeFailures(failures)).toEqual([expect.stringContaining(problem)]);
});

test("a stalled server is given up after four seconds", async () => {
  const { replica, server } = await replicaThat(() => {});
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const call = replica.call("cache", { name: "a." });
  await once(server, "request");
  vi.advanceTimersByTime(4000);
  await expect(call).rejects.toThrow("peer: no answer within 4s");
});

test("a reader that pauses is not taken for a silent server", async () => {
  let response = null;
  const { replica } = await replicaThat((_, out) => {
    response = out.writeHead(200, OURS);
    response.write("first");
  });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const chunks = (await replica.stream("tail", {}))[Symbol.asyncIterator]();
  await chunks.next();
  vi.advanceTimersByTime(60_000);
  response.write("second");
  expect(`${(await chunks.next()).value}`).toBe("second");
});

test("many replicas are asked a few at a time, and those with one problem share a line", async () => {
  const replicas = Array.from({ length: 200 }, (_, at) => ({ name: `dns-${at}` }));
  let [open, most] = [0, 0];
  const { answers, failures } = await askAll(replicas, async ({ name }) => {
    most = Math.max(most, ++open);
    await new Promise(setImmediate);
    open--;
    if (name.endsWith("0")) throw new ReplicaError(name, "it is down");
  });
  expect([most, answers.length]).toEqual([12, 180]);
  expect(describeFailures(failures)).toEqual(["dns-0, dns-10, dns-20 and 17 more: it is down"]);
});
