import { expect, onTestFinished, test } from "vitest";
import { parseCorefile } from "../../src/corefile/parse.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { BUILT_IN_PLUGINS } from "../../src/plugins/index.ts";
import { startEmbedded } from "../../src/server/embedded.ts";
import { thisHost } from "../../src/server/host.ts";
import { queryFor, readReply } from "../support/client.ts";
import { silence } from "../support/forwarding.ts";
import { startUpstream } from "../support/upstream.ts";

async function start(...lines) {
  const corefile = parseCorefile(lines.join("\n"), "Corefile", { env: {} });
  const server = await startEmbedded(corefile, { plugins: BUILT_IN_PLUGINS, host: thisHost(), dnsPort: 53 });
  onTestFinished(server.close);
  return async (question, { client = "10.244.0.9", port, ...options } = {}) => {
    const query = encodeMessage(queryFor(question, options)).toString("base64");
    const { reply, steps } = await server.ask({ query, client, transport: "udp", port });
    return { reply: reply && readReply(Buffer.from(reply, "base64")), steps };
  };
}

test("the steps name the block, each rule with its line, the cache, the upstream and who answered", async () => {
  const upstream = await startUpstream();
  const ask = await start(". {", "rewrite name old.test new.test", "cache", `forward . ${upstream.address}`, "}");
  const { reply, steps } = await ask("old.test. A");
  expect(reply.answer).toEqual(["old.test. 60 IN A 192.0.2.1"]);
  expect(steps).toMatchObject([
    { kind: "block", zone: ".", server: "dns://:53", at: "Corefile:1" },
    { kind: "rule", plugin: "rewrite", at: "Corefile:2", effect: "changes the name to new.test." },
    { kind: "cache", result: "miss" },
    { kind: "rule", plugin: "forward", at: "Corefile:4" },
    { kind: "upstream", upstream: upstream.address, rcode: "NOERROR" },
    { kind: "answer", plugin: "forward", rcode: "NOERROR" },
  ]);
  expect((await ask("new.test. A")).steps.slice(1)).toMatchObject([
    { kind: "cache", result: "hit", rcode: "NOERROR", source: upstream.address },
    { kind: "answer", plugin: "cache" },
  ]);
});

test("views and access lists go by the client that is named", async () => {
  const inner = [". {", "view inner {", "expr incidr(client_ip(), '10.1.0.0/16')", "}", "whoami", "}"];
  const ask = await start(...inner, ". {", "acl {", "drop net 10.2.0.0/16", "block", "}", "}");
  expect((await ask("a.test. A", { client: "10.1.0.1" })).steps[0]).toMatchObject({ view: "inner", at: "Corefile:1" });
  expect(await ask("a.test. A", { client: "10.2.0.1" })).toMatchObject({
    reply: undefined,
    steps: [{ view: "", at: "Corefile:7" }, { at: "Corefile:9", effect: "drops the query" }, { rcode: "NO_REPLY" }],
  });
  expect((await ask("a.test. A")).steps.slice(1)).toMatchObject([{ at: "Corefile:10" }, { rcode: "REFUSED" }]);
});

test("an internal lookup is one deeper, and a remembered failure still names its upstream", async () => {
  const upstream = await startUpstream(silence);
  const alias = ["template IN A alias.test {", 'answer "alias.test. 5 IN CNAME far.test."', "}"];
  const ask = await start(". {", ...alias, `forward . ${upstream.address} {`, "read_timeout 100ms", "}", "}");
  const { steps } = await ask("alias.test. A");
  expect(steps.map(({ depth, kind }) => `${depth} ${kind}`)).toEqual([
    ...["0 block", "0 rule", "0 lookup"],
    ...["1 block", "1 rule", "1 upstream", "1 upstream", "1 answer"],
    "0 answer",
  ]);
  const { problem } = steps[5];
  expect(problem).toMatch(/timeout/);
  expect((await ask("far.test. A")).steps[2]).toMatchObject({
    upstream: upstream.address,
    notAsked: "failed",
    problem,
  });
});

test("a name that no block serves has a block without a zone, and the port picks the listener", async () => {
  const ask = await start("a.test:5353 {", "whoami", "}", "b.test:5354 {", "whoami", "}");
  const { steps } = await ask("b.test. A");
  expect(steps).toMatchObject([{ server: "dns://:5353" }, { plugin: "", rcode: "REFUSED" }]);
  expect(steps[0].zone).toBeUndefined();
  expect((await ask("b.test. A", { port: 5354 })).reply.rcode).toBe("NOERROR");
  await expect(ask("b.test. A", { port: 53 })).rejects.toThrow("no block serves plain DNS on port 53");
});

test("a made-up address gets no transfer, and sends no NOTIFY", async () => {
  const ask = await start(". {", "whoami", "}");
  await expect(ask("a.test. AXFR")).rejects.toThrow("not a lookup");
  await expect(ask("a.test. SOA", { opcode: 4 })).rejects.toThrow("not a lookup");
});
