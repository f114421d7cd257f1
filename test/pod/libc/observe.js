// Serves port 53 as the script says, runs each command in turn, and prints what each one asked and printed.
// Meant for a network namespace of its own. Usage: node observe.js '{"servers": {...}, "commands": [[...], ...]}'
import { execFile } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";
import dns from "dns-packet";

const RCODES = { FORMERR: 1, SERVFAIL: 2, NXDOMAIN: 3, NOTIMP: 4, REFUSED: 5 };
const ADDRESSES = { A: "192.0.2.80", AAAA: "2001:db8::80" };
const { servers, commands } = JSON.parse(process.argv[2]);
let queries = [];

/** A server's script maps "NAME TYPE", "NAME" or "*" to an rcode, or to one of the words below. */
function answer(server, transport, packet) {
  const { id, questions, additionals, flag_ad: trustsAd } = dns.decode(packet);
  const [{ name, type }] = questions;
  queries.push({ name, type, server, transport, ednsSize: additionals[0]?.udpPayloadSize, trustsAd });
  const script = servers[server];
  const word = script[`${name} ${type}`] ?? script[name] ?? script["*"] ?? "NXDOMAIN";
  if (word === "silence") return undefined;
  const isTruncated = word === "big" && transport === "udp";
  const answers = [];
  if (word === "address" || (word === "big" && !isTruncated)) answers.push({ name, type, data: ADDRESSES[type] });
  if (word === "alias") answers.push({ name, type: "CNAME", data: "elsewhere.example" });
  const flags =
    (word === "referral" ? 0 : dns.RECURSION_AVAILABLE) |
    (isTruncated ? dns.TRUNCATED_RESPONSE : 0) |
    (RCODES[word] ?? 0);
  return { type: "response", id, flags: flags | dns.RECURSION_DESIRED, questions, answers };
}

for (const server of Object.keys(servers)) {
  const udp = createSocket("udp4", (packet, { port, address }) => {
    const reply = answer(server, "udp", packet);
    if (reply) udp.send(dns.encode(reply), port, address);
  });
  const tcp = createServer((socket) => {
    let pending = Buffer.alloc(0);
    socket
      .on("error", () => {})
      .on("data", (piece) => {
        pending = Buffer.concat([pending, piece]);
        while (pending.length >= 2 && pending.length >= 2 + pending.readUInt16BE(0)) {
          const end = 2 + pending.readUInt16BE(0);
          const reply = answer(server, "tcp", pending.subarray(2, end));
          if (reply) socket.write(dns.streamEncode(reply));
          pending = pending.subarray(end);
        }
      });
  });
  await Promise.all([once(udp.bind(53, server), "listening"), once(tcp.listen(53, server), "listening")]);
}

const observed = [];
for (const [program, ...args] of commands) {
  const result = await new Promise((resolve) => {
    execFile(program, args, (error, stdout, stderr) => resolve({ status: error?.code ?? 0, stdout, stderr }));
  });
  observed.push({ ...result, queries });
  queries = [];
}
process.stdout.write(JSON.stringify(observed), () => process.exit());
