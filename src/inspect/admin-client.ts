import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { ADMIN_HEADER, ADMIN_PATH, type AdminCalls, type AdminStreams, HEARTBEAT_MS } from "../admin/protocol.ts";
import { nodeHttp } from "../net/http.ts";
import { formatDuration } from "../text/duration.ts";
import { firstError, messageOf } from "../text/printable.ts";
import { type Replica, ReplicaError } from "./replica.ts";

/** A way to one admin port. */
export interface AdminLink {
  /** The connection ends when the signal aborts. */
  connect(signal: AbortSignal): Promise<Duplex>;
  /** What it means that nothing listens there. */
  readonly whenRefused: string;
}

const TIMEOUT_MS = 2 * HEARTBEAT_MS;
/** An answer may have to wait for upstreams that time out, and a profile for its encoding. */
const LONG_TIMEOUT_MS = 10_000;
const MAX_REPLY_BYTES = 64 * 2 ** 20;
const MAX_REFUSAL_CHARACTERS = 200;
const STRANGER = "what answers there is not Portolan's admin port";

/** Each request has a connection of its own, so nothing is held between them. */
export class AdminClient implements Replica {
  constructor(
    readonly name: string,
    private readonly link: AdminLink,
    /** Ends every request. */
    private readonly closed: AbortSignal,
  ) {}

  async call<Route extends keyof AdminCalls>(
    route: Route,
    request: AdminCalls[Route]["request"],
  ): Promise<AdminCalls[Route]["reply"]> {
    const text = await this.#read(await this.#send(route, request, route === "ask" ? LONG_TIMEOUT_MS : TIMEOUT_MS));
    try {
      return JSON.parse(text);
    } catch (cause) {
      throw new ReplicaError(this.name, "its reply is not JSON", { cause });
    }
  }

  stream<Route extends keyof AdminStreams>(
    route: Route,
    request: AdminStreams[Route],
    signal?: AbortSignal,
  ): Promise<AsyncIterable<Buffer>> {
    const timeoutMs = "seconds" in request ? request.seconds * 1000 + LONG_TIMEOUT_MS : TIMEOUT_MS;
    return this.#send(route, request, timeoutMs, signal);
  }

  async #send(route: string, request: object, timeoutMs: number, signal?: AbortSignal): Promise<AsyncIterable<Buffer>> {
    const ending = new AbortController();
    const stops = signal ? [this.closed, signal] : [this.closed];
    const end = (): void => {
      for (const stop of stops) stop.removeEventListener("abort", end);
      ending.abort();
    };
    for (const stop of stops) stop.addEventListener("abort", end);
    const fail = (cause: unknown): never => {
      end();
      for (const stop of stops) stop.throwIfAborted();
      throw cause instanceof ReplicaError ? cause : new ReplicaError(this.name, this.#problemOf(cause), { cause });
    };
    try {
      for (const stop of stops) stop.throwIfAborted();
      const connection = await this.link.connect(ending.signal);
      const response = await unlessSilent(post(connection, route, request), timeoutMs);
      if (response.headers[ADMIN_HEADER] === undefined) throw new Error(STRANGER);
      if (response.statusCode === 404) throw new Error(`it is too old to know "${route}"; upgrade its image`);
      const body = chunksOf(response, timeoutMs, fail, end);
      if (response.statusCode === 200) return body;
      throw new Error(`it refused: ${(await this.#read(body)).trim().slice(0, MAX_REFUSAL_CHARACTERS)}`);
    } catch (cause) {
      return fail(cause);
    }
  }

  async #read(body: AsyncIterable<Buffer>): Promise<string> {
    const chunks: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of body) {
      bytes += chunk.length;
      if (bytes > MAX_REPLY_BYTES) throw new ReplicaError(this.name, "its reply is too large");
      chunks.push(chunk);
    }
    return Buffer.concat(chunks).toString();
  }

  #problemOf(cause: unknown): string {
    const { code = "" } = cause as NodeJS.ErrnoException;
    // A node reports it in Go's words.
    if (code === "ECONNREFUSED" || /error forwarding port.*connection refused/is.test(messageOf(cause)))
      return this.link.whenRefused;
    if (code === "ECONNRESET" || code === "EPIPE") return "it closed the connection";
    if (code === "ENOTFOUND" || code === "EAI_AGAIN") return "its host name does not resolve";
    if (code.startsWith("HPE_")) return STRANGER;
    return messageOf(firstError(cause));
  }
}

async function post(connection: Duplex, route: string, request: object): Promise<IncomingMessage> {
  const outgoing = nodeHttp().request({
    method: "POST",
    path: ADMIN_PATH + route,
    headers: { Host: "localhost", [ADMIN_HEADER]: "1", "Content-Type": "application/json" },
    createConnection: () => connection,
  });
  // Once the reply has begun, its body reports a failure too.
  outgoing.on("error", () => {}).end(JSON.stringify(request));
  const [response] = await once(outgoing, "response");
  return response;
}

async function* chunksOf(
  response: IncomingMessage,
  timeoutMs: number,
  fail: (cause: unknown) => never,
  end: () => void,
): AsyncIterable<Buffer> {
  const chunks = response[Symbol.asyncIterator]();
  try {
    for (;;) {
      const { done, value } = await unlessSilent(chunks.next(), timeoutMs);
      if (done) return;
      yield value;
    }
  } catch (cause) {
    fail(cause);
  } finally {
    end();
  }
}

/** Unlike a socket's timeout, this runs only while we wait, so a slow reader is not taken for a silent server. */
function unlessSilent<Value>(next: Promise<Value>, timeoutMs: number): Promise<Value> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(new Error(`no answer within ${formatDuration(timeoutMs)}`));
    // After Ctrl-Z or Ctrl-S the timer is due at once, so the sockets are first read once more.
    const timer = setTimeout(() => setImmediate(giveUp), timeoutMs);
    next.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
