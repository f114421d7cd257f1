import { expect, test } from "vitest";
import { serveScripted } from "../support/scripted.ts";

test.for([
  { corefile: "scripted", lines: [] },
  { corefile: "debug\nscripted", lines: ["[DEBUG] plugin/scripted: hello"] },
  { corefile: "a. {\nscripted\n}\nb. {\ndebug\n}", lines: ["[DEBUG] plugin/scripted: hello"] },
])("$corefile logs $lines", async ({ corefile, lines }) => {
  const { log } = await serveScripted(corefile, { onCreate: (context) => context.log.debug("hello") });
  expect(log).toEqual(lines);
});

test("a plugin that throws still costs only a SERVFAIL", async () => {
  const { ask } = await serveScripted("debug\nscripted");
  expect((await ask("throws.")).rcode).toBe("SERVFAIL");
  expect((await ask("a.")).rcode).toBe("NOERROR");
});

test("takes no arguments", () => expect(serveScripted("debug on")).rejects.toThrow("takes no arguments"));
