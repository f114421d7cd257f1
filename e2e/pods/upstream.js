// A mock resolver. Every name under .example has one address, whose last byte tells which port was asked.
// It prints the port and the name of each query. SIGUSR2 moves moving.example to another network.
import { createSocket } from "node:dgram";

const HEADER_BYTES = 12;
const [A, NXDOMAIN] = [1, 3];

let moves = 0;
process.on("SIGUSR2", () => moves++);

for (const [port, lastByte] of [
  [53, 53],
  [5301, 1],
  [5302, 2],
  [5303, 3],
]) {
  const socket = createSocket("udp4", (query, client) => {
    const nameEnd = query.indexOf(0, HEADER_BYTES);
    const labels = [];
    for (let at = HEADER_BYTES; at < nameEnd; at += query[at] + 1) {
      labels.push(query.toString("latin1", at + 1, at + 1 + query[at]));
    }
    console.log(`${port} ${labels.join(".")}`);
    const exists = labels.at(-1) === "example";
    const hasAnswer = exists && query.readUInt16BE(nameEnd + 1) === A;
    const header = [query[0], query[1], 0x81, exists ? 0x80 : 0x80 | NXDOMAIN, 0, 1, 0, Number(hasAnswer), 0, 0, 0, 0];
    const network = labels[0] === "moving" && moves % 2 === 1 ? [198, 51, 100] : [192, 0, 2];
    const answer = hasAnswer ? [0xc0, HEADER_BYTES, 0, A, 0, 1, 0, 0, 0, 30, 0, 4, ...network, lastByte] : [];
    const reply = Buffer.from([...header, ...query.subarray(HEADER_BYTES, nameEnd + 5), ...answer]);
    socket.send(reply, client.port, client.address);
  });
  socket.bind(port, process.env.NODE_IP);
}
