import type { OutgoingHttpHeaders } from "node:http";
import { createServer as createHttp2Server, type Http2Session } from "node:http2";
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import type { DropReason } from "../../metrics/drop-reasons.ts";
import type { Registry } from "../../metrics/registry.ts";
import { readDnsBody } from "../../net/doh.ts";
import { nodeHttp } from "../../net/http.ts";
import type { Peer } from "../../net/peer.ts";
import { answerOverHttp, type DohAnswer, queryInUrl, refusal } from "./doh.ts";
import { pausingAfterResets } from "./http2-resets.ts";
import type { ListenerConfig } from "./listener.ts";

/** Enough for a query of some 12 KiB in a URL. */
const MAX_HEADER_BYTES = 16 * 1024;
const HTTP2 = {
  settings: { maxConcurrentStreams: 100, maxHeaderListSize: MAX_HEADER_BYTES },
  /** In MB. Past it, a client that does not read its replies can open no more streams. */
  maxSessionMemory: 1,
};
/** Of a connection's unanswered requests together. */
const MAX_BODY_BYTES = 128 * 1024;
/** What a piece of a body takes in memory beside its bytes. */
const PIECE_BYTES = 256;

/** What the two versions of HTTP have in common. */
type Request = Readable & { readonly method?: string | undefined; readonly url?: string | undefined };
type HttpResponse = Writable & { writeHead(status: number, headers: OutgoingHttpHeaders): unknown };

export interface HttpConnectionOwner {
  readonly config: ListenerConfig;
  readonly metrics: Registry;
  noteRequest(connection: HttpConnection): void;
  noteResponse(status: number): void;
  noteClosed(connection: HttpConnection): void;
}

/** One client's HTTP connection, after any handshake. */
export class HttpConnection {
  /** Those that have begun, and whose responses have not yet left. */
  requests = 0;
  idleSinceMs = performance.now();
  private resolving = 0;
  private bodyBytes = 0;
  private isFinishing = false;
  private session: Http2Session | undefined;
  /** Only a response moves it, so dripping bytes buy no time. */
  private deadline: NodeJS.Timeout | undefined;

  constructor(
    private readonly socket: Socket,
    private readonly client: Peer,
    private readonly owner: HttpConnectionOwner,
    waitedMs: number,
  ) {
    // A server that never listens is Node's way to speak HTTP on a socket that is open already.
    const serve = (request: Request, response: HttpResponse) => this.serve(request, response);
    if ("alpnProtocol" in socket && socket.alpnProtocol === "h2") {
      const server = createHttp2Server(HTTP2, serve).on("session", (session) => {
        this.session = session;
      });
      server.emit("connection", pausingAfterResets(socket));
    } else {
      const server = nodeHttp().createServer({ maxHeaderSize: MAX_HEADER_BYTES, keepAliveTimeout: 0 }, serve);
      server.emit("connection", socket);
    }
    socket.on("close", () => this.destroy());
    this.allow(owner.config.timeouts.readMs - waitedMs);
  }

  get awaitsReply(): boolean {
    return this.resolving > 0;
  }

  /** Answers the requests that have begun, and closes. */
  finish(): void {
    this.isFinishing = true;
    if (this.session) this.session.close();
    else if (this.requests === 0) this.destroy();
  }

  drop(reason: DropReason): void {
    this.owner.metrics.dropped(reason).add();
    this.destroy();
  }

  destroy(): void {
    clearTimeout(this.deadline);
    this.session?.destroy();
    this.socket.destroy();
    this.owner.noteClosed(this);
  }

  private serve(request: Request, response: HttpResponse): void {
    if (this.socket.destroyed) return;
    this.requests++;
    this.owner.noteRequest(this);
    const closed = new Promise((resolve) => response.once("close", resolve));
    // Reading fails only if the client has given the request up.
    const answered = this.answer(request).then(
      (answer) => this.send(answer, request, response),
      () => response.destroy(),
    );
    Promise.all([closed, answered]).then(() => {
      if (--this.requests > 0) return;
      if (this.isFinishing) this.finish();
      else this.allow(this.owner.config.timeouts.idleMs);
    });
  }

  private async answer(request: Request): Promise<DohAnswer> {
    const inUrl = queryInUrl(request.url ?? "");
    if (inUrl === "elsewhere") return refusal(404);
    if (request.method !== "POST") return request.method === "GET" ? this.resolve(inUrl) : refusal(400);
    let heldBytes = 0;
    const hold = (piece: Buffer): void => {
      heldBytes += piece.length + PIECE_BYTES;
      this.bodyBytes += piece.length + PIECE_BYTES;
      if (this.bodyBytes > MAX_BODY_BYTES) this.drop("https_memory");
    };
    try {
      return await this.resolve(await readDnsBody(request, hold));
    } finally {
      this.bodyBytes -= heldBytes;
    }
  }

  private async resolve(packet: Buffer | undefined): Promise<DohAnswer> {
    this.resolving++;
    const answer = await answerOverHttp(this.owner.config, packet, this.client);
    this.resolving--;
    return answer;
  }

  private send({ status, headers, body }: DohAnswer, request: Request, response: HttpResponse): void {
    if (this.socket.destroyed) return;
    request.resume();
    response.writeHead(status, { ...headers, "content-length": body.length });
    response.end(body);
    this.owner.noteResponse(status);
    this.idleSinceMs = performance.now();
    this.allow(this.owner.config.timeouts.writeMs);
  }

  /** Sets the deadline to `ms` from now. */
  private allow(ms: number): void {
    clearTimeout(this.deadline);
    if (this.socket.destroyed) return;
    // A client that waits for us is not idle.
    this.deadline = setTimeout(() => (this.awaitsReply ? this.allow(ms) : this.destroy()), ms);
  }
}
