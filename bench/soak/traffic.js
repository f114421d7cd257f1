// Steady UDP queries, of which every reply is checked.
import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import packet from "dns-packet";
import { answerOf, question as queryFor, summarize } from "../lab/client.js";
import { addressesOf, namespaceOf, serviceName } from "../lab/objects.js";
import { outsideAddress } from "../lab/upstreams.js";

/** A resolver's own patience. At the rate used, ids come round much later. */
const TIMEOUT_MS = 5000;

/** A question, with its answer unless that changes and only the truth knows it. */
function pick(changing, services) {
  const i = randomInt(services);
  const kind = randomInt(10);
  if (kind < 4) return [changing[randomInt(changing.length)]];
  if (kind < 6) return [`${serviceName(i)} A`, answerOf(addressesOf(i))];
  if (kind < 7) return [`${serviceName(i)} AAAA`, "NOERROR"];
  if (kind < 8) return [`api.example.com.${namespaceOf(i)}.svc.cluster.local A`, "NXDOMAIN"];
  const name = `www-${kind < 9 ? randomInt(100) : randomInt(2 ** 40)}.example.com`;
  return [`${name} A`, outsideAddress(name)];
}

function decode(bytes) {
  try {
    const reply = packet.decode(bytes);
    return { about: `${reply.questions[0].name} ${reply.questions[0].type}`, answer: summarize(reply) };
  } catch {
    return { answer: `the broken message ${bytes.toString("hex")}` };
  }
}

/** `report` hears of each query: `right()`, `wrong(description)` or `lost()`. Returns a function that ends it all. */
export function startTraffic({ server, rate, services, changing, truth, report }) {
  const socket = createSocket({ type: "udp4", recvBufferSize: 4 << 20 });
  const pending = new Map();
  let sent = 0;
  let lastTick = performance.now();

  function send() {
    const [question, expected] = pick(changing, services);
    const id = sent++ % 65536;
    pending.set(id, { question, expected, sentAt: performance.now() });
    socket.send(packet.encode(queryFor(...question.split(" "), id)), server.port, "127.0.0.1");
  }

  socket.on("message", (bytes) => {
    const id = bytes.readUInt16BE();
    if (!pending.has(id)) return;
    const { question, expected, sentAt } = pending.get(id);
    pending.delete(id);
    const { about, answer } = decode(bytes);
    if (about === question && (expected ? answer === expected : truth.accepts(question, sentAt, answer))) {
      report.right();
    } else {
      const allowed = expected ?? truth.allowed(question, sentAt).join(" or ");
      report.wrong(`${question} gave ${answer}${about === question ? "" : ` about ${about}`}, not ${allowed}`);
    }
  });

  const timer = setInterval(() => {
    const now = performance.now();
    // A stall of this program is not made up for, since the burst would be no fault of the server.
    const due = Math.round((Math.min(now - lastTick, 30) * rate) / 1000);
    lastTick = now;
    for (const [id, { sentAt }] of pending) {
      if (now - sentAt < TIMEOUT_MS) break;
      pending.delete(id);
      report.lost();
    }
    for (let i = 0; i < due; i++) send();
  }, 10);

  return () => {
    clearInterval(timer);
    socket.close();
  };
}
