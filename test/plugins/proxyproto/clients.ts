// Clients that write a header themselves.
import { createSocket } from "node:dgram";
import { on, once } from "node:events";
import { connect } from "node:net";
import { onTestFinished } from "vitest";
import { encodeMessage } from "../../../src/dns/encode.ts";
import { frame } from "../../../src/net/frames.ts";
import { packetsOn, queryFor, readReply } from "../../support/client.ts";

export const NONE = Buffer.alloc(0);
export const query = (question = "a.test", options = {}) => encodeMessage(queryFor(question, options));

/** What `whoami` saw: "A 192.0.2.7". */
export const seen = (reply) => readReply(reply).additional[0].split(" IN ")[1];

/** One UDP socket, and so one peer. */
export async function udpPeer(port, from = "127.0.0.1") {
  const socket = createSocket("udp4");
  onTestFinished(() => socket.close());
  await once(socket.bind(0, from), "listening");
  const replies = on(socket, "message");
  const send = (...parts) => socket.send(Buffer.concat(parts), port, "127.0.0.1");
  async function exchange(header, message = query()) {
    send(header, message);
    return (await replies.next()).value[0];
  }
  return {
    port: socket.address().port,
    send,
    exchange,
    ask: async (header = NONE) => seen(await exchange(header)),
    /** As `ask`, or "dropped". Replies come in order, so one to a later query shows that there will be none. */
    async outcome(...parts) {
      const marker = query("marker.test");
      send(...parts);
      const reply = await exchange(NONE, marker);
      if (reply.readUInt16BE() === marker.readUInt16BE()) return "dropped";
      await replies.next();
      return readReply(reply).rcode === "NOERROR" ? seen(reply) : readReply(reply).rcode;
    },
  };
}

export function open(port, localAddress = "127.0.0.1") {
  const socket = connect({ port, host: "127.0.0.1", localAddress, noDelay: true });
  onTestFinished(() => void socket.destroy());
  return socket.on("error", () => {});
}

/** Sends the header and a query in one segment. */
export async function askOn(socket, header = NONE, message = query()) {
  socket.write(Buffer.concat([header, frame(message)]));
  const { value } = await packetsOn(socket)
    .next()
    .catch(() => ({}));
  return value ? seen(value) : "dropped";
}
