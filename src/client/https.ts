import { type ClientHttp2Session, connect } from "node:http2";
import { isIP } from "node:net";
import type { Readable } from "node:stream";
import type { TLSSocket } from "node:tls";
import { readUint32 } from "../dns/bytes.ts";
import { RecordType } from "../dns/codes.ts";
import { formatSocketAddress, type SocketAddress } from "../dns/ip.ts";
import type { Message } from "../dns/message.ts";
import { type ResourceRecord, withTtl } from "../dns/record.ts";
import { describeSystemError } from "../files/read.ts";
import { DOH_MEDIA_TYPE, DOH_PATH, readDnsBody } from "../net/doh.ts";
import { nodeHttp } from "../net/http.ts";
import { Connection, type ConnectionPool, type Exchange, encodeQuery, type Transport } from "./connection.ts";
import { isReplyTo, readReply } from "./reply.ts";
import { StreamConnection } from "./tcp.ts";
import { type TlsSettings, tlsDialer, verifiedName } from "./tls.ts";

const { Agent, request } = nodeHttp();

/** What RFC 9113 §6.5.2 advises every server to allow. */
const HTTP2_STREAMS = 100;

type Method = "GET" | "POST";

/** DNS over HTTPS (RFC 8484), in whichever version of HTTP the handshake settles on. */
export function overHttps(server: SocketAddress, settings: TlsSettings, method: Method): Transport {
  const dial = tlsDialer(server, settings, ["h2", "http/1.1"]);
  const name = verifiedName(server, settings);
  // The interface means nothing to the server, and is left out.
  const { address, port } = server;
  const authority = (isIP(name) ? formatSocketAddress({ address, port }) : `${name}:${port}`).replace(/:443$/, "");
  return { protocol: "https", dial: (owner) => new HttpsConnection(owner, dial(), authority, method) };
}

class HttpsConnection extends StreamConnection {
  private session: ClientHttp2Session | undefined;
  private agent: InstanceType<typeof Agent> | undefined;

  constructor(
    owner: ConnectionPool,
    socket: TLSSocket,
    /** Host and port, as in a URL. */
    private readonly authority: string,
    private readonly method: Method,
  ) {
    super(owner, socket);
  }

  override get hasRoom(): boolean {
    if (!this.session) return super.hasRoom;
    const { maxConcurrentStreams = HTTP2_STREAMS } = this.session.remoteSettings;
    return this.exchanges.length < Math.min(HTTP2_STREAMS, maxConcurrentStreams);
  }

  override closeSocket(): void {
    this.session?.destroy();
    this.agent?.destroy();
    super.closeSocket();
  }

  /** HTTP pairs replies with requests, and a constant id lets it cache them (RFC 8484 §4.1). */
  protected override freeId(): number {
    return 0;
  }

  protected override onEstablished(): void {
    const createConnection = () => this.socket;
    if ((this.socket as TLSSocket).alpnProtocol === "h2") {
      this.session = connect(`https://${this.authority}`, { createConnection, settings: { enablePush: false } });
      this.session.on("error", (error) => this.onLost(describeSystemError(error)));
      this.session.on("goaway", () => this.owner.retire(this));
    } else {
      this.agent = Object.assign(new Agent({ keepAlive: true, maxSockets: 1 }), { createConnection });
    }
    super.onEstablished();
  }

  protected write(exchange: Exchange): void {
    const { authority, method } = this;
    const query = Buffer.from(encodeQuery(exchange));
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
        this.onResponse(exchange, head[":status"], head.age, stream.off("close", onReset)).catch(onError);
      });
      stream.on("error", onError).end(body);
    } else {
      request({ agent: this.agent, method, path, headers: { host: authority, ...headers } })
        .on("response", (response) => {
          this.onResponse(exchange, response.statusCode, response.headers.age, response).catch(onError);
        })
        .on("error", onError)
        .end(body);
    }
  }

  /** A response without a length ends with the connection, and must be read before that counts as a failure. */
  protected override onLost(problem: string): void {
    this.owner.retire(this);
    setImmediate(() => super.onLost(problem));
  }

  private async onResponse(
    exchange: Exchange,
    status: number | undefined,
    age: string | undefined,
    response: Readable,
  ): Promise<void> {
    const body = await readDnsBody(response);
    Connection.reads++;
    if (!this.exchanges.includes(exchange)) return;
    const reply = status === 200 && body ? readReply(exchange.query, body, 0, body.length, false) : undefined;
    if (body && reply && isReplyTo(exchange.query, reply, exchange.options.isLenient === true)) {
      this.hasAnswered = true;
      const raw = this.rawReply(exchange, reply, body, 0, body.length);
      this.owner.onReply(this, exchange, aged(reply, Number.parseInt(age ?? "", 10)), body.length, raw);
    } else {
      // In HTTP/2 a bad response spoils only its own stream.
      if (!this.session) this.owner.retire(this);
      const problem = status === 200 ? "the response is no reply to the query" : `HTTP status ${status}`;
      this.owner.onFailure(this, exchange, problem);
    }
  }

  private onRequestLost(exchange: Exchange, problem: string): void {
    if (!this.exchanges.includes(exchange)) return;
    this.owner.retire(this);
    this.giveUp(exchange, problem);
  }
}

/** Takes the time that a reply spent in HTTP caches off its TTLs (RFC 8484 §5.1). */
function aged(reply: Message, seconds: number): Message {
  if (!(seconds > 0)) return reply;
  const shorten = (record: ResourceRecord, ttl = record.ttl) => withTtl(record, Math.max(0, ttl - seconds));
  // A denial lasts for the lesser of its SOA's TTL and last field (RFC 2308 §5).
  const lifetimeOf = ({ type, ttl, data }: ResourceRecord) =>
    type === RecordType.SOA ? Math.min(ttl, readUint32(data, data.length - 4)) : ttl;
  return {
    ...reply,
    answer: reply.answer.map((record) => shorten(record)),
    authority: reply.authority.map((record) => shorten(record, lifetimeOf(record))),
    additional: reply.additional.map((record) => shorten(record)),
  };
}
