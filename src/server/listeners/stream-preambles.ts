import type { Socket } from "node:net";
import type { Registry } from "../../metrics/registry.ts";
import type { Peer } from "../../net/peer.ts";
import type { Preamble, PreambleReader } from "./preamble.ts";
import type { Streams } from "./streams.ts";

/** Each holds only the start of its preamble. */
const MAX_WAITING = 4096;

/** Holds new connections until their preambles have been read, so that what follows sees only the client's bytes. */
export class StreamPreambles {
  /** The oldest comes first. Each has the function that lets go of it. */
  private readonly waiting = new Map<Socket, () => void>();

  constructor(
    private readonly inner: Streams,
    private readonly metrics: Registry,
  ) {}

  get size(): number {
    return this.waiting.size;
  }

  accept(socket: Socket, peer: Peer, reader: PreambleReader): void {
    if (this.waiting.size >= MAX_WAITING) this.dropOldest();
    const acceptedAtMs = performance.now();
    const giveUp = (): void => this.abandon(socket);
    const deadline = setTimeout(giveUp, this.inner.config.timeouts.readMs);
    const cutter = new PreambleCutter(reader, peer);
    const take = (piece: Buffer): void => {
      const cut = cutter.take(piece);
      if (cut === "refused") giveUp();
      if (typeof cut === "string") return;
      letGo();
      const waitedMs = Math.min(performance.now() - acceptedAtMs, this.inner.config.timeouts.readMs);
      this.inner.accept(socket, cut.client, waitedMs);
      // In this tick, so that nothing that is read later can overtake it.
      if (cut.rest.length > 0) socket.emit("data", cut.rest);
    };
    const letGo = (): void => {
      clearTimeout(deadline);
      socket.off("data", take).off("end", giveUp).off("error", giveUp);
      this.waiting.delete(socket);
    };
    this.waiting.set(socket, letGo);
    socket.on("data", take).on("end", giveUp).on("error", giveUp);
  }

  close(): void {
    for (const socket of this.waiting.keys()) this.abandon(socket);
  }

  private dropOldest(): void {
    const [oldest] = this.waiting.keys();
    this.metrics.dropped("tcp_connections").add();
    if (oldest) this.abandon(oldest);
  }

  private abandon(socket: Socket): void {
    this.waiting.get(socket)?.();
    socket.destroy();
  }
}

/** Finds where a stream's preamble ends, however it is spread over pieces. */
export class PreambleCutter {
  private held: Buffer = Buffer.alloc(0);
  private preamble: Preamble | undefined;
  private bytesPassed = 0;

  constructor(
    private readonly reader: PreambleReader,
    private readonly peer: Peer,
  ) {}

  /** Keeps no part of `piece`, whose memory may be used again. */
  take(piece: Buffer): { readonly client: Peer; readonly rest: Buffer } | "incomplete" | "refused" {
    const bytes = this.held.length > 0 ? Buffer.concat([this.held, piece]) : piece;
    const found = this.preamble ?? this.reader.inStream(bytes, this.peer);
    // Not from Node's pool, where a byte could keep 8 KiB alive.
    this.held = Buffer.alloc(found === "incomplete" ? bytes.length : 0, bytes);
    if (typeof found === "string") return found;
    const bytesLeft = found.length - this.bytesPassed;
    if (bytes.length >= bytesLeft) return { client: found.client, rest: bytes.subarray(bytesLeft) };
    this.preamble = found;
    this.bytesPassed += bytes.length;
    return "incomplete";
  }
}
