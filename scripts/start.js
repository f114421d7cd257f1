// Serves the example cluster. Usage: npm start [-- PORT]
const [port = "1053", ...extra] = process.argv.slice(2);

// The server would blame its flag, which the user did not write.
if (extra.length > 0 || !/^\d{1,5}$/.test(port) || Number(port) < 1 || Number(port) > 65535) {
  console.error("npm start takes only a port from 1 to 65535, as in: npm start -- 1054");
  console.error("For the server's flags and the commands, run: node bin/portolan.js -help");
  process.exit(2);
}

const QUESTIONS = [
  ["kubernetes.default.svc.cluster.local", "the API server's Service"],
  ["db.shop.svc.cluster.local", "a headless Service: one address for each Pod"],
  ["_http._tcp.web.shop.svc.cluster.local SRV", "a named port"],
  ["-x 10.96.12.34", "from an address to its Service"],
];

console.log(`Serving examples/cluster on 127.0.0.1:${port}. Edit its files, and the answers follow. Try:\n`);
for (const [question, meaning] of QUESTIONS) {
  console.log(`  dig @127.0.0.1 -p ${port} +short ${question.padEnd(42)} # ${meaning}`);
}
console.log();

process.argv.splice(2, Infinity, "-conf", "examples/Corefile", "-dns.port", port);
await import("../bin/portolan.js");
