import { type ClientHttp2Session, connect } from "node:http2";
import type { Readable } from "node:stream";
import type { TLSSocket } from "node:tls";
import { encodeMessage } from "../../../dns/encode.ts";
import { DOH_MEDIA_TYPE, DOH_PATH, readDnsBody } from "../../../net/doh.ts";
import { nodeHttp } from "../../../net/http.ts";
import { describeSystemError } from "../../../text/read-text.ts";
import { readReply } from "./connection.ts";
import type { Exchange } from "./exchange.ts";
import type { Pool } from "./pool.ts";
import { StreamConnection } from "./stream-connection.ts";

const { Agent, request } = nodeHttp();

/** What RFC 9113 §6.5.2 advises every server to allow. */
const HTTP2_STREAMS = 100;

export interface HttpsTarget {
  /** Host and port, as in a URL. */
  readonly authority: string;
  readonly method: "GET" | "POST";
}

/** DNS over HTTPS (RFC 8484), in whichever version of HTTP the handshake settles on. */
export class HttpsConnection extends StreamConnection {
  private session: ClientHttp2Session | undefined;
  private agent: InstanceType<typeof Agent> | undefined;

  constructor(
    pool: Pool,
    socket: TLSSocket,
    private readonly target: HttpsTarget,
  ) {
    super(pool, socket);
  }

  override get hasRoom(): boolean {
    if (!this.session) return super.hasRoom;
    return this.load < Math.min(HTTP2_STREAMS, this.session.remoteSettings.maxConcurrentStreams ?? HTTP2_STREAMS);
  }

  /** HTTP pairs replies with requests, and a constant id lets it cache them (RFC 8484 §4.1). */
  protected override freeId(): number {
    return 0;
  }

  protected override onEstablished(): void {
    const createConnection = () => this.socket;
    if ((this.socket as TLSSocket).alpnProtocol === "h2") {
      this.session = connect(`https://${this.target.authority}`, { createConnection, settings: { enablePush: false } });
      this.session.on("error", (error) => this.onLost(describeSystemError(error)));
      this.session.on("goaway", () => this.retire());
    } else {
      this.agent = Object.assign(new Agent({ keepAlive: true, maxSockets: 1 }), { createConnection });
    }
    super.onEstablished();
  }

  protected write(exchange: Exchange): void {
    const { authority, method } = this.target;
    const query = encodeMessage(exchange.message);
    const body = method === "POST" ? query : undefined;
    const path = body ? DOH_PATH : `${DOH_PATH}?dns=${query.toString("base64url")}`;
    const headers = {
      accept: DOH_MEDIA_TYPE,
      ...(body && { "content-type": DOH_MEDIA_TYPE, "content-length": body.length }),
    };
    const onError = (error: Error) => this.onRequestLost(exchange, describeSystemError(error));
    if (this.socket.destroyed || this.session?.closed || this.session?.destroyed) {
      this.onLost("EOF");
    } else if (this.session) {
      const stream = this.session.request({ ":method": method, ":path": path, ...headers });
      const onReset = () => this.onRequestLost(exchange, "the server reset the stream");
      stream.once("close", onReset).on("response", (head) => {
        this.onResponse(exchange, head[":status"], stream.off("close", onReset)).catch(onError);
      });
      stream.on("error", onError).end(body);
    } else {
      request({ agent: this.agent, method, path, headers: { host: authority, ...headers } })
        .on("response", (response) => this.onResponse(exchange, response.statusCode, response).catch(onError))
        .on("error", onError)
        .end(body);
    }
  }

  /** A response without a length ends with the connection, and must be read before that counts as a failure. */
  protected override onLost(problem: string): void {
    this.retire();
    setImmediate(() => super.onLost(problem));
  }

  protected override closeSocket(): void {
    this.session?.destroy();
    this.agent?.destroy();
    super.closeSocket();
  }

  private async onResponse(exchange: Exchange, status: number | undefined, response: Readable): Promise<void> {
    const body = await readDnsBody(response);
    if (exchange.carrier !== this) return;
    const reply = status === 200 && body ? readReply(body, 0, body.length) : undefined;
    if (body && reply && exchange.offer(reply, body.length)) this.hasAnswered = true;
    else {
      this.retire();
      exchange.fail(status === 200 ? "the response is no reply to the query" : `HTTP status ${status}`);
    }
  }

  private onRequestLost(exchange: Exchange, problem: string): void {
    if (exchange.carrier !== this) return;
    this.retire();
    if (this.hasAnswered) {
      this.release(exchange, false);
      this.pool.send(exchange);
    } else exchange.fail(problem);
  }
}
