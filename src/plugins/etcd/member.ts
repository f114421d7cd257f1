import type { SecureContext } from "node:tls";
import type { Awaitable } from "../../scheduling/waiting.ts";
import { Connection } from "./connection.ts";
import type { Endpoint } from "./endpoint.ts";
import { GrpcReply, type ReplyRoom, Status, StatusError } from "./grpc-reply.ts";
import { AUTHENTICATE, authenticateRequest, readToken } from "./messages.ts";
import type { Credentials } from "./options.ts";

/** So that a flood of queries is no flood of connections. */
export const REDIAL_AFTER_MS = 100;
/** Each try of a password costs etcd a bcrypt. */
const RETRY_PASSWORD_AFTER_MS = 1000;
/** These two have no status of their own. etcd's client, too, knows them by their text. */
const NEEDS_NEW_TOKEN = /user name is empty|revision (of auth store|in header) is old/;
const NEEDS_NO_TOKEN = /authentication is not enabled/;

export interface Call<Value> {
  readonly method: string;
  readonly request: Uint8Array;
  read(reply: Buffer): Awaitable<Value>;
  /** Called when the reply begins to arrive. */
  readonly onBegun?: () => void;
}

export interface MemberSettings {
  readonly credentials: Credentials | undefined;
  readonly room: ReplyRoom;
  secureContext(): SecureContext | undefined;
}

/** One member of the etcd cluster: a connection that is opened when it is needed, and a token that is kept valid. */
export class Member {
  private connection: Connection | undefined;
  private failedDial: { readonly error: unknown; readonly untilMs: number } | undefined;
  private token: Promise<string> | undefined;
  private tokenUntilMs = Infinity;
  private isClosed = false;

  constructor(
    readonly endpoint: Endpoint,
    private readonly settings: MemberSettings,
  ) {}

  /** Whether its connection ended before it had answered a call. */
  get isUnreachable(): boolean {
    return this.connection?.responses === 0 && this.connection.isLost;
  }

  async call<Value>(call: Call<Value>): Promise<Value> {
    const { credentials } = this.settings;
    if (!credentials) return this.send(call, "");
    const token = this.currentToken(credentials);
    try {
      return await this.send(call, await token);
    } catch (error) {
      if (!isTokenRefused(error)) throw error;
      // Of the calls that were refused together, only the first asks for another.
      if (this.token === token) this.token = undefined;
      return this.send(call, await this.currentToken(credentials));
    }
  }

  /** Calls that have begun still end as they would have. */
  close(): void {
    this.isClosed = true;
    this.connection?.retire();
  }

  private currentToken(credentials: Credentials): Promise<string> {
    if (this.token && performance.now() < this.tokenUntilMs) return this.token;
    this.tokenUntilMs = Infinity;
    const call = { method: AUTHENTICATE, request: authenticateRequest(credentials), read: readToken };
    this.token = this.send(call, "").catch((error) => {
      const isRefused = error instanceof StatusError;
      if (isRefused && NEEDS_NO_TOKEN.test(error.message)) return "";
      this.tokenUntilMs = performance.now() + (isRefused ? RETRY_PASSWORD_AFTER_MS : 0);
      throw error;
    });
    return this.token;
  }

  private async send<Value>(call: Call<Value>, token: string, mayRepeat = true): Promise<Value> {
    const connection = this.connect();
    const hasServed = connection.responses > 0;
    const reply = new GrpcReply(this.settings.room, call.onBegun);
    try {
      await connection.call(call.method, call.request, token, reply);
      return await call.read(reply.finish());
    } catch (error) {
      if (!connection.isLost) throw error;
      if (connection.responses === 0) this.failedDial = { error, untilMs: performance.now() + REDIAL_AFTER_MS };
      if (!hasServed || !mayRepeat) throw error;
    } finally {
      reply.release();
      if (this.isClosed) connection.retire();
    }
    // The server, or a proxy, may close an idle connection just as it is used.
    return this.send(call, token, false);
  }

  private connect(): Connection {
    const { connection, failedDial, endpoint } = this;
    const secureContext = endpoint.isEncrypted ? this.settings.secureContext() : undefined;
    if (connection?.isUsable && connection.secureContext === secureContext) return connection;
    if (failedDial && performance.now() < failedDial.untilMs) throw failedDial.error;
    connection?.retire();
    this.connection = new Connection(endpoint, secureContext);
    return this.connection;
  }
}

function isTokenRefused(error: unknown): boolean {
  return (
    error instanceof StatusError && (error.status === Status.UNAUTHENTICATED || NEEDS_NEW_TOKEN.test(error.message))
  );
}
