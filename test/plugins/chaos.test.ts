import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { serve } from "../support/serve.ts";

test.for([
  ["chaos", "version.bind", [`Portolan-${manifest.version}`]],
  ['chaos "DNS 9"', "Version.Server", ["DNS 9"]],
  ["chaos", "hostname.bind", ["dns-0"]],
  ["chaos", "id.server", ["dns-0"]],
])("%s answers %s", async ([config, name, texts]) => {
  const { ask } = await serve(config, { host: { hostname: "dns-0" } });
  const answer = texts.map((text) => `${name}. 0 CH TXT "${text}"`);
  expect(await ask(`${name} CH TXT`)).toMatchObject({ flags: "qr rd", answer });
});

test.for(["version.bind IN TXT", "version.bind CH A", "other.bind CH TXT"])("chaos passes %s on", async (question) => {
  const { ask } = await serve("chaos\nwhoami");
  expect(await ask(question)).toMatchObject({ flags: "qr aa rd", answer: [] });
});

test("each author comes once, in any order", async () => {
  const { ask } = await serve("chaos 9 ann bob ann");
  const orders = new Set();
  for (let turn = 0; turn < 40; turn++) {
    orders.add((await ask("authors.bind CH TXT")).answer.map((record) => record.split('"')[1]).join());
  }
  expect([...orders].sort()).toEqual(["ann,bob", "bob,ann"]);
});
