import type { Writable } from "node:stream";
import { jsonLine } from "../log/json.ts";
import { LineLogger, type LogFormat } from "../log/logger.ts";
import { MIB } from "../text/numbers.ts";
import { printable } from "../text/printable.ts";

/** ExternalDNS's levels. Each shows those before it too. */
export const LOG_LEVELS = ["panic", "fatal", "error", "warning", "info", "debug"] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export interface LogSettings {
  readonly level: LogLevel;
  readonly format: LogFormat;
}

/** What may wait for a reader that has stopped: the plan of some 100,000 names. */
const MAX_WAITING_BYTES = 32 * MIB;

/** Hands each line to the stream at once, so that a plan is on its way out before it is carried out. */
export class PublishLog extends LineLogger {
  override readonly format: LogFormat;
  readonly #stream: Writable;
  readonly #shownLevels: readonly string[];
  #lostLines = 0;

  constructor({ level, format }: LogSettings, stream: Writable = process.stdout) {
    super((line) => stream.write(`${line}\n`));
    this.format = format;
    this.showsDebug = level === "debug";
    this.#stream = stream;
    this.#shownLevels = LOG_LEVELS.slice(0, LOG_LEVELS.indexOf(level) + 1);
    // A reader that has gone is no reason to stop publishing.
    stream.on("error", () => {});
    stream.on("drain", () => this.#reportLoss());
  }

  override line(level: string, text: string): void {
    const name = level.toLowerCase();
    if (!this.#shownLevels.includes(name)) return;
    if (this.#stream.writableLength > MAX_WAITING_BYTES) this.#lostLines++;
    else if (this.format === "json") this.write(jsonLine(name, printable(text)));
    else super.line(level, text);
  }

  #reportLoss(): void {
    const count = this.#lostLines;
    this.#lostLines = 0;
    if (count > 0) this.error(`${count} lines of this log were lost, because it was not being read`);
  }
}
