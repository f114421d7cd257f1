import type { ClientRequest, IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { readPast } from "../net/bounded-read.ts";
import { unlessAborted } from "../scheduling/waiting.ts";
import { formatDuration } from "../text/duration.ts";
import { firstError, messageOf } from "../text/printable.ts";
import { ApiError, refusal, type Status } from "./api-error.ts";
import { backoffMs } from "./backoff.ts";
import type { CredentialPlugin, IssuedCredential } from "./credential-plugin.ts";
import { type Access, bearer, type ConnectionSettings, type Credentials, isSameConnection } from "./credentials.ts";
import { MAX_ITEM_BYTES } from "./json-splitter.ts";
import { Limiter, type RequestLimits } from "./limiter.ts";
import { followRedirects } from "./redirects.ts";
import { type ApiRoute, directRoute } from "./route.ts";

export interface RequestReport {
  /** The HTTP method. */
  readonly verb: string;
  readonly host: string;
  /** The HTTP status, or `<error>` as in client-go's metrics. */
  readonly code: string;
  /** Until the response began. */
  readonly seconds: number;
  /** Spent waiting for the limits, before `seconds`. */
  readonly throttledSeconds: number;
}

export interface ClientOptions extends RequestLimits {
  readonly onRequest?: (report: RequestReport) => void;
  /** Whether a read is sent again if the server asks for that, or resets the connection. For callers that never retry. */
  readonly retriesReads?: boolean;
  /** For each of the name's lookup, TCP and TLS. */
  readonly connectTimeoutMs?: number;
  /** A connection that carries nothing for this long is given up. */
  readonly silenceTimeoutMs?: number;
}

export interface ApiRequest {
  /** Completes "cannot …" in errors. */
  readonly action: string;
  readonly method: string;
  readonly path: string;
  readonly query?: Readonly<Record<string, string | undefined>>;
  readonly body?: object;
  readonly contentType?: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** As `retriesReads`, for this request. */
  readonly isRetried?: boolean;
  readonly signal?: AbortSignal | undefined;
}

type BodyReader<T> = (body: IncomingMessage) => Promise<T>;

/** As in client-go. */
const MAX_RETRIES = 10;

/** HTTP to the API server that the credentials name at the time. Every failure becomes an ApiError. */
export class ApiTransport {
  readonly silenceTimeoutMs: number;
  private readonly limiter: Limiter;
  private current: { readonly settings: ConnectionSettings; readonly route: Promise<ApiRoute> } | undefined;
  /** Each ends one request that is under way. */
  private readonly enders = new Set<(problem: string) => void>();

  constructor(
    private readonly credentials: Credentials,
    private readonly options: ClientOptions,
  ) {
    this.silenceTimeoutMs = options.silenceTimeoutMs ?? 45_000;
    this.limiter = new Limiter(options);
  }

  /** Sends the request and gives `read` the body of a successful response. */
  async exchange<T>(request: ApiRequest, read: BodyReader<T>): Promise<T> {
    const { method, signal, isRetried = method === "GET" && this.options.retriesReads } = request;
    let hasRead = false;
    for (let tries = 1; ; tries++) {
      try {
        return await this.attempt(request, (body) => {
          hasRead = true;
          return read(body);
        });
      } catch (error) {
        if (!isRetried || hasRead || tries > MAX_RETRIES || !isTransient(error)) throw error;
        await sleep(backoffMs(1, error.retryAfterMs), undefined, { signal }).catch(() => signal?.throwIfAborted());
      }
    }
  }

  /** Drops all connections. */
  close(): void {
    for (const end of this.enders) end("the client was closed");
    this.retireRoute();
  }

  private async attempt<T>(request: ApiRequest, read: BodyReader<T>): Promise<T> {
    // A watch never finishes, so it would count against the limit for good.
    const isLimited = request.query?.watch === undefined;
    const queuedAt = performance.now();
    if (isLimited) await this.limiter.enter(request.signal);
    const sentAt = performance.now();
    const access = this.credentials.access();
    let response: IncomingMessage | undefined;
    try {
      let issued: IssuedCredential | undefined;
      try {
        issued = access.plugin && (await this.askPlugin(request, access.plugin));
        const route = await this.routeFor({ ...access, ...issued?.keyPair });
        const headers = { ...access.headers, ...(issued?.token && bearer(issued.token)) };
        const send = (url: URL) => this.send(request, route, url, headers);
        response = await followRedirects(request.method, urlOf(request, access.server), access, send);
      } finally {
        // A request that we gave up ourselves says nothing about the server.
        if (response || !request.signal?.aborted) {
          this.options.onRequest?.({
            verb: request.method,
            host: access.server.host,
            code: String(response?.statusCode ?? "<error>"),
            seconds: (performance.now() - sentAt) / 1000,
            throttledSeconds: (sentAt - queuedAt) / 1000,
          });
        }
      }
      const code = response.statusCode ?? 0;
      if (code < 300) return await read(response);
      if (code === 401 && issued) access.plugin?.forget?.(issued);
      throw refusal(request.action, { ...statusIn(await readWhole(response)), code }, response.headers["retry-after"]);
    } catch (cause) {
      request.signal?.throwIfAborted();
      throw explain(request, access, cause, response !== undefined);
    } finally {
      if (isLimited) this.limiter.leave();
    }
  }

  private async askPlugin({ action, signal }: ApiRequest, plugin: CredentialPlugin): Promise<IssuedCredential> {
    try {
      const credential = plugin.credential(this.credentials.log);
      return await (signal ? unlessAborted(signal, credential) : credential);
    } catch (cause) {
      throw new ApiError("credentials", action, `no credentials: ${messageOf(cause)}`, { cause });
    }
  }

  /** A connection is never used again once the settings that made it have been replaced. */
  private routeFor(settings: ConnectionSettings): Promise<ApiRoute> {
    if (!this.current || !isSameConnection(this.current.settings, settings)) {
      this.retireRoute();
      this.current = { settings, route: openRoute(settings) };
    }
    return this.current.route;
  }

  private retireRoute(): void {
    this.current?.route.then((route) => route.retire()).catch(() => {});
    this.current = undefined;
  }

  private send(request: ApiRequest, route: ApiRoute, url: URL, identity: Access["headers"]): Promise<IncomingMessage> {
    const { method, body, contentType, signal } = request;
    // No gzip: for 8,200 EndpointSlices it costs the server a quarter more CPU, and a start is bound by CPU.
    const headers = {
      Accept: "application/json",
      "User-Agent": "portolan",
      ...(body && { "Content-Type": contentType ?? "application/json" }),
      ...request.headers,
      ...identity,
    };
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abandon = new AbortController();
      const outgoing = route.request(url, { method, headers }, abandon.signal);
      let response: IncomingMessage | undefined;
      this.supervise(outgoing, signal, (problem) => {
        const error = new Error(problem);
        (response ?? outgoing).destroy(error);
        reject(error);
        abandon.abort();
      });
      outgoing.on("error", reject).on("response", (incoming) => {
        response = incoming;
        resolve(incoming);
      });
      outgoing.on("upgrade", (incoming, socket, head) => {
        socket.setTimeout(0).on("error", reject).unshift(head);
        resolve(incoming);
      });
      // With a string, Node would encode the headers along with it.
      outgoing.end(body && Buffer.from(JSON.stringify(body)));
    });
  }

  /** Calls `end` if the request cannot connect, goes silent or is aborted. */
  private supervise(outgoing: ClientRequest, signal: AbortSignal | undefined, end: (problem: string) => void): void {
    const abort = (): void => end("aborted");
    const { connectTimeoutMs = 10_000 } = this.options;
    const connecting = setTimeout(
      () => end(`no connection within ${formatDuration(connectTimeoutMs)}`),
      connectTimeoutMs,
    );
    const progressed = (): void => void connecting.refresh();
    const connected = (): void => {
      clearTimeout(connecting);
      outgoing.setTimeout(this.silenceTimeoutMs, () => end(`silent for ${formatDuration(this.silenceTimeoutMs)}`));
    };
    signal?.addEventListener("abort", abort);
    this.enders.add(end);
    outgoing.on("socket", (socket: Socket) => {
      const isSecure = "encrypted" in socket;
      if (outgoing.reusedSocket || !(isSecure || socket.connecting)) return connected();
      socket.once("lookup", progressed).once("connect", isSecure ? progressed : connected);
      socket.once("secureConnect", connected);
    });
    outgoing.on("close", () => {
      clearTimeout(connecting);
      signal?.removeEventListener("abort", abort);
      this.enders.delete(end);
    });
  }
}

export async function openRoute(settings: ConnectionSettings): Promise<ApiRoute> {
  const { proxy } = settings;
  return proxy ? (await import("./proxy-route.ts")).proxyRoute(proxy, settings) : directRoute(settings);
}

function urlOf({ path, query = {} }: ApiRequest, server: URL): URL {
  const url = new URL(server);
  url.pathname = url.pathname.replace(/\/$/, "") + path;
  for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
  return url;
}

function isTransient(error: unknown): error is ApiError {
  if (!(error instanceof ApiError)) return false;
  return error.retryAfterMs > 0 || (error.cause as NodeJS.ErrnoException | undefined)?.code === "ECONNRESET";
}

function explain({ action }: ApiRequest, { server, proxy }: Access, cause: unknown, hasResponded: boolean): ApiError {
  if (cause instanceof ApiError) return cause;
  const peer = `the API server at ${server.origin}${proxy ? ` (by the proxy ${proxy.protocol}//${proxy.host})` : ""}`;
  const detail = messageOf(firstError(cause)).trim();
  if (cause instanceof SyntaxError) {
    return new ApiError("malformed", action, `${peer} sent an unusable reply: ${detail}`, { cause });
  }
  const problem = hasResponded ? `the connection to ${peer} was lost` : `${peer} is unreachable`;
  return new ApiError("unreachable", action, `${problem}: ${detail}`, { cause });
}

export async function readWhole(body: AsyncIterable<Buffer>): Promise<string> {
  const bytes = await readPast(MAX_ITEM_BYTES, body);
  if (bytes.length > MAX_ITEM_BYTES) throw new SyntaxError("it is too large for one object");
  return bytes.toString();
}

/** The API server explains itself in a Status object; a proxy in front of it, in any text. */
function statusIn(body: string): Status {
  try {
    return { message: body, ...JSON.parse(body) };
  } catch {
    return { message: body };
  }
}
