// Serves a Corefile, and the one that the operator writes for its import, and asks both the same questions.
import { expect, test } from "vitest";
import { reviewSpec } from "../../src/operator/spec/review.ts";
import { asManifests, namespace, service } from "../support/cluster.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";
import { imported, kubernetes, rootBlock } from "./importing.ts";

const CLUSTER = asManifests([namespace("shop"), service("web", "10.96.0.80")]);
const QUESTIONS = [
  ...["web.shop.svc.cluster.local.", "none.shop.svc.cluster.local.", "10-0-0-1.shop.pod.cluster.local."],
  ...["www.example.", "gone.example.", "db.corp.example.", "db.lab.corp.example.", "static.example."],
  ...["alias.example.", "web.apps.example.", "old.apps.example.", "web.inner.example."],
]
  .map((name) => `${name} A`)
  .concat(["80.0.96.10", "9.9.9.10", "7.2.0.192"].map((address) => `${address}.in-addr.arpa. PTR`))
  .concat("static.example. TXT", "text.example. TXT");

/** Each tells by its address who was asked. */
function upstreamSaying(address) {
  return startUpstream(({ name, type }) =>
    type === "A" && !name.startsWith("gone")
      ? { answer: [`${name} 7200 IN A ${address}`] }
      : { rcode: "NXDOMAIN", authority: [`. 7200 IN SOA ${address}. a. 1 1 1 1 7200`] },
  );
}

/** On a free port, with no HTTP endpoints, and with the cluster in a file. */
async function answersOf(corefile) {
  const local = corefile
    .replace(/:(53|5353)\b(?=[ \n])/g, ":{$PORT}")
    .replace(/^ *(health \{[^}]*\}|ready|prometheus .*|snapshot .*)$/gm, "")
    .replace(/^ *kubernetes .*\{$/gm, "$&\nmanifests cluster.json");
  const server = await serve(local, { files: { "cluster.json": CLUSTER, "resolv.conf": "nameserver 127.0.0.1" } });
  const answers = {};
  for (const question of QUESTIONS) {
    const { rcode, flags, answer, authority } = await server.ask(question);
    // An SOA's serial is the time of the start.
    const soa = authority.map((record) => record.split(" ").slice(0, 5).join(" "));
    answers[question] = [rcode, flags, ...answer.toSorted(), ...soa].join(" | ");
  }
  return answers;
}

const root = (parts) => rootBlock({ forward: "forward . OUTSIDE", ...parts });
const CORP = "corp.example:53 {\ncache 30\nforward . CORP\n}\n";

test.for([
  {
    has: "the usual directives and a stub domain",
    corefile: root({ more: "errors\nready\nloadbalance", cluster: kubernetes("ttl 20") }) + CORP,
    shows: { "db.corp.example. A": "30 IN A 192.0.2.2", "web.shop.svc.cluster.local. A": "20 IN A 10.96.0.80" },
  },
  {
    has: "a bare cache, no Pod records, and a stub domain without a cache",
    corefile: root({ cache: "cache", cluster: kubernetes("pods disabled") }) + CORP.replace("cache 30\n", ""),
    shows: {
      "www.example. A": "3600 IN A",
      "db.corp.example. A": "7200 IN A",
      "10-0-0-1.shop.pod.cluster.local. A": "NXD",
    },
  },
  { has: "no cache", corefile: root({ cache: "" }), shows: { "gone.example. A": "7200 IN SOA" } },
  {
    has: "hosts and rewrites that fields can hold",
    corefile: root({
      more: `hosts {\n192.0.2.7 static.example\nfallthrough\n}\nrewrite name alias.example static.example
        rewrite name suffix .apps.example .shop.svc.cluster.local answer auto`,
    }),
    shows: { "alias.example. A": "192.0.2.7", "web.apps.example. A": "web.apps.example. 5 IN A 10.96.0.80" },
  },
  {
    has: "hosts and rewrites that a stub domain hides",
    corefile:
      root({ more: "hosts {\n192.0.2.7 db.corp.example\nfallthrough\n}\nrewrite name alias.example a.corp.example" }) +
      CORP,
    shows: { "db.corp.example. A": "192.0.2.2", "alias.example. A": "192.0.2.1" },
  },
  {
    has: "a wide rewrite before a narrow one",
    corefile: root({
      more: `rewrite name suffix .apps.example .outside.example answer auto
        rewrite name old.apps.example web.shop.svc.cluster.local`,
    }),
    shows: { "old.apps.example. A": "192.0.2.1" },
  },
  {
    has: "several forwards in one block",
    corefile: root({ forward: "forward corp.example CORP {\nexcept lab.corp.example\n}\nforward . OUTSIDE" }),
    shows: { "db.corp.example. A": "192.0.2.2", "db.lab.corp.example. A": "192.0.2.1" },
  },
  {
    has: "an exception that a later forward takes",
    corefile: root({ forward: "forward . OUTSIDE {\nexcept corp.example\n}\nforward corp.example CORP" }),
    shows: { "db.corp.example. A": "192.0.2.2", "www.example. A": "192.0.2.1" },
  },
  {
    has: "a snippet, and words that need quotes",
    corefile: `(text) {\ntemplate IN TXT text.example {\nanswer "{{ .Name }} 9 IN TXT \\"a # }\\""\n}\n}\n${root({ more: "import text" })}`,
    shows: { "text.example. TXT": '"a # }"' },
  },
  {
    has: "views of a stub domain",
    corefile: `${root()}corp.example {\nview lab {\nexpr name() == 'db.lab.corp.example.'\n}\nforward . OUTSIDE\n}\n${CORP}`,
    shows: { "db.lab.corp.example. A": "192.0.2.1", "db.corp.example. A": "192.0.2.2" },
  },
  {
    has: "a block that asks the server itself",
    corefile: `${root()}inner.example {\nrewrite name web.inner.example web.shop.svc.cluster.local\nforward . 127.0.0.1:53\n}\n`,
    shows: { "web.inner.example. A": "10.96.0.80" },
  },
  {
    has: "the cluster in a block of its own",
    corefile: `cluster.local in-addr.arpa ip6.arpa {\n${kubernetes("ttl 1")}\nforward . CORP\n}\n${root({ cluster: "" })}`,
    shows: { "web.shop.svc.cluster.local. A": " 1 IN A", "9.9.9.10.in-addr.arpa. PTR": "SOA 192.0.2.2" },
  },
])("the import of a Corefile with $has gives the same answers", async ({ corefile, shows }) => {
  const [outside, corp] = [await upstreamSaying("192.0.2.1"), await upstreamSaying("192.0.2.2")];
  const original = corefile.replaceAll("OUTSIDE", outside.address).replaceAll("CORP", corp.address);
  const { spec, gaps } = await imported(original);
  expect(gaps).toEqual([]);
  const { files } = await reviewSpec(spec, { ownAddresses: [], configMap: () => undefined });

  const before = await answersOf(original);
  for (const [question, part] of Object.entries(shows)) expect(before[question]).toContain(part);
  expect(await answersOf(files.Corefile)).toEqual(before);
});
