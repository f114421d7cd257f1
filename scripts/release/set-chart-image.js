// Usage: node scripts/release/set-chart-image.js VALUES_FILE REPOSITORY TAG     The file's comments are kept.
import { readFileSync, writeFileSync } from "node:fs";
import { parseDocument } from "yaml";

const [file, repository, tag] = process.argv.slice(2);
const values = parseDocument(readFileSync(file, "utf8"));
values.setIn(["image", "repository"], repository);
values.setIn(["image", "tag"], tag);
writeFileSync(file, values.toString({ lineWidth: 0 }));
