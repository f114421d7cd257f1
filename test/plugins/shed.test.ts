import { execFile } from "node:child_process";
import { createSocket } from "node:dgram";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { encodeMessage } from "../../src/dns/encode.ts";
import { queryFor } from "../support/client.ts";
import { describeWithOwnNetwork, inNetworkOf, inOwnNetwork } from "../support/network.ts";
import { startPortolan } from "../support/process.ts";
import { serve } from "../support/serve.ts";
import { metricIn } from "../support/setting.ts";

const SENT = 200;
const dropped = (server, port, reason) =>
  server.metric("coredns_shed_dropped_total", { server: `dns://:${port}`, reason });

/** Sends more than a socket holds within one tick, in which the server in this process cannot read. */
async function overflow(port) {
  const socket = createSocket({ type: "udp4", lookup: (address, _, done) => done(null, address, 4) });
  onTestFinished(() => socket.close());
  const replies = { count: 0 };
  await new Promise((bound) => socket.on("message", () => replies.count++).bind(0, "127.0.0.1", bound));
  const query = Buffer.concat([encodeMessage(queryFor("a.test"))], 30_000);
  for (let count = 0; count < SENT; count++) socket.send(query, port, "127.0.0.1");
  return replies;
}

test.for([
  [". {\nshed now\n}", "takes no arguments"],
  [". {\nshed {\ndepth 5\n}\n}", 'has no option "depth"'],
  [". {\nshed\nshed\n}", "can only be used once"],
  [". tls://.:{$TLS_PORT} {\nshed\n}", "Corefile:2: shed is only for plain DNS"],
  ["https://.:{$PORT} {\nshed\n}", "shed is only for plain DNS"],
])("refuses %j", ([text, message]) => expect(serve(text)).rejects.toThrow(message));

test("is among the enabled plugins", async () => {
  const { metric } = await serve("shed\nprometheus 127.0.0.1:{$METRICS_PORT}\nwhoami");
  expect(metric("coredns_plugin_enabled", { name: "shed" })).toBe(1);
});

test.runIf(process.platform === "linux")(
  "counts each query that its listener drops once, while it is named",
  async () => {
    const corefile = (shed) => `. {\n${shed}\nwhoami\n}\nb.test {\n${shed}\nwhoami\n}\n.:{$OTHER_PORT} {\nwhoami\n}`;
    const server = await serve(corefile(""));
    const { port, ports } = server;
    await overflow(port);
    await server.reload(corefile("shed"));
    expect([dropped(server, port, "query"), dropped(server, port, "response")]).toEqual([0, 0]);

    await server.ask("a.test");
    await overflow(ports.OTHER_PORT);
    const replies = await overflow(port);
    await server.reload(corefile(""));
    await expect.poll(() => replies.count + dropped(server, port, "query")).toBe(SENT);
    expect(replies.count).toBeLessThan(SENT);
    expect(dropped(server, ports.OTHER_PORT, "query")).toBeUndefined();
  },
);

describeWithOwnNetwork("shed", () => {
  test.for([
    { how: "with the addon", noNative: "" },
    { how: "without the addon", noNative: "1" },
  ])("counts a response that the kernel refuses, $how", async ({ noNative }) => {
    const server = await startPortolan("shed\nprometheus 127.0.0.1:{$METRICS_PORT}\nwhoami", {
      env: { PORTOLAN_NO_NATIVE: noNative },
      prefix: inOwnNetwork(
        "ip rule add pref 9 lookup local; ip rule del pref 0; ip rule add pref 1 to 127.0.0.9 prohibit",
      ),
    });
    const script = `
      const socket = require("node:dgram").createSocket("udp4").bind(0, "127.0.0.9");
      const query = Buffer.from("${encodeMessage(queryFor("a.test")).toString("hex")}", "hex");
      socket.send(query, ${server.port}, "127.0.0.1", async () => {
        const scrape = () => fetch("http://127.0.0.1:${server.ports.METRICS_PORT}/metrics").then((got) => got.text());
        await scrape();
        console.log(await scrape());
        socket.close();
      });`;
    const { stdout } = await promisify(execFile)("nsenter", [...inNetworkOf(server), process.execPath, "-e", script]);
    const metric = (name, labels) => metricIn(stdout, name, labels);
    expect(["query", "response"].map((reason) => dropped({ metric }, server.port, reason))).toEqual([0, 1]);
  });
});
