// Reads the cases from disk. README.md describes their files.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const CASES = fileURLToPath(new URL("cases", import.meta.url));

export function readSuite() {
  return readdirSync(CASES)
    .sort()
    .map((name) => readCase(name, join(CASES, name)));
}

function readCase(name, directory) {
  const recording = readRecording(join(directory, "expected"));
  const probes = [];
  const queries = [];
  const settings = { pauseMs: 0, ttlDrift: 0, showsOptions: false };
  for (const line of readFileSync(join(directory, "queries"), "utf8").split("\n")) {
    const words = line.replace(/(^|\s)#.*/, "").match(/\S+/g);
    if (!words) continue;
    const [first, ...rest] = words;
    if (first === "!ready") probes.push(rest.join(" "));
    else if (first === "!sleep") settings.pauseMs = Number(rest[0]) * 1000;
    else if (first === "!ttl-drift") settings.ttlDrift = Number(rest[0]);
    else if (first === "!options") settings.showsOptions = true;
    else {
      const text = words.join(" ");
      const [heading, ...expected] = recording.shift() ?? [];
      if (heading !== text) throw new Error(`${name}: "${text}" is not the next query of the recording`);
      queries.push({ ...settings, text, expected });
      settings.pauseMs = 0;
    }
  }
  if (recording.length > 0) throw new Error(`${name}: "${recording[0][0]}" is recorded but never asked`);
  return { name, directory, probes, queries };
}

function readRecording(file) {
  const [, ...replies] = readFileSync(file, "utf8").split(/^\? /m);
  return replies.map((reply) => reply.trim().split(/\s*\n\s*/));
}
