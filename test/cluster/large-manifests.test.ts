import { expect, test } from "vitest";
import { stringify } from "yaml";
import { asManifests, service, slice } from "../support/cluster.ts";
import { startPortolan } from "../support/process.ts";
import { serve } from "../support/serve.ts";
import { inShop, PATIENT, reverse } from "./support.ts";

const COREFILE = "kubernetes cluster.local in-addr.arpa {\nmanifests m\n}";
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const block = (n, count = 100) => times(count, (at) => `10.${244 + (n >> 8)}.${n & 255}.${at}`);
const web = service("web", "10.96.0.1");

/** Asks until the files have been read again. Returns each round's replies. */
async function askDuringRead(server, questions) {
  const rounds = [];
  while (!server.log.some((line) => /read the manifests|ERROR/.test(line))) {
    rounds.push(await Promise.all(questions.map((question) => server.ask(question))));
  }
  expect(server.log.filter((line) => line.includes("ERROR"))).toEqual([]);
  return rounds;
}

test("no name is denied while a large change moves endpoints and addresses about", async () => {
  const cluster = (isAfter) => [
    service("first", isAfter ? "10.96.0.2" : "10.96.0.1"),
    service("db", "None"),
    ...times(400, (n) => slice("db", block(isAfter ? 399 - n : n), { suffix: n })),
    ...(isAfter ? [service("turns", "None"), slice("turns", ["10.1.0.1"])] : [service("turns", "10.96.0.3")]),
    service("last", isAfter ? "10.96.0.1" : "10.96.0.2"),
    ...(isAfter ? [slice("db", ["10.1.0.2"], { suffix: "new" })] : []),
  ];
  const server = await serve(COREFILE, { files: { m: asManifests(cluster(false)) } });
  server.write("m", asManifests(cluster(true)));
  const lasting = [inShop("10-244-0-7.db"), reverse("10.245.143.7"), inShop("turns"), reverse("10.96.0.1")];
  const rounds = await askDuringRead(server, lasting);

  expect(new Set(rounds.flat().map(({ rcode }) => rcode))).toEqual(new Set(["NOERROR"]));
  expect((await server.ask(reverse("10.96.0.1"))).answer[0]).toContain("last.shop");
  expect((await server.ask(inShop("10-1-0-2.db"))).rcode).toBe("NOERROR");

  // Nothing of the old slices is left behind.
  server.log.length = 0;
  server.write("m", asManifests([service("db", "None")]));
  await askDuringRead(server, [inShop("db")]);
  expect((await server.ask(inShop("db"))).rcode).toBe("NXDOMAIN");
});

test.for([
  ["one YAML document", () => stringify(slice("db", times(30, block).flat()))],
  ["a JSON list", () => asManifests(times(1000, (n) => slice("db", block(n, 20), { suffix: n })))],
])("queries are answered while a reload reads %s", async ([, text]) => {
  const server = await serve(COREFILE, { files: { m: asManifests([web]), large: text() } });
  let isDone = false;
  const reloading = server.reload(`.:{$PORT} {\n${COREFILE.replace("manifests m", "manifests large")}\n}`);
  void reloading.finally(() => (isDone = true));
  let answered = 0;
  while (!isDone) if ((await server.ask(inShop("web"))).rcode === "NOERROR") answered++;
  await reloading;
  expect(answered).toBeGreaterThan(20);
});

test("a change that does not fit in memory is refused, and the last good data stays", async () => {
  const files = { m: asManifests([web]) };
  const server = await startPortolan(COREFILE, {
    files,
    env: { NODE_OPTIONS: "--max-old-space-size=64 --max-semi-space-size=1" },
  });
  server.write("m", `kind: ConfigMap\nlist:\n${"- {a: b}\n".repeat(400_000)}`);
  await expect.poll(() => server.log.join("\n"), PATIENT).toMatch(/ERROR.*cannot load .*m: .*does not fit.*last good/);
  expect((await server.ask(inShop("web"))).rcode).toBe("NOERROR");
});
