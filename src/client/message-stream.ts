import type { Duplex } from "node:stream";
import { describeSystemError } from "../files/read.ts";
import { FrameReader } from "../net/frames.ts";

const HUNG_UP = "the server closed the connection";

export class ConnectionLost extends Error {}

/** The messages on a connection. It is read no faster than they are asked for. */
export class MessageStream {
  private problem: string | undefined;
  private wake = (): void => {};

  /** `frames` holds what has been read already. */
  constructor(
    private readonly socket: Duplex,
    private readonly frames = new FrameReader(),
  ) {
    socket.pause().on("data", (piece: Buffer) => {
      socket.pause();
      frames.push(piece);
      this.wake();
    });
    socket.on("error", (error) => this.close(describeSystemError(error)));
    socket.on("end", () => this.close(HUNG_UP));
    socket.on("close", () => this.close(HUNG_UP));
  }

  /** Rejects once the connection has ended and no whole message is left. */
  async next(): Promise<Buffer> {
    for (;;) {
      const wire = this.frames.next();
      if (wire) return wire;
      if (this.problem) throw new ConnectionLost(this.problem);
      this.socket.resume();
      await new Promise<void>((resolve) => (this.wake = resolve));
    }
  }

  close(problem = "the connection was closed"): void {
    this.problem ??= problem;
    this.socket.destroy();
    this.wake();
  }
}
