import type { Agent, ClientRequest, IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { nodeHttp, nodeHttps } from "../net/http.ts";
import { formatDuration } from "../text/duration.ts";
import { messageOf } from "../text/printable.ts";
import { ApiError, refusal } from "./api-error.ts";
import type { Access, Credentials } from "./credentials.ts";
import { MAX_ITEM_BYTES } from "./json-splitter.ts";
import { Limiter, type Limits } from "./limiter.ts";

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

export interface ClientOptions extends Limits {
  readonly onRequest?: (report: RequestReport) => void;
  /** For TCP and TLS together. Short, so that an outage that drops packets is not noticed to be over much later. */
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
  readonly signal?: AbortSignal | undefined;
}

/** Long enough to carry the pages of a list, and too short for a dead connection to wait in the pool. */
const IDLE_CONNECTION_MS = 5000;

/** HTTP to one API server. Every failure becomes an ApiError. */
export class Transport {
  readonly silenceTimeoutMs: number;
  readonly #credentials: Credentials;
  readonly #options: ClientOptions;
  readonly #limiter: Limiter;
  readonly #http: Pick<ReturnType<typeof nodeHttp | typeof nodeHttps>, "Agent" | "request">;
  readonly #agent: Agent;

  constructor(credentials: Credentials, options: ClientOptions) {
    this.silenceTimeoutMs = options.silenceTimeoutMs ?? 45_000;
    this.#credentials = credentials;
    this.#options = options;
    this.#limiter = new Limiter(options);
    this.#http = credentials.server.protocol === "http:" ? nodeHttp() : nodeHttps();
    this.#agent = new this.#http.Agent({ keepAlive: true, timeout: IDLE_CONNECTION_MS });
  }

  /** Sends the request and gives `read` the body of a successful response. */
  async exchange<T>(request: ApiRequest, read: (body: AsyncIterable<Buffer>) => Promise<T>): Promise<T> {
    // A watch never finishes, so it would keep its place for good.
    const limited = request.query?.watch === undefined;
    const queuedAt = performance.now();
    if (limited) await this.#limiter.enter(request.signal);
    const sentAt = performance.now();
    let response: IncomingMessage | undefined;
    try {
      try {
        response = await this.#send(request, await this.#access(request));
      } finally {
        this.#options.onRequest?.({
          verb: request.method,
          host: this.#credentials.server.host,
          code: String(response?.statusCode ?? "<error>"),
          seconds: (performance.now() - sentAt) / 1000,
          throttledSeconds: (sentAt - queuedAt) / 1000,
        });
      }
      const code = response.statusCode ?? 0;
      if (code < 300) return await read(response);
      const error = refusal(request.action, code, statusMessage(await readWhole(response)));
      error.retryAfterMs = Number(response.headers["retry-after"]) * 1000 || 0;
      throw error;
    } catch (cause) {
      request.signal?.throwIfAborted();
      throw this.#explain(request, cause, response);
    } finally {
      if (limited) this.#limiter.leave();
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  async #access({ action }: ApiRequest): Promise<Access> {
    try {
      return await this.#credentials.access();
    } catch (cause) {
      throw new ApiError("credentials", action, `no credentials: ${messageOf(cause)}`, { cause });
    }
  }

  #send({ method, path, query = {}, body, contentType, signal }: ApiRequest, access: Access): Promise<IncomingMessage> {
    const url = new URL(this.#credentials.server);
    url.pathname = url.pathname.replace(/\/$/, "") + path;
    for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
    const headers = {
      Accept: "application/json",
      "User-Agent": "portolan",
      ...(body && { "Content-Type": contentType ?? "application/json" }),
      ...access.headers,
    };
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const outgoing = this.#http.request(url, { ...access, method, headers, agent: this.#agent });
      this.#supervise(outgoing, signal);
      outgoing.on("error", reject).on("response", resolve);
      outgoing.end(body && JSON.stringify(body));
    });
  }

  /** Ends the request if it cannot connect, goes silent or is aborted. */
  #supervise(outgoing: ClientRequest, signal: AbortSignal | undefined): void {
    let response: IncomingMessage | undefined;
    const end = (problem: string): void => void (response ?? outgoing).destroy(new Error(problem));
    const abort = (): void => end("aborted");
    const { connectTimeoutMs = 5000 } = this.#options;
    const connecting = setTimeout(end, connectTimeoutMs, `no connection within ${formatDuration(connectTimeoutMs)}`);
    const connected = (): void => {
      clearTimeout(connecting);
      outgoing.setTimeout(this.silenceTimeoutMs, () => end(`silent for ${formatDuration(this.silenceTimeoutMs)}`));
    };
    signal?.addEventListener("abort", abort);
    outgoing.on("socket", (socket: Socket) => {
      if (outgoing.reusedSocket) connected();
      else socket.once("encrypted" in socket ? "secureConnect" : "connect", connected);
    });
    outgoing.on("response", (incoming) => {
      response = incoming;
    });
    outgoing.on("close", () => {
      clearTimeout(connecting);
      signal?.removeEventListener("abort", abort);
    });
  }

  #explain({ action }: ApiRequest, cause: unknown, response: IncomingMessage | undefined): ApiError {
    if (cause instanceof ApiError) return cause;
    const server = `the API server at ${this.#credentials.server.origin}`;
    // A host name with several addresses fails with an AggregateError, whose own message is empty.
    const detail = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause).trim();
    if (cause instanceof SyntaxError) {
      return new ApiError("malformed", action, `${server} sent an unusable reply: ${detail}`, { cause });
    }
    const problem = response ? `the connection to ${server} was lost` : `${server} is unreachable`;
    return new ApiError("unreachable", action, `${problem}: ${detail}`, { cause });
  }
}

export async function readWhole(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let total = 0;
  for await (const chunk of body) {
    total += chunk.length;
    if (total > MAX_ITEM_BYTES) throw new SyntaxError("it is too large for one object");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** The API server explains itself in a Status object; a proxy in front of it, in any text. */
function statusMessage(body: string): string {
  try {
    return String(JSON.parse(body).message ?? body);
  } catch {
    return body;
  }
}
