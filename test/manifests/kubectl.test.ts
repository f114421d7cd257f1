import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { kubeconfigCredentials } from "../../src/kube/kubeconfig.ts";
import { SMALL_DOCUMENT_BYTES } from "../../src/manifests/documents.ts";
import { readManifests } from "../../src/manifests/read.ts";
import { InputError } from "../../src/text/input-error.ts";
import { describeWith, findProgram } from "../support/programs.ts";
import { scratchFolder } from "../support/scratch.ts";
import { Speller } from "./spellings.ts";

const SEED = Number(process.env.PORTOLAN_TEST_SEED ?? 1);
const describeWithKubectl = describeWith(["kubectl"], "put it on PATH, or in the folder KUBEBUILDER_ASSETS");

function kubectl(...args) {
  const options = { encoding: "utf8", env: { KUBECONFIG: "/dev/null" }, maxBuffer: 2 ** 26 } as const;
  return spawnSync(findProgram("kubectl"), args, options);
}

/** The API server drops them, and so do we. */
function withoutNullFields(_key, value) {
  return value === null && !Array.isArray(this) ? undefined : value;
}

/** Gives each file's objects, or "refused", as read by kubectl in one run and by us. A name begins with its file's. */
function readByBoth(speller, textsOf) {
  const { directory, write } = scratchFolder();
  const files = textsOf.map(([id, text]) => ({ id, text, path: write(`${id}.yaml`, speller.saved(text)) }));
  const { stdout, stderr } = kubectl("label", "--local", "-f", directory, "none-", "-o", 'jsonpath={@}{"\\n"}');
  const printed = stdout.split("\n").filter((line) => line.startsWith("{"));
  const objects = printed.map((line) => JSON.parse(line, withoutNullFields));
  const essence = ({ apiVersion, kind }, { metadata, spec }) => ({ apiVersion, kind, name: metadata.name, spec });
  return files.map(({ id, text, path }) => {
    const own = objects.filter(({ metadata }) => metadata.name.startsWith(`${id}-`));
    const theirs = stderr.includes(path) ? "refused" : own.map((object) => essence(object, object));
    try {
      return { text, theirs, ours: readManifests([path]).map((manifest) => essence(manifest, manifest.object)) };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      expect(error.message).toMatch(/\.yaml:\d+: /);
      return { text: `${error.message}\n${text}`, theirs, ours: "refused" };
    }
  });
}

describeWithKubectl("beside kubectl", () => {
  test("documents in many spellings give the same objects", () => {
    const speller = new Speller(SEED);
    const texts = Array.from({ length: 300 }, (_, at) => [`f${at}`, speller.file(`f${at}`)]);
    const results = readByBoth(speller, texts);
    for (const { text, ours, theirs } of results) expect(ours, text).toEqual(theirs);
    expect(results.filter(({ theirs }) => theirs === "refused").length).toBeLessThan(30);
  });

  test.for([
    ["small", 500],
    ["large", SMALL_DOCUMENT_BYTES],
  ])("%s lists in many spellings give the same objects", ([, bytes]) => {
    const speller = new Speller(SEED);
    const texts = speller.lists("ID", bytes).map((text, at) => [`f${at}`, text.replaceAll("ID-", `f${at}-`)]);
    for (const { text, ours, theirs } of readByBoth(speller, texts)) {
      expect(ours, text.slice(0, 300)).toEqual(theirs);
      expect(theirs, text.slice(0, 300)).not.toBe("refused");
    }
  });

  test("faults are refused by both", () => {
    const speller = new Speller(SEED);
    const texts = speller.faultyFiles("any").map((text, at) => [`f${at}`, text]);
    for (const { text, ours, theirs } of readByBoth(speller, texts)) {
      expect([ours, theirs], text).toEqual(["refused", "refused"]);
    }
  });

  test.for([
    ["a commit id", "{cluster: c, namespace: 12e4567}"],
    ["a lone CR", "\r    cluster: c\r    namespace: shop"],
    ["a date", "{cluster: c, namespace: 2001-01-01}"],
    ["a merge below a key", "{namespace: own, <<: [{namespace: merged, cluster: c}, {namespace: last}]}"],
    ["a repeated key and loose indentation", '{namespace: a,\nnamespace: "b",# c\ncluster: c}'],
  ])("a kubeconfig with %s gives the same namespace", async ([name, context]) => {
    const clusters = "clusters: [{name: c, cluster: {server: 'http://127.0.0.1:1'}}]";
    const text = `current-context: x\n${clusters}\ncontexts:\n- name: x\n  context: ${context}\n`;
    const file = scratchFolder().write("config", Buffer.from(`\ufeff${text}`, name === "a date" ? "utf16le" : "utf8"));
    const { stdout } = kubectl(
      "config",
      "view",
      "--kubeconfig",
      file,
      "-o",
      "jsonpath={.contexts[0].context.namespace}",
    );
    expect((await kubeconfigCredentials({ file, env: {} })).namespace).toBe(stdout);
  });
});
