import { createServer, type Socket } from "node:net";
import { describeSystemError } from "../../files/read.ts";
import { backoffMs } from "../../kube/backoff.ts";
import { joinHostPort } from "../../text/host-port.ts";
import { MIB } from "../../text/numbers.ts";
import type { Destination } from "./batch.ts";
import { FINISH_MS, FrameStream } from "./frame-stream.ts";
import type { Health } from "./health.ts";
import type { Endpoint } from "./options.ts";
import { listenAt } from "./sockets.ts";

const MAX_COLLECTORS = 32;
/** Connections that have not completed their handshake. The oldest makes way. */
const MAX_NEWCOMERS = 32;
/** All collectors are written the same buffers, so this bounds them together too. */
const MAX_UNSENT_BYTES = 4 * MIB;
const PATIENCE_MS = 5000;
/** At a reload, the address may still be held by the listener that this one replaces. */
const QUIET_FAILURES_AT_RELOAD = 3;

/** Makes a connection fit for the stream, as by TLS. `onReady` is called only for a collector that may read it. */
export type Admission = (socket: Socket, onReady: (ready: Socket) => void) => void;

/** Sends every message to the collectors that are connected, and keeps none for those that are not. */
export class Listener implements Destination {
  /** Called before a collector joins, so that it gets nothing from before its time. */
  beforeJoin = (): void => {};
  private readonly server = createServer((socket) => this.accept(socket));
  private readonly newcomers = new Set<Socket>();
  private readonly collectors = new Set<FrameStream>();
  private admit: Admission | undefined;
  private opening: Promise<void> | undefined;
  private retry: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly health: Health,
  ) {
    this.server.on("error", (error) => {
      if (this.server.listening) this.complain(`cannot accept a collector: ${describeSystemError(error)}`);
    });
  }

  /** A later load's call changes only how the next collectors are admitted. */
  start(admit: Admission, isReload: boolean): void {
    this.admit = admit;
    this.opening ??= this.open(1, isReload ? QUIET_FAILURES_AT_RELOAD : 0);
  }

  send(frames: Buffer, count: number): void {
    let copy: Buffer | undefined;
    for (const stream of this.collectors) {
      if (stream.unsentBytes > MAX_UNSENT_BYTES) {
        stream.abort("it is too slow");
        this.health.noteLoss(count);
      }
      if (!stream.isOpen) continue;
      copy ??= Buffer.from(frames);
      stream.write(copy, (isSent) => this.health.noteLoss(isSent ? 0 : count));
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.retry);
    await this.opening;
    this.server.close();
    for (const socket of this.newcomers) socket.destroy();
    const streams = [...this.collectors];
    const deadline = setTimeout(() => {
      for (const stream of streams) stream.abort("it is too slow");
    }, FINISH_MS);
    for (const stream of streams) stream.stop();
    await Promise.all(streams.map(({ closed }) => closed));
    clearTimeout(deadline);
  }

  private async open(attempt: number, quietFailures: number): Promise<void> {
    const { health } = this;
    try {
      await listenAt(this.server, this.endpoint);
      health.noteRecovery(`Listening for dnstap collectors on ${health.name}`);
    } catch (error) {
      if (this.isClosed) return;
      if (attempt > quietFailures) {
        health.complain("error", `Failed to start dnstap listener: ${health.name}: ${describeSystemError(error)}`);
      }
      this.retry = setTimeout(() => {
        this.opening = this.open(attempt + 1, quietFailures);
      }, backoffMs(attempt)).unref();
    }
  }

  private accept(socket: Socket): void {
    const { newcomers, collectors, health } = this;
    const { remoteAddress, remotePort = 0 } = socket;
    const who = remoteAddress ? `the collector at ${joinHostPort(remoteAddress, remotePort)}` : "a collector";
    newcomers.add(socket.on("close", () => newcomers.delete(socket)));
    const [oldest = socket] = newcomers;
    if (newcomers.size > MAX_NEWCOMERS) newcomers.delete(oldest.destroy());

    this.admit?.(socket, (ready) => {
      const stream = new FrameStream(ready, PATIENCE_MS, () => {
        newcomers.delete(socket);
        if (collectors.size === MAX_COLLECTORS) return stream.abort(`${MAX_COLLECTORS} others are connected`);
        this.beforeJoin();
        collectors.add(stream);
        health.noteCollectors(1);
      });
      void stream.closed.then((problem) => {
        if (collectors.delete(stream)) health.noteCollectors(-1);
        if (!this.isClosed) this.complain(`has lost ${who}: ${problem}`);
      });
    });
  }

  private complain(text: string): void {
    this.health.complain("warning", `${this.health.name} ${text}`);
  }
}
