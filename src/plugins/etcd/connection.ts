// Unary gRPC calls over one HTTP/2 connection.
import { type ClientHttp2Session, connect as connectHttp2, constants } from "node:http2";
import { connect as connectPlain, type Socket } from "node:net";
import { connect as connectTls, type SecureContext } from "node:tls";
import { describeSystemError } from "../../files/read.ts";
import { expectingServer } from "../../net/server-identity.ts";
import { withinTime } from "../../scheduling/waiting.ts";
import { formatDuration } from "../../text/duration.ts";
import type { Endpoint } from "./endpoint.ts";
import { type GrpcReply, PREFIX_BYTES } from "./grpc-reply.ts";

export const TIMEOUT_MS = 5000;
/** Calls go on after another endpoint has answered, so the limit on queries does not bound them. */
const MAX_CALLS = 4000;

export class Connection {
  /** Grows whenever the server responds. */
  responses = 0;
  private readonly socket: Socket;
  private readonly session: ClientHttp2Session;
  /** Calls wait for this: a stream for each, to a server that is gone, would cost more than all other queries do. */
  private readonly greeted: Promise<void>;
  private calls = 0;
  private isRetired = false;

  constructor(
    { label, host, address }: Endpoint,
    readonly secureContext: SecureContext | undefined,
  ) {
    this.socket = secureContext
      ? connectTls({
          ...address,
          ...expectingServer(host),
          secureContext,
          rejectUnauthorized: true,
          ALPNProtocols: ["h2"],
        })
      : connectPlain(address);
    const origin = "path" in address ? `${secureContext ? "https" : "http"}://${host}` : label;
    this.session = connectHttp2(origin, { createConnection: () => this.socket, settings: { enablePush: false } });
    this.greeted = greetingOf(this.session, this.socket);
    this.greeted.catch(() => this.socket.destroy());
  }

  /** Whether it has ended, and not by our choice. */
  get isLost(): boolean {
    return !this.isRetired && !this.isUsable;
  }

  get isUsable(): boolean {
    return !this.isRetired && !this.session.closed && !this.session.destroyed && !this.socket.destroyed;
  }

  /** Resolves when the stream has ended, with whatever it brought in `reply`. */
  async call(method: string, request: Uint8Array, token: string, reply: GrpcReply): Promise<void> {
    if (this.calls >= MAX_CALLS) throw new Error("too many calls are waiting");
    this.calls++;
    try {
      await this.greeted;
      await this.exchange(method, request, token, reply);
    } finally {
      this.calls--;
      if (this.isRetired) this.retire();
    }
  }

  private async exchange(method: string, request: Uint8Array, token: string, reply: GrpcReply): Promise<void> {
    const stream = this.session.request({
      ":method": "POST",
      ":path": method,
      "content-type": "application/grpc",
      te: "trailers",
      "grpc-timeout": `${TIMEOUT_MS}m`,
      // A member that is cut off from its cluster then says so at once.
      hasleader: "true",
      ...(token && { token }),
    });
    const responsesBefore = this.responses;
    let timer: NodeJS.Timeout | undefined;
    try {
      await new Promise<void>((resolve, reject) => {
        timer = setTimeout(() => {
          // A connection whose packets are dropped would seem open for many minutes.
          if (this.responses === responsesBefore) this.isRetired = true;
          reject(new Error(`no reply in ${formatDuration(TIMEOUT_MS)}`));
        }, TIMEOUT_MS);
        stream.on("response", (headers) => {
          this.responses++;
          reply.addHeaders(headers);
        });
        stream.on("data", (data: Buffer) => {
          try {
            reply.addData(data);
          } catch (error) {
            stream.removeAllListeners("data");
            reject(error);
          }
        });
        stream.on("trailers", (trailers) => reply.addHeaders(trailers));
        stream.on("error", (error) => reject(new Error(describe(error))));
        stream.on("close", resolve).end(framed(request));
      });
    } finally {
      clearTimeout(timer);
      stream.removeAllListeners("data").close(constants.NGHTTP2_CANCEL);
      stream.destroy();
    }
  }

  /** Closes once its calls have ended. */
  retire(): void {
    this.isRetired = true;
    if (this.calls > 0) return;
    this.session.destroy();
    this.socket.destroy();
  }
}

/** A server's first frame is its settings (RFC 9113 §3.4). */
function greetingOf(session: ClientHttp2Session, socket: Socket): Promise<void> {
  const greeting = new Promise<void>((resolve, reject) => {
    session.once("remoteSettings", () => resolve());
    // A session may never pass on a TLS alert. These also take the later errors, which each stream gets too.
    for (const source of [socket, session]) source.on("error", (error) => reject(new Error(describe(error))));
    session.once("close", () => reject(new Error("the server closed the connection")));
  });
  return withinTime(TIMEOUT_MS, "connecting", greeting);
}

/** A stream's error wraps that of its connection. */
function describe(error: Error): string {
  return describeSystemError(error.cause ?? error);
}

function framed(message: Uint8Array): Buffer {
  const prefix = Buffer.alloc(PREFIX_BYTES);
  prefix.writeUInt32BE(message.length, 1);
  return Buffer.concat([prefix, message]);
}
