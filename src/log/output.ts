import type { Writable } from "node:stream";

/** What may wait for a slow reader: some ten thousand lines. */
const MAX_WAITING_BYTES = 2 ** 20;
const FLUSH_WAIT_MS = 1000;

/** Gathers lines into one write for each turn of the event loop, and drops them rather than wait or grow. */
export class LogOutput {
  onDrop: () => void = () => {};
  private gathered = "";
  private hasReader = true;
  /** Taken now, as a JSON log goes on to divert what others write to the stream. */
  private readonly writeToStream: (text: string, done?: () => void) => unknown;

  constructor(private readonly stream: Writable) {
    this.writeToStream = stream.write.bind(stream);
    // A reader that has gone is no reason to stop answering.
    stream.on("error", ({ code }: NodeJS.ErrnoException) => {
      this.hasReader &&= code !== "EPIPE";
    });
  }

  readonly write = (line: string): void => {
    if (!this.hasReader || this.stream.writableLength + this.gathered.length > MAX_WAITING_BYTES) {
      this.onDrop();
      return;
    }
    if (this.gathered === "") setImmediate(() => this.send());
    this.gathered += `${line}\n`;
  };

  /** Resolves when everything is written, or the reader has had its chance. */
  flush(): Promise<void> {
    return new Promise((resolve) => {
      setTimeout(resolve, FLUSH_WAIT_MS);
      this.send(() => resolve());
    });
  }

  private send(done?: () => void): void {
    this.writeToStream(this.gathered, done);
    this.gathered = "";
  }
}
