// The writer's side of a Frame Streams connection, whichever side opened it:
//
//     READY ─►  ◄─ ACCEPT  START ─►  data frames ─►  STOP ─►  ◄─ FINISH
import type { Socket } from "node:net";
import { describeSystemError } from "../../files/read.ts";
import { formatDuration } from "../../text/duration.ts";
import { InputError } from "../../text/input-error.ts";
import { CONTENT_TYPE, Control, type ControlFrame, ControlReader, encodeControl } from "./control-frames.ts";

/** From the first packet to ACCEPT, TLS included. */
export const HANDSHAKE_MS = 5000;
/** From the wish to stop to FINISH. A Pod that is told to end has only its grace period. */
export const FINISH_MS = 2000;

export class FrameStream {
  /** Resolves to the reason, once the connection has closed. */
  readonly closed: Promise<string>;
  private state: "offered" | "started" | "stopped" = "offered";
  private problem = "it closed the connection";
  /** For the handshake, and then for the oldest write. */
  private deadline: NodeJS.Timeout | undefined;

  constructor(
    private readonly socket: Socket,
    /** How long the collector may leave a write untaken. */
    private readonly patienceMs: number,
    private readonly onStarted: () => void,
  ) {
    const reader = new ControlReader();
    this.deadline = setTimeout(() => this.abort("it did not complete the handshake"), HANDSHAKE_MS).unref();
    this.closed = new Promise((resolve) => {
      socket.on("close", () => {
        clearTimeout(this.deadline);
        resolve(this.problem);
      });
    });
    socket.on("error", (error) => {
      this.problem = describeSystemError(error);
    });
    socket.on("data", (piece: Buffer) => {
      try {
        for (const frame of reader.read(piece)) this.receive(frame);
      } catch (error) {
        this.abort(describeSystemError(error));
      }
    });
    socket.write(encodeControl(Control.Ready, CONTENT_TYPE));
  }

  get isOpen(): boolean {
    return this.state === "started" && this.socket.writable;
  }

  /** What has been written, and the kernel has not taken yet. */
  get unsentBytes(): number {
    return this.socket.writableLength;
  }

  /** Only while it is open. The frames must stay as they are until `onDone`. */
  write(frames: Uint8Array, onDone: (isSent: boolean) => void): void {
    const { socket, patienceMs } = this;
    this.deadline ??= setTimeout(() => this.abort(`it stalled for ${formatDuration(patienceMs)}`), patienceMs).unref();
    socket.write(frames, (error) => {
      if (socket.writableLength > 0) this.deadline?.refresh();
      else this.clearDeadline();
      onDone(!error && !socket.destroyed);
    });
  }

  /** Ends the stream after all that has been written. */
  stop(): void {
    if (!this.isOpen) return;
    this.state = "stopped";
    this.socket.write(encodeControl(Control.Stop));
  }

  abort(problem: string): void {
    if (!this.socket.destroyed) this.problem = problem;
    this.socket.destroy();
  }

  /** Throws the reason for which the connection must end. */
  private receive({ type, contentTypes }: ControlFrame): void {
    if (type === Control.Finish) throw new InputError("it ended the stream");
    if (type !== Control.Accept || this.state !== "offered") {
      throw new InputError(`it sent an unexpected control frame of type ${type}`);
    }
    // A reader that names no content type takes any.
    if (contentTypes.length > 0 && !contentTypes.includes(CONTENT_TYPE)) {
      throw new InputError(`it does not accept ${CONTENT_TYPE}`);
    }
    this.clearDeadline();
    this.state = "started";
    this.socket.write(encodeControl(Control.Start, CONTENT_TYPE));
    this.onStarted();
  }

  private clearDeadline(): void {
    clearTimeout(this.deadline);
    this.deadline = undefined;
  }
}
