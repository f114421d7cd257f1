import { afterAll, beforeAll, expect, test } from "vitest";
import { describeWithBind, SECRET, startBind } from "../../support/bind.ts";
import { startPrimary } from "../../support/primary.ts";
import { freePort } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { catalogOf, comesToLog, comesToServe, from, served, www } from "./support.ts";

const tsig = (name, secret = SECRET) => `tsig {\nsecret ${name} ${secret}\n}`;

test("with a key, a reply that is not signed fails the transfer", async () => {
  const primary = await startPrimary({ "a.test.": www(1) });
  const server = await serve(`${tsig("publish")}\n${from(primary, "a.test", "key publish")}`);
  await comesToLog(server, /failed to transfer.*is not signed/);
  expect(await served(server)).toBe("SERVFAIL");
});

describeWithBind("from BIND, which transfers only to a key", () => {
  let bind = null;
  let port = 0;
  beforeAll(async () => {
    port = await freePort();
    const notifies = `allow-update { key admin; }; notify explicit; notify-delay 0; also-notify { 127.0.0.1 port ${port} key publish; };`;
    bind = await startBind({
      zones: { "a.test": www(1), "b.test": www(2, "b.test."), "the.cat": catalogOf("the.cat.", { one: "b.test." }) },
      zoneOptions: { "b.test": notifies, "the.cat": notifies },
    });
  });
  afterAll(() => bind.close());

  test.for([
    ["that the directive names", tsig("Publish"), "key publish."],
    ["of another algorithm", tsig("strong"), "key strong"],
    ["that only tsig names", `tsig {\nsecret blind ${SECRET}\nsecret publish ${SECRET}\n}`, ""],
  ])("a zone comes with a key %s", async ([, keys, option]) => {
    await comesToServe(await serve(`${keys}\n${from(bind, "a.test", option)}`), 1);
  });

  test.for([
    ["no key", "", /REFUSED; check that it allows us/],
    ["a wrong secret", tsig("publish", btoa("wrong")), /BADSIG/],
  ])("none comes with %s", async ([, keys, problem]) => {
    const server = await serve(`${keys}\n${from(bind)}`);
    await comesToLog(server, problem);
    expect(await served(server)).toBe("SERVFAIL");
    expect(server.log.join()).not.toContain(btoa("wrong"));
  });

  test("a catalog and its members follow signed NOTIFYs", async () => {
    const server = await serve(`.:${port} {\n${tsig("publish")}\n${from(bind, "the.cat", "key publish\ncatalog")}\n}`);
    const asked = { ask: (question) => server.ask(question, { port }) };
    await comesToServe(asked, 2, "b.test.");
    await bind.reset(www(3, "b.test."), "b.test");
    await bind.edit({ add: ["two.zones.the.cat. 0 PTR a.test."] }, "the.cat");
    await comesToServe(asked, 3, "b.test.");
    await comesToServe(asked, 1);
  });
});
