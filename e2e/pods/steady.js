// Asks for a name 50 times a second until standard input ends, then prints how often each result came.
import { Resolver } from "node:dns/promises";

const lookups = [];
const timer = setInterval(() => {
  // A new socket each time, as glibc has it, but no second try: one lost packet is a lost lookup.
  const lookup = new Resolver({ tries: 1, timeout: 5000 }).resolve4(process.argv[1]);
  lookups.push(lookup.then(String, ({ code }) => code));
}, 20);
console.log("asking");

await process.stdin.toArray();
clearInterval(timer);
const counts = {};
for (const result of await Promise.all(lookups)) counts[result] = (counts[result] ?? 0) + 1;
console.log(JSON.stringify(counts));
