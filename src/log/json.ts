// `-log-format json`: each line is one object with `time`, `level` and `msg`.
import { printable } from "../text/printable.ts";
import { formatTime } from "../text/time.ts";
import { LineLogger } from "./logger.ts";

/** How a plugin's lines begin, whether its logger or the plugin itself has put it there. */
const PLUGIN_PREFIX = /^plugin\/([\w-]+): /;

export class JsonLogger extends LineLogger {
  override readonly format = "json";

  override line(level: string, text: string): void {
    const [prefix = "", plugin] = PLUGIN_PREFIX.exec(text) ?? [];
    this.write(jsonLine(level, printable(text.slice(prefix.length)), { plugin }));
  }

  override plain(text: string, level = "INFO"): void {
    this.line(level, text);
  }
}

/** JSON escapes only some control characters, so all text must be printable already. `fields` may have a `time`. */
export function jsonLine(level: string, msg: string, fields: object = {}): string {
  return JSON.stringify({ time: formatTime(Date.now()), level, msg, ...fields });
}
