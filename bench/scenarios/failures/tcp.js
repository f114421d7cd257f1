// 500 bad TCP clients at once, one kind after another, on one process.
//   idle            send nothing
//   dripping        send a long query at two bytes a second
//   never reading   send 4,000 SRV queries with large answers, more than the kernel's buffers hold, and read none
// droppedSeconds runs from when all have connected until the kernel lists none of the server's ends as established.
// Meanwhile others ask a cluster name: over UDP 1,000 times a second, and on a new TCP connection every 100 ms.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import packet from "dns-packet";
import { question } from "../../lab/client.js";
import { flood, pace } from "../../lab/load.js";
import { range, serviceName } from "../../lab/objects.js";
import { median, probeDuring, secondsUntil, sleepSeconds } from "../../lab/time.js";
import { oneQuestion } from "../../lab/workloads.js";

const BAD_ADDRESS = { text: "127.0.0.2", inProc: "0200007F" };
const ESTABLISHED = "01";

const LONG_QUERY = packet.streamEncode(question(`${"a".repeat(63)}.${"b".repeat(63)}.example.com`));
const LARGE_QUERIES = Buffer.concat(range(4000, () => packet.streamEncode(question(serviceName(9), "SRV"))));

const BEHAVIOURS = {
  idle: () => {},
  dripping(socket) {
    let sent = 0;
    const timer = setInterval(() => socket.write(LONG_QUERY.subarray(sent, ++sent)), 500);
    socket.on("close", () => clearInterval(timer));
  },
  "never reading": (socket) => socket.write(LARGE_QUERIES),
};

/** A client that does not read cannot tell when it is dropped, so the kernel is asked. */
function heldConnections({ pid }) {
  const table = ["tcp", "tcp6"].map((file) => readFileSync(`/proc/${pid}/net/${file}`, "utf8")).join("");
  return table.match(new RegExp(`${BAD_ADDRESS.inProc}:\\w{4} ${ESTABLISHED} `, "g"))?.length ?? 0;
}

async function connectBadClient(lab, { port }) {
  const socket = connect({ host: "127.0.0.1", port, localAddress: BAD_ADDRESS.text }).pause();
  lab.defer(() => socket.destroy());
  await once(socket, "connect");
  return socket.on("error", () => {});
}

async function askOverTcp({ port }) {
  const socket = connect(port, "127.0.0.1").end(packet.streamEncode(question(serviceName(0))));
  const reply = packet.streamDecode(Buffer.concat(await socket.toArray()));
  if (!reply?.answers.length) throw new Error("a good TCP client got no answer");
}

export async function measureTcp(lab, { clients, seconds }, record) {
  const server = await lab.start("Portolan");
  const queries = oneQuestion(serviceName(0));
  await flood(server, queries, seconds / 2);

  async function observe(episode) {
    const { p50Ms, p99Ms, lost, disturbed, figures, tcpTimes } = await pace(server, queries, 1000, async () => {
      const [figures, tcpTimes] = await probeDuring(episode(), () => askOverTcp(server), 100);
      return { figures, tcpTimes };
    });
    const tcp = { tcpMedianMs: median(tcpTimes), tcpSlowestMs: Math.max(...tcpTimes) };
    return {
      udpP50Ms: p50Ms,
      udpP99Ms: p99Ms,
      udpLost: lost,
      ...tcp,
      disturbed,
      peakMiB: server.peakMiB(),
      ...figures,
    };
  }

  async function misbehave(behaviour) {
    const sockets = await Promise.all(range(clients, () => connectBadClient(lab, server)));
    const held = heldConnections(server);
    if (held === 0) throw new Error("the kernel lists none of the bad clients' connections");
    for (const socket of sockets) behaviour(socket);
    const isRid = () => heldConnections(server) === 0;
    const droppedSeconds = await secondsUntil("the bad clients are dropped", isRid, { everyMs: 200 });
    for (const socket of sockets) socket.destroy();
    return { held, droppedSeconds };
  }

  const rows = { none: await observe(() => sleepSeconds(seconds)) };
  for (const [kind, behaviour] of Object.entries(BEHAVIOURS)) rows[kind] = await observe(() => misbehave(behaviour));
  record("tcpClients", rows);
}
