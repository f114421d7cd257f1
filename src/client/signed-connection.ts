// For talking to a zone's own server. `DnsClient` salvages what it can of a reply; here any doubt is a failure.

import { randomInt } from "node:crypto";
import { once } from "node:events";
import type { Socket } from "node:net";
import { Flag, Opcode } from "../dns/codes.ts";
import { decodeMessage, Malformed } from "../dns/decode.ts";
import { encodeMessage } from "../dns/encode.ts";
import { MAX_MESSAGE_BYTES, type Message } from "../dns/message.ts";
import { signatureBytes, signRequest, type TsigKey } from "../dns/tsig.ts";
import { describeSystemError } from "../files/read.ts";
import { frame } from "../net/frames.ts";
import { withinTime } from "../scheduling/waiting.ts";
import { ConnectionLost, MessageStream } from "./message-stream.ts";
import { isReplyTo } from "./reply.ts";

export interface SignedConnectionSettings {
  /** Opens a TCP or TLS socket. */
  dial(): Socket;
  /** Without one, nothing is signed or verified. */
  readonly key: TsigKey | undefined;
  /** For finding the address, connecting and the TLS handshake together. */
  readonly connectMs: number;
  /** For each message to arrive whole. */
  readonly silenceMs: number;
}

export interface Received {
  readonly message: Message;
  /** If not, it can be believed only once a later message is verified. Always true without a key. */
  readonly isVerified: boolean;
}

/** Gives the next message that answers one request. */
export type NextReply = () => Promise<Received>;

/** Undefined if the request does not fit in a message together with its signature. */
export function encodeRequest(request: Message, key: TsigKey | undefined): Buffer | undefined {
  const wire = encodeMessage(request, MAX_MESSAGE_BYTES - (key ? signatureBytes(key) : 0));
  return wire.readUInt16BE(2) & Flag.TC ? undefined : wire;
}

interface Link {
  readonly socket: Socket;
  readonly replies: MessageStream;
}

/** Carries one request at a time, and dials when first used. After a failure it is good only for closing. */
export class SignedConnection {
  private link: Link | undefined;
  private isClosed = false;

  constructor(private readonly settings: SignedConnectionSettings) {}

  async exchange(request: Message): Promise<Message> {
    const mayResend = this.link !== undefined && request.opcode === Opcode.QUERY;
    try {
      const nextReply = await this.send(request);
      return (await nextReply()).message;
    } catch (error) {
      // A server may close a connection whenever it has answered (RFC 7766 §6.2.3).
      if (!mayResend || !(error instanceof ConnectionLost)) throw error;
      this.link = undefined;
      return this.exchange(request);
    }
  }

  /** For a request that may have several replies. They are read from the socket no faster than they are asked for. */
  async send(original: Message): Promise<NextReply> {
    const { key, silenceMs } = this.settings;
    const request = { ...original, id: randomInt(0x10000) };
    const unsigned = encodeRequest(request, key);
    if (!unsigned) throw new Error("the request does not fit in a message");
    const link = this.link ?? (await this.connect());
    const signed = key && signRequest(unsigned, key, Date.now());
    link.socket.write(frame(signed?.wire ?? unsigned));
    return async () => {
      const wire = await withinTime(silenceMs, "the reply", link.replies.next());
      const message = decodeReply(request, wire);
      return { message, isVerified: signed?.verifier.verify(wire, Date.now()) ?? true };
    };
  }

  /** Fails what is under way. */
  close(): void {
    this.isClosed = true;
    this.link?.socket.destroy(new Error("the request was cancelled"));
  }

  private async connect(): Promise<Link> {
    if (this.isClosed) throw new Error("the request was cancelled");
    const socket = this.settings.dial().setNoDelay();
    this.link = { socket, replies: new MessageStream(socket) };
    const established = once(socket, "encrypted" in socket ? "secureConnect" : "connect").catch(lost);
    await withinTime(this.settings.connectMs, "connecting", established);
    return this.link;
  }
}

function lost(cause: unknown): never {
  throw new ConnectionLost(describeSystemError(cause), { cause });
}

function decodeReply(request: Message, wire: Buffer): Message {
  const decoded = decodeMessage(wire);
  // The reply to an UPDATE may repeat its sections (RFC 2136 §3.8), whose records without data the decoder refuses.
  if (decoded instanceof Malformed && !(request.opcode === Opcode.UPDATE && decoded.question)) {
    throw new Error(`the reply is malformed: ${decoded.problem}`);
  }
  const reply = decoded instanceof Malformed ? decoded.partial : decoded;
  // It may also leave out the question, as may a transfer's later messages.
  if (reply.id !== request.id || reply.opcode !== request.opcode || !isReplyTo(request, reply, true)) {
    throw new Error("the reply is to another request");
  }
  if (reply.flags & Flag.TC) throw new Error("the reply is truncated");
  return reply;
}
