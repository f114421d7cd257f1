// The reply to a unary gRPC call: one message after its length, and a status.
import type { IncomingHttpHeaders } from "node:http2";
import { unescape as percentDecode } from "node:querystring";
import { MIB } from "../../text/numbers.ts";
import { shorten } from "../../text/printable.ts";
import { MalformedReply } from "./messages.ts";

/** A byte that says whether the message is compressed, and four for its length. */
export const PREFIX_BYTES = 5;
const MAX_REPLY_BYTES = 8 * MIB;
const MAX_HELD_BYTES = 16 * MIB;
/** These need no room, so that a flood of queries for large names fails no ordinary one. */
const SMALL_REPLY_BYTES = 16 * 1024;
const MAX_STATUS_CHARACTERS = 200;

export const Status = { OK: 0, PERMISSION_DENIED: 7, UNAUTHENTICATED: 16 } as const;

/** The server has answered, with an error. */
export class StatusError extends Error {
  override readonly name = "StatusError";

  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export class TooLarge extends Error {
  override readonly name = "TooLarge";
}

/** What all the replies that are being received or read may take together. */
export class ReplyRoom {
  freeBytes = MAX_HELD_BYTES;
}

export class GrpcReply {
  private prefix = Buffer.alloc(0);
  private message: Buffer | undefined;
  private filled = 0;
  private heldBytes = 0;
  private status: number | undefined;
  private statusText = "";

  constructor(
    private readonly room: ReplyRoom,
    private readonly onBegun?: () => void,
  ) {}

  /** Takes the headers or the trailers: an error may come with either. */
  addHeaders(headers: IncomingHttpHeaders): void {
    if (headers["grpc-status"] === undefined) return;
    this.status = Number(headers["grpc-status"]);
    this.statusText = shorten(percentDecode(String(headers["grpc-message"] ?? "")), MAX_STATUS_CHARACTERS);
  }

  /** Throws as soon as the length shows that the message is too large. */
  addData(data: Buffer): void {
    let rest = data;
    if (!this.message) {
      rest = data.subarray(PREFIX_BYTES - this.prefix.length);
      this.prefix = Buffer.concat([this.prefix, data.subarray(0, data.length - rest.length)]);
      if (this.prefix.length < PREFIX_BYTES) return;
      if (this.prefix[0] !== 0) throw new MalformedReply();
      this.message = this.allocate(this.prefix.readUInt32BE(1));
      this.onBegun?.();
    }
    if (this.filled + rest.length > this.message.length) throw new MalformedReply();
    this.filled += rest.copy(this.message, this.filled);
  }

  /** The message, once the stream has ended. */
  finish(): Buffer {
    const { status, statusText, message } = this;
    if (status === undefined) throw new Error("the call ended without a gRPC status");
    if (status !== Status.OK) throw new StatusError(status, statusText || `gRPC status ${status}`);
    if (!message || this.filled < message.length) throw new MalformedReply();
    return message;
  }

  release(): void {
    this.room.freeBytes += this.heldBytes;
    this.heldBytes = 0;
  }

  private allocate(bytes: number): Buffer {
    if (bytes > MAX_REPLY_BYTES) throw new TooLarge(`the reply is larger than ${MAX_REPLY_BYTES / MIB} MiB`);
    if (bytes > SMALL_REPLY_BYTES) {
      if (bytes > this.room.freeBytes) throw new TooLarge("too many large replies at once");
      this.room.freeBytes -= bytes;
      this.heldBytes = bytes;
    }
    return Buffer.allocUnsafe(bytes);
  }
}
