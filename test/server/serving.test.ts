import { createSocket } from "node:dgram";
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { encodeMessage } from "../../src/dns/encode.ts";
import { PATIENT } from "../cluster/support.ts";
import { queryFor } from "../support/client.ts";
import { startPortolan } from "../support/process.ts";
import { openFiles } from "../support/stock.ts";
import { startUpstream } from "../support/upstream.ts";

describe.for([
  { udp: "the addon", env: { PORTOLAN_NO_NATIVE: "" } },
  { udp: "node:dgram", env: { PORTOLAN_NO_NATIVE: "1" } },
])("through $udp", ({ env }) => {
  test.for([
    { server: "127.0.0.1", tcp: false, record: "A 127.0.0.1" },
    { server: "127.0.0.1", tcp: true, record: "A 127.0.0.1" },
    { server: "::1", tcp: false, record: "AAAA ::1" },
    { server: "::1", tcp: true, record: "AAAA ::1" },
  ])("answers at $server, tcp $tcp", async ({ record, ...options }) => {
    const { ask, log } = await startPortolan("whoami", { env });
    expect((await ask("Example.org. A", options)).additional[0]).toBe(`Example.org. 0 IN ${record}`);
    expect(log.some((line) => line.includes("node:dgram"))).toBe(env.PORTOLAN_NO_NATIVE === "1");
  });

  test("forwards", async () => {
    const upstream = await startUpstream();
    const { ask } = await startPortolan(`forward . ${upstream.address}`, { env });
    expect((await ask("example.org. A")).answer).toEqual(["example.org. 60 IN A 192.0.2.1"]);
  });

  test("replies from the address that was asked", async () => {
    const { ask } = await startPortolan("whoami", { env });
    // The client's socket is connected, so it would not see a reply from any other.
    expect((await ask("example.org. A", { server: "127.0.0.9" })).rcode).toBe("NOERROR");
  });

  test.for([
    { order: ["", "bind 127.0.0.1"] },
    { order: ["bind 127.0.0.1", ""] },
    { order: ["bind 127.0.0.1", "bind 0.0.0.0 ::"] },
  ])("a bound address hides the zones of an unbound block: $order", async ({ order }) => {
    const blocks = order.map((bind) => `${bind.includes("127") ? "bound" : "unbound"}.test {\n${bind}\nwhoami\n}`);
    const { ask } = await startPortolan(blocks.join("\n"), { env });
    for (const tcp of [false, true]) {
      const rcodes = async (server) => [
        (await ask("bound.test. A", { server, tcp })).rcode,
        (await ask("unbound.test. A", { server, tcp })).rcode,
      ];
      expect(await rcodes("127.0.0.1")).toEqual(["NOERROR", "REFUSED"]);
      expect(await rcodes("127.0.0.2")).toEqual(["REFUSED", "NOERROR"]);
    }
  });

  test("a reload adds and removes bind", async () => {
    const { ask, reload } = await startPortolan("whoami", { env });
    for (const bind of ["bind 127.0.0.1", "", "bind 127.0.0.1"]) {
      expect(await reload(`${bind}\nwhoami`)).toBe(true);
      const asked = ["127.0.0.1", "127.0.0.2"].flatMap((server) =>
        [false, true].map((tcp) => ask("a.test. A", { server, tcp }).then(Boolean, () => false)),
      );
      expect(await Promise.all(asked)).toEqual([true, true, !bind, !bind]);
    }
  });

  test("answers at a new address when it has no file descriptor left", async () => {
    const { ask, port, child, log } = await startPortolan("whoami", { env, prefix: ["prlimit", "--nofile=64:64"] });
    const sockets = Array.from({ length: 100 }, () => connect(port, "127.0.0.1").on("error", () => {}));
    onTestFinished(() => sockets.map((socket) => socket.destroy()));
    const client = createSocket("udp4");
    onTestFinished(() => client.close());
    await expect.poll(() => openFiles(child), PATIENT).toBeGreaterThanOrEqual(63);
    // The machine's addresses are listed once a second at most.
    for (let turn = 0; turn < 6; turn++) {
      client.send(encodeMessage(queryFor("a.test. A")), port, "127.0.0.7");
      await Promise.all([once(client, "message"), sleep(250)]);
    }
    expect((await ask("a.test. A")).rcode).toBe("NOERROR");
    expect(log.join("\n")).not.toContain("uncaught");
  });

  test("exits 1 if its port is taken", async () => {
    const { port } = await startUpstream();
    const { exited, log } = await startPortolan(`.:${port} {\nwhoami\n}`, { env, wait: false });
    expect(await exited).toBe(1);
    expect(log.join("\n")).toContain(`cannot listen on dns://:${port}: address already in use`);
  });
});
