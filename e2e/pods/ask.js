// Calls a function of node:dns on each name, and prints the results or error codes. `lookup` is glibc's getaddrinfo.
import dns from "node:dns/promises";

const [call, ...names] = process.argv.slice(1);
const [method, server] = call.split("@");
if (server) dns.setServers([server]);
const ask = (name) => dns[method](name).then((result) => result.address ?? result);
const results = [];
for (const name of names) results.push(await ask(name).catch(({ code }) => code));
console.log(JSON.stringify(results));
