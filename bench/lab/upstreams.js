// Upstreams that misbehave on purpose, or whose answers can be checked. Each function returns an address, or has one.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import packet from "dns-packet";
import { toRcode } from "dns-packet/rcodes.js";
import { nextPort } from "./workspace.js";

const NXDOMAIN = 3;

/** The address that `answeringUpstream` gives a name. Names differ in it, so a mixed-up answer shows. */
export function outsideAddress(name) {
  let hash = 0;
  for (const letter of name.toLowerCase()) hash = (Math.imul(hash, 31) + letter.charCodeAt(0)) >>> 0;
  return `198.${18 + ((hash >> 16) & 1)}.${(hash >> 8) & 255}.${hash & 255}`;
}

async function listen(lab) {
  const socket = createSocket({ type: "udp4", recvBufferSize: 4 << 20 }).bind(nextPort(), "127.0.0.1");
  await once(socket, "listening");
  lab.defer(() => socket.close());
  return { socket, address: `127.0.0.1:${socket.address().port}` };
}

/** Nothing listens, so the kernel refuses each packet. */
export const deadUpstream = () => `127.0.0.1:${nextPort()}`;

export const silentUpstream = async (lab) => (await listen(lab)).address;

/** Has every name in example.com, and no other. */
export async function answeringUpstream(lab, delayMsOf = () => 0) {
  const { socket, address } = await listen(lab);
  let isOpen = true;
  lab.defer(() => {
    isOpen = false;
  });
  socket.on("message", (bytes, client) => {
    const { id, questions } = packet.decode(bytes);
    const { name, type } = questions[0];
    const exists = name.endsWith(".example.com");
    const answers = exists && type === "A" ? [{ name, type, ttl: 300, data: outsideAddress(name) }] : [];
    const flags = packet.RECURSION_DESIRED | packet.RECURSION_AVAILABLE | (exists ? 0 : NXDOMAIN);
    const reply = packet.encode({ type: "response", id, flags, questions, answers });
    setTimeout(() => isOpen && socket.send(reply, client.port, client.address), delayMsOf(name));
  });
  return address;
}

/** Gives every query an empty reply with the code in its `manner`, or none while that is "silent". */
export async function fickleUpstream(lab) {
  const { socket, address } = await listen(lab);
  const upstream = { address, manner: "NOERROR" };
  socket.on("message", (bytes, client) => {
    if (upstream.manner === "silent") return;
    const { id, questions } = packet.decode(bytes);
    const flags = packet.RECURSION_DESIRED | packet.RECURSION_AVAILABLE | toRcode(upstream.manner);
    socket.send(packet.encode({ type: "response", id, flags, questions }), client.port, client.address);
  });
  return upstream;
}
