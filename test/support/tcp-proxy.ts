import { once } from "node:events";
import { connect, createServer } from "node:net";

/** A TCP proxy to a loopback port, whose connections can be broken in the ways that networks break them. */
export async function startProxy(targetPort: number) {
  const sockets = new Set();
  let mode = "open";
  let accepted = 0;

  function track(socket) {
    sockets.add(socket);
    return socket.on("error", () => {}).on("close", () => sockets.delete(socket));
  }

  const server = createServer((client) => {
    accepted++;
    track(client);
    if (mode === "cut") client.resetAndDestroy();
    if (mode !== "open") return;
    const upstream = track(connect(targetPort, "127.0.0.1"));
    client.pipe(upstream).pipe(client);
    client.on("error", () => upstream.destroy());
    upstream.on("error", () => client.destroy());
  }).listen(0, "127.0.0.1");
  await once(server, "listening");

  function cut() {
    mode = "cut";
    for (const socket of sockets) socket.destroy();
  }

  return {
    port: server.address().port,
    /** Connections accepted so far. */
    accepted: () => accepted,
    /** Closes every connection, and resets new ones. */
    cut,
    /** Connections, old and new, stay open and carry nothing. Those stay silent after `restore`. */
    silence() {
      mode = "silent";
      for (const socket of sockets) socket.unpipe().pause();
    },
    /** New connections work again. */
    restore() {
      mode = "open";
    },
    async close() {
      cut();
      await once(server.close(), "close");
    },
  };
}
