import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { checkCorefile } from "../../src/check/index.ts";
import { withUserPlugins } from "../../src/plugins/load.ts";
import { certificates, describeWithOpenssl } from "../support/certificates.ts";
import { startPortolan } from "../support/process.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

const EXAMPLES = fileURLToPath(new URL("../../examples", import.meta.url));
const PLUGIN = join(EXAMPLES, "plugin/stop-rebind.js");
const WEB = "web.shop.svc.cluster.local";

const saying = (address) => startUpstream(({ name }) => ({ answer: [`${name} 60 IN A ${address}`] }));

/** Starts a recipe with its addresses turned into loopback ones. The usual upstream says 198.51.100.1. */
async function start(recipe, replacements = {}, options = {}) {
  const usual = {
    "/etc/resolv.conf": (await saying("198.51.100.1")).address,
    "examples/cluster": `"${EXAMPLES}/cluster"`,
  };
  let text = readFileSync(join(EXAMPLES, recipe, "Corefile"), "utf8");
  for (const [from, to] of Object.entries({ ...usual, ...replacements })) text = text.replaceAll(from, to);
  expect(text.match(/(?<=^\s*forward \S+ ).*/gm).filter((target) => !target.includes("127.0.0.1"))).toEqual([]);
  const { ask } = await startPortolan(text, options);
  /** The data of each record, after its owner if that is not the name asked; without records, the code. */
  return async (question, settings) => {
    const { answer, rcode } = await ask(question, settings);
    const owner = `${question.split(" ")[0]}. `;
    const brief = answer.map((record) => (record.startsWith(owner) ? record.split(" ").slice(4).join(" ") : record));
    return brief.join(", ") || rcode;
  };
}

const COREFILES = readdirSync(EXAMPLES, { recursive: true }).filter((name) => name.endsWith("Corefile"));

test.for(COREFILES)("check finds nothing in %s", async (name) => {
  const plugins = await withUserPlugins([PLUGIN], EXAMPLES);
  expect(await checkCorefile(readFileSync(join(EXAMPLES, name), "utf8"), { plugins })).toEqual([]);
});

test("stub-domain", async () => {
  const lookUp = await start("stub-domain", { "192.0.2.53": (await saying("198.51.100.2")).address });
  expect(await lookUp("wiki.corp.example")).toBe("198.51.100.2");
  expect(await lookUp("example.org")).toBe("198.51.100.1");
  expect(await lookUp(WEB)).toBe("10.96.12.34");
});

test("static-host", async () => {
  const lookUp = await start("static-host");
  expect(await lookUp("registry.corp.example")).toBe("192.0.2.10");
  expect(await lookUp("10.2.0.192.in-addr.arpa PTR")).toBe("registry.corp.example.");
  expect(await lookUp("other.corp.example")).toBe("198.51.100.1");
  expect(await lookUp(WEB)).toBe("10.96.12.34");
});

test("split-views", async () => {
  const lookUp = await start("split-views", { "10.244.0.0/16": "127.244.0.0/16" });
  const pod = { from: "127.244.0.7" };
  expect(await lookUp("shop.corp.example", pod)).toBe("10.96.12.34");
  expect(await lookUp("example.org", pod)).toBe("198.51.100.1");
  expect(await lookUp("shop.corp.example")).toBe("203.0.113.80");
  expect(await lookUp(WEB)).toBe("SERVFAIL");
});

describeWithOpenssl("encrypted-upstream", () => {
  test("asks over TLS, and verifies the name", async () => {
    const files = certificates();
    const provider = await serve(
      "tls://.:{$TLS_PORT} {\ntls nameonly.crt nameonly.key\nhosts absent {\n198.51.100.3 example.org\n}\n}",
      { files },
    );
    const trusting = (name) =>
      start(
        "encrypted-upstream",
        { "192.0.2.53": `127.0.0.1:${provider.ports.TLS_PORT}`, "dns.corp.example": `${name}\ntls ca.crt` },
        { files },
      );
    const lookUp = await trusting("dns.example");
    expect(await lookUp("example.org")).toBe("198.51.100.3");
    expect(await lookUp(WEB)).toBe("10.96.12.34");
    expect(await (await trusting("other.example"))("example.org")).toBe("SERVFAIL");
  });
});

test("short-names", async () => {
  const lookUp = await start("short-names");
  expect(await lookUp("web.shop.cluster.local")).toBe("10.96.12.34");
  expect(await lookUp(WEB)).toBe("10.96.12.34");
  expect(await lookUp("absent.shop.cluster.local")).toBe("NXDOMAIN");
  expect(await lookUp("shop.svc.cluster.local")).toBe("NOERROR");
  expect(await lookUp("dns-version.cluster.local TXT")).toBe('"1.1.0"');
});

test("plugin", async () => {
  const lookUp = await start(
    "plugin",
    { "/etc/resolv.conf": (await saying("10.0.0.1")).address },
    { args: ["-load", PLUGIN] },
  );
  expect(await lookUp("example.org")).toBe("REFUSED");
  expect(await lookUp("db.corp.example")).toBe("10.0.0.1");
  expect(await lookUp(WEB)).toBe("10.96.12.34");
});
