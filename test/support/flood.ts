import { createSocket } from "node:dgram";
import { once } from "node:events";
import { encodeMessage } from "../../src/dns/encode.ts";
import { queryFor } from "./client.ts";

const WINDOW = 200;
const LONG = `${`${"x".repeat(63)}.`.repeat(3)}${"y".repeat(30)}`;

/**
 * Sends `count` distinct names of nearly the greatest length to a server on loopback. It waits only for `paceName`,
 * asked after every few hundred, so that the server reads them all rather than the system dropping them.
 */
export async function flood(port, count, zone, paceName) {
  const [socket, pacer] = [createSocket("udp4"), createSocket("udp4")];
  await Promise.all([socket, pacer].map((each) => new Promise((resolve) => each.connect(port, "127.0.0.1", resolve))));
  const template = encodeMessage(queryFor(`00000000.${LONG}.${zone} A`));
  const pace = encodeMessage(queryFor(`${paceName} A`));
  try {
    for (let sent = 0; sent < count; sent++) {
      template.write(`${sent}`.padStart(8, "0"), 13);
      template.writeUInt16BE(1 + (sent % 1000), template.length - 4);
      socket.send(template);
      if (sent % WINDOW !== WINDOW - 1) continue;
      const resend = setInterval(() => pacer.send(pace), 500);
      pacer.send(pace);
      await once(pacer, "message").finally(() => clearInterval(resend));
    }
  } finally {
    socket.close();
    pacer.close();
  }
}
