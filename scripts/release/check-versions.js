// Usage: node scripts/release/check-versions.js TAG     Fails unless every file that holds a version agrees with TAG.
import { readFileSync } from "node:fs";
import { parse } from "yaml";

const [tag = ""] = process.argv.slice(2);
// An image's tag cannot hold the "+" of a build number.
const version = /^v(\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?)$/.exec(tag)?.[1];
if (!version) {
  console.error(`"${tag}" is no release tag; write one such as v1.2.3 or v1.2.3-rc.1`);
  process.exit(1);
}

const PLACES = [
  ["package.json", "version", JSON.parse],
  ["package-lock.json", "version", JSON.parse],
  ["deploy/chart/Chart.yaml", "version", parse],
  ["deploy/chart/Chart.yaml", "appVersion", parse],
];
for (const [file, field, read] of PLACES) {
  const found = read(readFileSync(file, "utf8"))[field];
  if (found === version) continue;
  console.error(`${file} has ${field} ${found}, but the tag is ${tag}`);
  process.exitCode = 1;
}
