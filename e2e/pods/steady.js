// Asks each server for a name's address 50 times a second until standard input ends, then counts the results.
// Each lookup has its own socket, as in glibc, but no second try: one lost packet is a lost lookup.
import { createSocket } from "node:dgram";
import { once } from "node:events";

const [name, sourcePorts, ...servers] = process.argv.slice(1);
const labels = name.split(".").flatMap((label) => [label.length, ...Buffer.from(label)]);
const query = Buffer.from([0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, ...labels, 0, 0, 1, 0, 1]);

async function lookUp(server, port) {
  const socket = createSocket("udp4").bind(port);
  socket.send(query, 53, server);
  const sentAt = new Date().toISOString();
  try {
    const [reply] = await once(socket, "message", { signal: AbortSignal.timeout(5000) });
    return reply.readUInt16BE(6) === 1 ? reply.subarray(-4).join(".") : `rcode ${reply[3] & 15}`;
  } catch {
    return `no reply from ${server} at ${sentAt.slice(11, 23)} port ${socket.address().port}`;
  } finally {
    socket.close();
  }
}

const lookups = [];
const timer = setInterval(() => {
  for (const server of servers) lookups.push(lookUp(server, sourcePorts === "unique" ? 2000 + lookups.length : 0));
}, 20);
console.log("asking");

await process.stdin.toArray();
clearInterval(timer);
const counts = {};
for (const result of await Promise.all(lookups)) counts[result] = (counts[result] ?? 0) + 1;
console.log(JSON.stringify(counts));
