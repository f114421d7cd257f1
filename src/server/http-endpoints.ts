import type { Server, ServerResponse } from "node:http";
import type { Server as HttpsServer } from "node:https";
import type { Socket } from "node:net";
import type { TlsOptions } from "node:tls";
import type { HostPort } from "../corefile/arguments.ts";
import { describeSystemError } from "../files/read.ts";
import type { Logger } from "../log/logger.ts";
import type { Counter } from "../metrics/series.ts";
import { nodeHttp, nodeHttps } from "../net/http.ts";
import { isEveryAddress } from "../net/local-address.ts";
import { listenTcp } from "../net/tcp.ts";
import { messageOf } from "../text/printable.ts";
import { type HttpAnswer, respond } from "./http-response.ts";

const TIMEOUT_MS = 5000;
/** Probes and scrapers need a handful. */
const MAX_CONNECTIONS = 256;

export type HttpRoute = QuickRoute | SlowRoute;

interface RoutePlace {
  readonly path: string;
  /** Makes the whole port HTTPS. */
  readonly tls?: TlsOptions | undefined;
}

interface QuickRoute extends RoutePlace {
  answer(headers: Readonly<Record<string, string | string[] | undefined>>): HttpAnswer | Promise<HttpAnswer>;
}

interface SlowRoute extends RoutePlace {
  /** Writes the response itself, and may be silent for as long as it likes. `left` aborts when the client has gone. */
  answerSlowly(response: ServerResponse, parameters: URLSearchParams, left: AbortSignal): Promise<void>;
}

export interface HttpEndpoint {
  /** Takes the route away before its load ends. A port closes with its last route. */
  withdraw(): void;
  /** To be called when the route's `tls` has changed. */
  renewTls(): void;
}

export const NO_ENDPOINT: HttpEndpoint = { withdraw() {}, renewTls() {} };

/** The system refused the address. */
export class ListenError extends Error {
  override readonly name = "ListenError";
}

interface HttpPort {
  readonly server: Promise<Server>;
  /** Oldest first, and the oldest answers: a load's routes take over only when the load before it has stopped. */
  readonly routes: HttpRoute[];
  tls: TlsOptions | undefined;
}

/** The HTTP ports of the process, shared by address between plugins, blocks and loads. */
export class HttpEndpoints {
  private readonly ports = new Map<string, HttpPort>();

  constructor(
    private readonly log: Logger,
    private readonly dropped: Counter,
  ) {}

  async add(address: HostPort, route: HttpRoute): Promise<HttpEndpoint> {
    const host = canonicalHost(address.host);
    const key = `${host}:${address.port}`;
    const routes = this.ports.get(key)?.routes ?? [];
    const { tls } = route;
    const port = this.ports.get(key) ?? { routes, tls, server: this.open({ host, port: address.port }, routes, tls) };
    this.ports.set(key, port);
    routes.push(route);
    const renew = (): void => void renewTls(port).catch(() => {});
    const withdraw = (): void => {
      if (routes.includes(route)) routes.splice(routes.indexOf(route), 1);
      renew();
      if (routes.length > 0 || this.ports.get(key) !== port) return;
      this.ports.delete(key);
      port.server.then(
        (server) => server.close().closeAllConnections(),
        () => {},
      );
    };
    try {
      const server = await port.server;
      if ("setSecureContext" in server !== Boolean(route.tls)) {
        throw new Error(`${key} cannot serve both HTTP and HTTPS, or change from one to the other without a restart`);
      }
    } catch (error) {
      withdraw();
      throw error;
    }
    return { withdraw, renewTls: renew };
  }

  private async open(address: HostPort, routes: readonly HttpRoute[], tls: TlsOptions | undefined): Promise<Server> {
    // Node enforces its limits on a request with a timer that runs even without one.
    const limits = { requestTimeout: 0, headersTimeout: 0, connectionsCheckingInterval: 2 ** 31 - 1 };
    const server: Server = tls
      ? nodeHttps().createServer({ ...tls, ...limits, handshakeTimeout: TIMEOUT_MS })
      : nodeHttp().createServer(limits);
    server.timeout = TIMEOUT_MS;
    dropOldestAtLimit(server, this.dropped);
    limitTimeForRequests(server, tls ? "secureConnection" : "connection");
    server.on("request", async ({ url = "", headers }, response: ServerResponse) => {
      const route = routes.find(({ path }) => path === url.split("?")[0]);
      try {
        if (!route) await respond(response, { status: 404, body: "404 page not found\n" });
        else if ("answer" in route) await respond(response, await route.answer(headers));
        else await waitForAnswer(route, url, response);
      } catch (error) {
        this.log.error(`cannot answer ${route?.path}: ${messageOf(error)}`);
        if (response.headersSent) response.destroy();
        else await respond(response, { status: 500, body: "Internal Server Error\n" });
      }
    });
    await listenTcp(server, address).catch((cause) => {
      throw new ListenError(`cannot listen on ${address.host}:${address.port}: ${describeSystemError(cause)}`, {
        cause,
      });
    });
    server.on("error", (error) =>
      this.log.error(`port ${address.port} cannot accept a connection: ${messageOf(error)}`),
    );
    return server;
  }
}

async function waitForAnswer(route: SlowRoute, url: string, response: ServerResponse): Promise<void> {
  const leaving = new AbortController();
  response.setTimeout(0).on("close", () => leaving.abort());
  await route
    .answerSlowly(response, new URLSearchParams(url.slice(route.path.length)), leaving.signal)
    .finally(() => response.setTimeout(TIMEOUT_MS));
}

/** Two sockets for one address would each get a part of the requests, and know only a part of the paths. */
function canonicalHost(host: string): string {
  if (isEveryAddress(host)) return "";
  return host === "localhost" ? "127.0.0.1" : host;
}

/** Refusing the newest instead would let idle connections fail the liveness probe. */
function dropOldestAtLimit(server: Server, dropped: Counter): void {
  const open = new Set<Socket>();
  server.on("connection", (socket) => {
    open.add(socket.on("close", () => open.delete(socket)));
    const [oldest] = open;
    if (open.size <= MAX_CONNECTIONS || !oldest) return;
    open.delete(oldest.destroy());
    dropped.add();
  });
}

/** A client has so long for each request, however it drips the bytes. One that is being answered may take longer. */
function limitTimeForRequests(server: Server, opened: "connection" | "secureConnection"): void {
  const clients = new WeakMap<Socket, { readonly deadline: NodeJS.Timeout; answers: number }>();
  server.on(opened, (socket: Socket) => {
    const client = {
      deadline: setTimeout(() => client.answers > 0 || socket.destroy(), TIMEOUT_MS).unref(),
      answers: 0,
    };
    clients.set(
      socket.on("close", () => clearTimeout(client.deadline)),
      client,
    );
  });
  server.on("request", ({ socket }, response) => {
    const client = clients.get(socket);
    if (!client) return;
    client.answers++;
    response.on("close", () => --client.answers === 0 && client.deadline.refresh());
  });
}

/** The port outlives a reload and a renewal, and its certificate and its demands on clients must not. */
async function renewTls(port: HttpPort): Promise<void> {
  const server = (await port.server) as HttpsServer;
  const tls = port.routes[0]?.tls;
  if (!tls || !port.tls || tls === port.tls) return;
  port.tls = tls;
  server.setSecureContext(tls);
  Object.assign(server, { requestCert: tls.requestCert, rejectUnauthorized: tls.rejectUnauthorized });
  server.closeIdleConnections();
}
