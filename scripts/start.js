// Serves the example cluster. Usage: npm start [-- PORT]
const [port = "1053"] = process.argv.slice(2);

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
