// Node's warnings, errors at the start, and whatever a user's plugin prints in any thread pass no logger.
import { printableLines } from "../text/printable.ts";
import { jsonLine } from "./json.ts";

const NODE_WARNING = /^\(node:\d+\) /;

/** From now on each write to standard output or standard error becomes one JSON line there, a stack trace too. */
export function wrapStrayOutput(writeLogLine: (line: string) => void): void {
  const { stdout, stderr } = process;
  const writeError = stderr.write.bind(stderr);
  divert(stdout, (text) => writeLogLine(jsonLine("INFO", text)));
  divert(stderr, (text) => writeError(`${jsonLine(NODE_WARNING.test(text) ? "WARNING" : "ERROR", text)}\n`));
  // Node itself would print it, and not through a stream.
  process.on("uncaughtExceptionMonitor", (error) => {
    if (process.listenerCount("uncaughtException") > 0) return;
    console.error(error);
    process.exit(1);
  });
}

function divert(stream: NodeJS.WriteStream, take: (text: string) => void): void {
  stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    const text = Buffer.from(chunk).toString().trimEnd();
    if (text !== "") take(printableLines(text));
    const done = rest.at(-1);
    if (typeof done === "function") process.nextTick(done);
    return true;
  };
}
