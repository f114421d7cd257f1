import { printable } from "../text/printable.ts";

/** Each call writes one line. Control characters in the text are escaped by the logger, not by its caller. */
export interface Logger {
  debug(text: string): void;
  info(text: string): void;
  warning(text: string): void;
  error(text: string): void;
}

export function withPrefix(log: Logger, prefix: string): Logger {
  return {
    debug: (text) => log.debug(prefix + text),
    info: (text) => log.info(prefix + text),
    warning: (text) => log.warning(prefix + text),
    error: (text) => log.error(prefix + text),
  };
}

export type LogFormat = "text" | "json";

/** Hands `write` whole lines in CoreDNS's form, `[INFO] text`, without their line ends. */
export class LineLogger implements Logger {
  readonly format: LogFormat = "text";
  showsDebug = false;

  constructor(readonly write: (line: string) => void) {}

  debug(text: string): void {
    if (this.showsDebug) this.line("DEBUG", text);
  }

  info(text: string): void {
    this.line("INFO", text);
  }

  warning(text: string): void {
    this.line("WARNING", text);
  }

  error(text: string): void {
    this.line("ERROR", text);
  }

  line(level: string, text: string): void {
    this.write(`[${level}] ${printable(text)}`);
  }

  /** A line that shows no level as text, such as one of the banner. */
  plain(text: string, _level?: string): void {
    this.write(text);
  }
}
