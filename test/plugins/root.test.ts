import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";

test("is the base of relative paths in its own block only", async () => {
  const files = { list: "192.0.2.1 a. b.", "data/list": "192.0.2.2 a. b." };
  const { ask, log } = await serve("a. {\nhosts list\nroot data\n}\nb. {\nhosts list\n}", { files });
  expect((await ask("a.")).answer).toEqual(["a. 3600 IN A 192.0.2.2"]);
  expect((await ask("b.")).answer).toEqual(["b. 3600 IN A 192.0.2.1"]);
  expect(log).toEqual([]);
});

test("only warns of a missing folder", async () => {
  const { log } = await serve("root absent");
  expect(log).toEqual(["[WARNING] plugin/root: Root path does not exist: absent"]);
});

test.for(["root", "root a b"])("refuses %j", (config) => expect(serve(config)).rejects.toThrow("takes 1 argument"));
