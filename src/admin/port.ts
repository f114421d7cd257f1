import { once } from "node:events";
import type { Server as HttpServer, IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { formatIp, formatSocketAddress, type SocketAddress } from "../dns/ip.ts";
import { describeSystemError } from "../files/read.ts";
import type { Logger } from "../log/logger.ts";
import { nodeHttp } from "../net/http.ts";
import { respond } from "../server/http-response.ts";
import type { Server } from "../server/server.ts";
import { InputError } from "../text/input-error.ts";
import { messageOf, printable } from "../text/printable.ts";
import { ADMIN_HEADER, ADMIN_PATH } from "./protocol.ts";

const MAX_CONNECTIONS = 64;
/** Room for the addresses of twenty thousand Pods. */
const MAX_BODY_BYTES = 2 ** 20;
/** For a connection's one request to arrive whole. */
const REQUEST_MS = 5000;
const LOOPBACK_HOST = /^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/i;

/** A port that cannot be opened costs a warning, and gives undefined. */
export async function openAdminPort(
  address: SocketAddress,
  server: Server,
  log: Logger,
): Promise<HttpServer | undefined> {
  // Node's own limits on a request would wake the process even without one.
  const http = nodeHttp().createServer({
    requestTimeout: 0,
    headersTimeout: 0,
    connectionsCheckingInterval: 2 ** 31 - 1,
  });
  const deadlines = new WeakMap<Socket, NodeJS.Timeout>();
  http.maxConnections = MAX_CONNECTIONS;
  http.maxRequestsPerSocket = 1;
  http.on("connection", (socket: Socket) =>
    deadlines.set(socket, setTimeout(() => socket.destroy(), REQUEST_MS).unref()),
  );
  http.on("request", async (request: IncomingMessage, response: ServerResponse) => {
    const left = new AbortController();
    response.sendDate = false;
    response.setHeader(ADMIN_HEADER, "1").on("close", () => left.abort());
    try {
      const refusal = refusalOf(request);
      if (refusal) return await respond(response, { status: refusal[0], body: `${refusal[1]}\n` });
      const body = Buffer.concat(await request.toArray()).toString();
      clearTimeout(deadlines.get(request.socket));
      const route = (request.url as string).slice(ADMIN_PATH.length);
      await (await import("./routes.ts")).answerRequest(route, body, { server, log, response, signal: left.signal });
    } catch (error) {
      if (response.headersSent || left.signal.aborted) response.destroy();
      else
        await respond(response, {
          status: error instanceof InputError ? 400 : 500,
          body: `${printable(messageOf(error))}\n`,
        });
    }
  });
  try {
    // Not through the addon, whose sockets would share a port that another server has taken.
    await once(http.listen(address.port, formatIp(address.address)), "listening");
  } catch (error) {
    const problem = `cannot listen on ${formatSocketAddress(address)}: ${describeSystemError(error)}`;
    log.warning(`The admin port is off, and top, tail and cache will not reach this server: ${problem}`);
    return undefined;
  }
  return http.on("error", (error) => log.error(`the admin port cannot accept a connection: ${messageOf(error)}`));
}

/**
 * A web page can send a header of its own to another origin only after a preflight, which is refused here. To be of
 * this origin it must have pointed its own name at loopback, and then that name is in `Host`.
 */
function refusalOf({ method, url = "", headers }: IncomingMessage): [status: number, reason: string] | undefined {
  if (!headers[ADMIN_HEADER] || headers.origin !== undefined || !LOOPBACK_HOST.test(headers.host ?? "")) {
    return [403, "this is Portolan's admin port; use portolan top, tail, cache, profile or explain"];
  }
  if (method !== "POST" || !url.startsWith(ADMIN_PATH)) return [404, "this server has no such route"];
  if (Number(headers["content-length"]) <= MAX_BODY_BYTES) return undefined;
  return [413, `a request must state its length, and that may be at most ${MAX_BODY_BYTES} bytes`];
}
