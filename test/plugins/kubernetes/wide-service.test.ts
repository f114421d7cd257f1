import { expect, test } from "vitest";
import { parseName } from "../../../src/dns/name.ts";
import { lookUp } from "../../../src/server/handler.ts";
import { asManifests, namespace, service, slice } from "../../support/cluster.ts";
import { serve } from "../../support/serve.ts";

const addresses = Array.from({ length: 1000 }, (_, at) => `10.244.${at >> 8}.${at & 255}`);
const files = { m: asManifests([namespace("shop"), service("wide", "None"), slice("wide", addresses)]) };

test("a wide Service fills a datagram with varying addresses and TC, and gives all over TCP", async () => {
  const { ask } = await serve("kubernetes cluster.local {\nmanifests m\n}", { files });
  const askWide = (options) => ask("wide.shop.svc.cluster.local. A", options);

  const seen = new Set();
  for (let count = 0; count < 20; count++) {
    const { flags, answer } = await askWide();
    expect(flags).toContain("tc");
    expect(new Set(answer).size).toBe(29);
    for (const record of answer) seen.add(record);
  }
  expect(seen.size).toBeGreaterThan(100);
  for (const options of [{ tcp: true }, { udpSize: 30_000 }]) {
    const { flags, answer } = await askWide(options);
    expect(flags).not.toContain("tc");
    expect(answer.map((record) => record.split(" ").at(-1))).toEqual(addresses);
  }
});

test("a part of a wide Service has TC even if a plugin then makes it fit", async () => {
  const keepFew = (reply) => reply.with({ answer: reply.answer.slice(0, 3) });
  const handle = (query) => keepFew(lookUp(query, parseName("wide.shop.svc.cluster.local."), query.type));
  const few = { name: "few", parse() {}, create: () => () => handle };
  const { ask } = await serve("kubernetes cluster.local {\nmanifests m\n}\nfew", { files, plugins: [few] });

  expect((await ask("few.example. A")).flags).toContain("tc");
  expect((await ask("few.example. A", { tcp: true })).flags).not.toContain("tc");
});
