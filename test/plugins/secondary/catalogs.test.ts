import { expect, test } from "vitest";
import { startPrimary } from "../../support/primary.ts";
import { serve } from "../../support/serve.ts";
import { startUpstream } from "../../support/upstream.ts";
import { catalogOf, comesToLog, comesToServe, from, gate, notify, PATIENCE, served, www } from "./support.ts";

async function startCatalogs(corefile = (primary) => from(primary, "old.cat new.cat", "catalog")) {
  const primary = await startPrimary({
    "a.test.": www(1),
    "b.test.": www(2, "b.test."),
    "old.cat.": catalogOf("old.cat.", { one: "A.test." }),
    "new.cat.": catalogOf("new.cat.", {}),
  });
  const server = await serve(corefile(primary));
  await comesToServe(server, 1);
  const update = (origin, records) => {
    primary.set(origin, records);
    return notify(server, origin);
  };
  return { primary, server, update };
}

test("members come and go with their catalog, also behind cache", async () => {
  const upstream = await startUpstream(({ name }) => ({ answer: [`${name} 60 IN A 192.0.2.99`] }));
  const { primary, server, update } = await startCatalogs(
    (each) => `cache\n${from(each, "old.cat", "catalog")}\nforward . ${upstream.address}`,
  );
  expect(await served(server, "b.test.")).toBe(99);
  await update("old.cat.", catalogOf("old.cat.", { two: "b.test." }, 'group.two.zones.old.cat. 0 IN TXT "any"'));
  await comesToServe(server, 2, "b.test.");
  expect(await served(server)).toBe(99);
  primary.set("b.test.", www(3, "b.test."));
  await notify(server, "b.test.");
  await comesToServe(server, 3, "b.test.");
});

test.for([
  ["no version", [], /"version" must have one TXT/],
  ["another version", ['version.old.cat. 0 IN TXT "1"'], /"version" must have one TXT/],
  ["two versions", catalogOf("old.cat.", {}, 'version.old.cat. 0 IN TXT "1"'), /"version" must have one TXT/],
  ["a zone twice", catalogOf("old.cat.", { x: "b.test.", y: "B.test." }), /lists b.test. twice/],
  ["two zones for an id", catalogOf("old.cat.", { x: "b.test.", X: "c.test." }), /x.zones.old.cat. has more than one/],
])("a catalog with %s leaves the old members", async ([, records, problem]) => {
  const { server, update } = await startCatalogs();
  await update("old.cat.", records);
  await comesToLog(server, problem);
  expect([await served(server), await served(server, "b.test.")]).toEqual([1, "REFUSED"]);
  expect((await server.ask("one.zones.old.cat PTR")).answer).toHaveLength(1);
});

test("a changed id starts the member afresh", async () => {
  const { primary, server, update } = await startCatalogs();
  primary.set("a.test.", www(7), 1);
  await update("old.cat.", catalogOf("old.cat.", { other: "a.test." }));
  await comesToServe(server, 7);
});

test("a member that is configured is skipped", async () => {
  const { server } = await startCatalogs((each) => `${from(each, "old.cat", "catalog")}\n${from(each)}`);
  await comesToLog(server, /WARNING.*Skipping member a.test. of catalog old.cat.: it is already configured/);
});

test.for([
  { id: "one", transfers: 1 },
  { id: "other", transfers: 2 },
])("a member changes hands only by coo, and with the id $id has $transfers transfers", async ({ id, transfers }) => {
  const { primary, server, update } = await startCatalogs();
  await update("new.cat.", catalogOf("new.cat.", { [id]: "a.test." }));
  await comesToLog(server, /Skipping member a.test. of catalog new.cat.: it belongs to catalog old.cat./);
  await update("old.cat.", catalogOf("old.cat.", { one: "a.test." }, "coo.one.zones.old.cat. 0 IN PTR new.cat."));
  await comesToLog(server, /Added member a.test. of catalog new.cat./);
  await update("old.cat.", catalogOf("old.cat.", { two: "b.test." }));
  await comesToServe(server, 2, "b.test.");
  expect([await served(server), primary.count("AXFR", "a.test.")]).toEqual([1, transfers]);
});

test("members outlive a reload, as far as it still allows them", async () => {
  const { primary, server } = await startCatalogs();
  primary.close();
  await server.reload(from(primary, "old.cat", "catalog test"));
  expect(await served(server)).toBe(1);
  await server.reload(from(primary, "old.cat", "catalog b.test"));
  expect(await served(server)).toBe("REFUSED");
});

test("many members are fetched eight at a time", async () => {
  const origins = Array.from({ length: 40 }, (_, at) => `z${at}.test.`);
  const primary = await startPrimary(Object.fromEntries(origins.map((origin) => [origin, www(1, origin)])));
  primary.set("old.cat.", catalogOf("old.cat.", { ...origins }));
  const transfers = gate();
  primary.fault = ({ name }) => (name === "old.cat." ? "none" : transfers.opened);
  const server = await serve(from(primary, "old.cat", "catalog"));
  const logged = (text) => server.log.filter((line) => line.includes(text)).length;
  await expect.poll(() => [logged("Added member"), primary.count("AXFR")], PATIENCE).toEqual([40, 1 + 8]);
  transfers.open();
  await expect.poll(() => logged("Transferred"), PATIENCE).toBe(1 + 40);
});
