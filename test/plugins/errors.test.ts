import { expect, test } from "vitest";
import { serveScripted } from "../support/scripted.ts";

const serve = (config) => serveScripted(`${config}\nscripted`);
const SUMMARY = "errors like 'time.ut$' occurred in last";

test.for([
  { name: "Broken.Test", lines: ["[ERROR] plugin/errors: 2 broken.test. MX: it broke"] },
  { name: "timeout.test", lines: ["[ERROR] plugin/errors: 2 timeout.test. MX: i/o timeout"] },
  { name: "broken.a\\010b", lines: ["[ERROR] plugin/errors: 2 broken.a\\010b. MX: it broke"] },
  { name: "servfail.test", lines: [] },
  { name: "bare.test", lines: [] },
  { name: "fine.test", lines: [] },
])("logs $lines for $name", async ({ name, lines }) => {
  const { ask, log } = await serve("errors stdout");
  await ask(`${name} MX`);
  expect(log).toEqual(lines);
});

test.for([
  { words: "", times: 3, lines: [`[ERROR] plugin/errors: 3 ${SUMMARY} 1h0m0s`] },
  { words: "info", times: 1, lines: [`[INFO] plugin/errors: 1 ${SUMMARY} 1h0m0s`] },
  { words: "debug", times: 1, lines: [] },
  { words: "show_first", times: 1, lines: ["[ERROR] plugin/errors: 2 timeout. A: i/o timeout"] },
  {
    words: "warning show_first",
    times: 2,
    lines: ["[WARNING] plugin/errors: 2 timeout. A: i/o timeout", `[WARNING] plugin/errors: 2 ${SUMMARY} 1h0m0s`],
  },
])("consolidates $times errors with $words, and reports them at the end", async ({ words, times, lines }) => {
  const { ask, log, close } = await serve(`errors {\nconsolidate 1h time.ut$ ${words}\nconsolidate 1h i/o\n}`);
  for (let count = 0; count < times; count++) await ask("timeout.");
  await close();
  expect(log).toEqual(lines);
});

test("logs a summary after each period, and other errors at once", async () => {
  const { ask, log } = await serve("errors {\nconsolidate 50ms time.ut$\n}");
  await ask("broken.");
  expect(log.splice(0)).toEqual(["[ERROR] plugin/errors: 2 broken. A: it broke"]);
  for (let period = 0; period < 2; period++) {
    await ask("timeout.");
    await expect.poll(() => log.splice(0)).toEqual([`[ERROR] plugin/errors: 1 ${SUMMARY} 50ms`]);
  }
});

test.for([
  { config: "errors", name: "throws.", hasStack: false },
  { config: "errors {\nstacktrace\n}", name: "throws.", hasStack: true },
  { config: "errors {\nstacktrace\n}", name: "rejects.", hasStack: true },
])("a plugin that $name is logged once under $config", async ({ config, name, hasStack }) => {
  const { ask, log } = await serve(config);
  expect((await ask(name)).rcode).toBe("SERVFAIL");
  expect(log).toEqual([expect.stringContaining("bug")]);
  expect(log[0].includes("scripted.ts")).toBe(hasStack);
});

test.for([
  ["errors stderr", '"stderr" is not allowed here'],
  ["errors\nerrors", "only be used once"],
  ["errors {\nconsolidate 1m\n}", "at least 2 arguments"],
  ["errors {\nconsolidate 60 a\n}", "not a duration"],
  ["errors {\nconsolidate 1m (\n}", "not a valid regular expression"],
  ["errors {\nconsolidate 1m a warnings\n}", 'did you mean "warning"'],
  ["errors {\nconsolidate 1m a show_first info\n}", '"show_first" is not allowed here'],
])("refuses %j", ([config, message]) => expect(serve(config)).rejects.toThrow(message));

test("names the question as it was rewritten", async () => {
  const { ask, log } = await serve("errors\nrewrite continue name fine.test broken.test\nrewrite type A MX");
  await ask("fine.test A");
  expect(log).toEqual(["[ERROR] plugin/errors: 2 broken.test. MX: it broke"]);
});
