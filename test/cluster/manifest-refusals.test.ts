import { expect, test } from "vitest";
import { service } from "../support/cluster.ts";
import { serve } from "../support/serve.ts";
import { inShop, PATIENT } from "./support.ts";

const COREFILE = "kubernetes cluster.local {\nmanifests m\n}";
const web = (type = {}) =>
  JSON.stringify({ ...service("web", "10.96.0.1"), apiVersion: "v1", kind: "Service", ...type });

test("what kubectl would refuse is warned of, and the rest of the folder is served", async () => {
  const files = {
    "m/web.json": Buffer.from(`\ufeff${web()}`, "utf16le"),
    "m/app.yaml": "apiVersion: apps/v1\nkind: Deploymnet\nmetadata: {name: app}\n---\n".repeat(20),
    "m/kustomization.yaml": "resources: [web.json]\n",
  };
  const server = await serve(COREFILE, { files });
  expect((await server.ask(inShop("web"))).answer[0]).toContain("10.96.0.1");
  expect(server.log.filter((line) => /WARNING.*app.yaml:\d+: .*"Deployment"/.test(line))).toHaveLength(10);
  expect(server.log.join("\n")).toMatch(/has a kustomization.yaml, which is ignored.*app.yaml has more/s);
});

test.for([
  [{ kind: "Ｓｅｒｖｉｃｅ" }, /ERROR.*m:1: .*did you mean "Service".*last good/],
  [{ apiVersion: "v1.0" }, /ERROR.*m:1: .*write "v1".*last good/],
])("a Service that is retyped with %j keeps its name", async ([type, message]) => {
  const server = await serve(COREFILE, { files: { m: web() } });
  server.write("m", web(type));
  await expect.poll(() => server.log.join("\n"), PATIENT).toMatch(message);
  expect((await server.ask(inShop("web"))).rcode).toBe("NOERROR");
});
