// Stands between one DNS server and the API server, to break their connection and to see what the server does next.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, createServer, request } from "node:https";
import { pipeline } from "node:stream";
import { nextPort } from "./workspace.js";

const EXPIRED = JSON.stringify({
  apiVersion: "v1",
  kind: "Status",
  status: "Failure",
  reason: "Expired",
  message: "too old resource version",
  code: 410,
});

export class ApiProxy {
  port = nextPort();
  /** The bytes of all lists so far. */
  listedBytes = 0;
  #server;
  #target;
  #sockets = new Set();
  #silenced = new WeakSet();
  /** The paths that have ever been watched; the open watches; the paths that must be listed before a watch. */
  #watched = new Set();
  #watches = new Set();
  #expired = new Set();

  static async start(cluster) {
    const proxy = new ApiProxy(cluster);
    await proxy.restore();
    return proxy;
  }

  constructor(cluster) {
    const [cert, key] = [readFileSync(cluster.certificateFile), readFileSync(cluster.keyFile)];
    this.#target = { host: "127.0.0.1", port: cluster.port, agent: new Agent({ keepAlive: true, ca: cert }) };
    this.#server = createServer({ cert, key }, (incoming, response) => this.#relay(incoming, response));
    this.#server.on("secureConnection", (socket) => {
      this.#sockets.add(socket.on("close", () => this.#sockets.delete(socket)));
    });
  }

  /** Whether each resource that the server ever watched has a working watch. After `expire` that takes a list. */
  isWatching() {
    const open = new Set([...this.#watches].map((watch) => watch.path));
    return open.size > 0 && open.size === this.#watched.size;
  }

  /** Ends the watches, and answers 410 to each new one until its resource has been listed again. */
  expire() {
    this.#expired = new Set(this.#watched);
    for (const { response } of this.#watches) response.destroy();
    this.#watches.clear();
  }

  /** The open connections stay open and carry nothing, for ever. New ones work. */
  silence() {
    for (const socket of this.#sockets) this.#silenced.add(socket);
    for (const { reply } of this.#watches) reply.unpipe();
    this.#watches.clear();
  }

  /** Closes all connections, and refuses new ones until `restore`. */
  cut() {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
    this.#watches.clear();
  }

  async restore() {
    await once(this.#server.listen(this.port, "127.0.0.1"), "listening");
  }

  #relay(incoming, response) {
    if (this.#silenced.has(incoming.socket)) return;
    const { pathname: path, searchParams: query } = new URL(incoming.url, "https://proxy");
    const isWatch = ["true", "1"].includes(query.get("watch"));
    // A list of one item only asks for the current version. Newer clients list through a watch.
    const isList = isWatch ? query.has("sendInitialEvents") : query.get("limit") !== "1";
    if (isList) this.#expired.delete(path);
    if (isWatch && this.#expired.has(path)) {
      response.writeHead(410, { "content-type": "application/json" }).end(EXPIRED);
      return;
    }
    const outgoing = request({ ...this.#target, path: incoming.url, headers: incoming.headers }, (reply) => {
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      pipeline(reply, response, () => {});
      if (isList) reply.on("data", (piece) => (this.listedBytes += piece.length));
      if (isWatch && reply.statusCode === 200) this.#noteWatch({ path, reply, response });
    });
    outgoing.on("error", () => response.destroy()).end();
    response.on("close", () => outgoing.destroy());
  }

  #noteWatch(watch) {
    this.#watched.add(watch.path);
    this.#watches.add(watch);
    watch.response.on("close", () => this.#watches.delete(watch));
  }
}
