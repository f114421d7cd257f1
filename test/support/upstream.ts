import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";
import { Flag, RCODES, TYPES } from "../../src/dns/codes.ts";
import { decodeMessage } from "../../src/dns/decode.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { message } from "../../src/dns/message.ts";
import { formatName } from "../../src/dns/name.ts";
import { parseRecord } from "../../src/dns/record-text.ts";
import { FrameReader } from "../../src/net/frames.ts";
import { atTestEnd, freePort } from "./scratch.ts";

/** The packet that answers `query`. Records are text, `rcode` is a mnemonic, and any part of a Message may be given. */
export function replyTo(
  query,
  { rcode = "NOERROR", answer = [], authority = [], additional = [], ...parts } = {},
  maxBytes,
) {
  const [answers, authorities, additionals] = [answer, authority, additional].map((all) =>
    all.map((text) => parseRecord(text)),
  );
  const { id, question, edns } = query;
  const flags = Flag.QR | Flag.RA | (query.flags & (Flag.RD | Flag.CD));
  const sections = { answer: answers, authority: authorities, additional: additionals };
  return encodeMessage(
    message({ id, flags, question, edns, rcode: RCODES.parse(rcode), ...sections, ...parts }),
    maxBytes,
  );
}

/**
 * A resolver on loopback, over UDP and TCP, until the test ends. `answer` gets `{ name, type, transport, sourcePort,
 * message, send }` and gives `replyTo`'s parts, or undefined to stay silent. It may be async, and may be replaced.
 */
export async function startUpstream(answer = ({ name }) => ({ answer: [`${name} 60 IN A 192.0.2.1`] }), { port } = {}) {
  port ??= await freePort();
  const upstream = { port, address: `127.0.0.1:${port}`, queries: [], answer, close };
  async function handle(packet, transport, sourcePort, send) {
    const query = decodeMessage(packet);
    const { name, type } = query.question;
    const asked = { name: formatName(name), type: TYPES.format(type), transport, sourcePort, message: query, send };
    upstream.queries.push(asked);
    const parts = await upstream.answer(asked);
    if (parts) send(replyTo(query, parts, transport === "udp" ? Math.max(512, query.edns?.udpSize ?? 0) : undefined));
  }

  let isOpen = true;
  const udp = createSocket("udp4", (packet, from) =>
    handle(packet, "udp", from.port, (reply) => isOpen && udp.send(reply, from.port, from.address)),
  );
  const connections = new Set();
  const tcp = createServer((socket) => {
    const frames = new FrameReader();
    const send = (reply) => socket.write(Buffer.concat([Buffer.of(reply.length >> 8, reply.length), reply]));
    connections.add(socket.on("error", () => {}));
    socket.on("data", (piece) => {
      frames.push(piece);
      for (let packet = frames.next(); packet; packet = frames.next()) handle(packet, "tcp", socket.remotePort, send);
    });
  });
  function close() {
    if (isOpen) udp.close();
    isOpen = false;
    tcp.close();
    for (const socket of connections) socket.destroy();
  }
  atTestEnd(close);
  await Promise.all([once(udp.bind(port, "127.0.0.1"), "listening"), once(tcp.listen(port, "127.0.0.1"), "listening")]);
  return upstream;
}
