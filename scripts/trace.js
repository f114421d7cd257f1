// Rewrites the places in a stack trace, from the bundle to the source.
// Usage: node scripts/trace.js [DIST] <LOG     DIST is the dist/ of the release that wrote the log; by default, ours.
import { existsSync, readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const [dist = fileURLToPath(new URL("../dist", import.meta.url))] = process.argv.slice(2);
const PLACE = /[^\s(]*\/dist\/([\w./-]+\.js):(\d+):(\d+)/g;

const missing = new Set();

function toSource(place, file, line, column) {
  const mapFile = join(dist, `${file}.map`);
  if (!existsSync(mapFile)) {
    missing.add(file);
    return place;
  }
  // Maps count from 0, and stack traces from 1.
  const entry = new SourceMap(JSON.parse(readFileSync(mapFile, "utf8"))).findEntry(line - 1, column - 1);
  if (!entry.originalSource) return place;
  return `${join("dist", dirname(file), entry.originalSource)}:${entry.originalLine + 1}:${entry.originalColumn + 1}`;
}

for await (const line of createInterface({ input: process.stdin })) console.log(line.replace(PLACE, toSource));

if (missing.size > 0) {
  console.error(`${dist} has no map for ${[...missing].join(", ")}. Is it of the release that wrote the log?`);
  process.exitCode = 1;
}
