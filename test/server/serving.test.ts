import { describe, expect, test } from "vitest";
import { startPortolan } from "../support/process.ts";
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

  test("exits 1 if its port is taken", async () => {
    const { port } = await startUpstream();
    const { exited, log } = await startPortolan(`.:${port} {\nwhoami\n}`, { env, wait: false });
    expect(await exited).toBe(1);
    expect(log.join("\n")).toContain(`cannot listen on dns://:${port}: address already in use`);
  });
});
