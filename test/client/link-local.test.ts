// The real process, in a network of its own whose loopback has link-local addresses.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { certificates } from "../support/certificates.ts";
import { describeWithOwnNetwork, inNetworkOf, inOwnNetwork } from "../support/network.ts";
import { PORTOLAN, startPortolan } from "../support/process.ts";

const SET_UP = "for n in 53 54; do ip addr add fe80::$n/64 dev lo nodad; done";
const WAIT = { timeout: 15_000 };

const FORWARDS = {
  file: "./servers",
  bare: "fe80::53%lo",
  sourced: "fe80::53%lo {\nsource_address fe80::54%lo\n}",
  numbered: "[fe80::53%1]:53",
  tcp: "[fe80::53%1]:53 {\nforce_tcp\nsource_address fe80::54%lo\n}",
  tls: "tls://[fe80::53%lo%dns.example]:853 {\ntls ca.crt\n}",
  https: "https://fe80::53%lo {\ntls ca.crt\ntls_servername dns.example\n}",
  resolver: "upstream.example:5300 {\nresolver fe80::53%lo\n}",
};

const COREFILE = `.:53 tls://.:853 https://.:443 .:5300 {
  bind fe80::53%lo 127.0.0.53
  tls server.crt server.key
  health [fe80::53%lo]:8080
  log . "{>opcode} {name} from {remote}"
  hosts {
    127.0.0.53 upstream.example
    192.0.2.7 ${Object.keys(FORWARDS)
      .map((zone) => `a.${zone}`)
      .join(" ")}
  }
}
.:1053 {
  bind fe80::54%lo
  errors
  metadata
  log . "{name} via {/forward/upstream}"
  file db z
  transfer z {
    to fe80::53%lo
  }
}`;

describeWithOwnNetwork("an address with an interface", () => {
  test.for([
    { udp: "the addon", env: {} },
    { udp: "node:dgram", env: { PORTOLAN_NO_NATIVE: "1" } },
  ])("can be bound, forwarded to, notified and asked, with $udp", async ({ env }) => {
    const files = {
      ...certificates(),
      servers: "nameserver fe80::53%lo\n",
      db: "@ 60 SOA ns admin 1 2 3 4 5\n",
    };
    const prefix = inOwnNetwork(SET_UP);
    const server = await startPortolan(COREFILE, { files, env, prefix });
    await server.logged(/4 z\. from/);
    // Only now is there a resolver to ask.
    const forwards = Object.entries(FORWARDS).map(([zone, rest]) => `forward ${zone} ${rest}\n`);
    expect(await server.reload(COREFILE.replace("  errors\n", `errors\n${forwards.join("")}`))).toBe(true);

    const inside = [...inNetworkOf(server), process.execPath, PORTOLAN];
    for (const zone of Object.keys(FORWARDS)) {
      const explain = ["explain", `a.${zone}.`, "--server", "[fe80::54%lo]:1053", "--resolv-conf", "servers"];
      const options = { cwd: server.directory, env: { ...process.env, ...env } };
      expect((await promisify(execFile)("nsenter", [...inside, ...explain], options)).stdout).toContain("192.0.2.7");
    }
    await expect.poll(() => server.log.join("\n"), WAIT).toContain("a.file. via [fe80::53%lo]:53");
    expect(server.log.join("\n")).toContain("a.tcp. from [fe80::54");
    expect(server.log.join("\n")).toContain("a.sourced. from [fe80::54");
    expect(server.log.filter((line) => /^\[ERROR|Local health/.test(line))).toEqual([]);
  });
});
