import { InputError } from "../text/input-error.ts";
import { printableLines } from "../text/printable.ts";

const POLL_MS = 200;

/** A module from `-load` may have left a timer or a socket, which would keep a finished command from ending. */
export function exitOncePrinted(): void {
  setInterval(() => {
    if (process.stdout.writableLength + process.stderr.writableLength === 0) process.exit();
  }, POLL_MS).unref();
}

/** For `catch`. Any other error is a bug, and keeps its stack trace. */
export function exitOnInputError(error: unknown, layOut = (message: string): string => message): void {
  if (!(error instanceof InputError)) throw error;
  console.error(layOut(printableLines(error.message)));
  process.exitCode = 1;
  exitOncePrinted();
}

/** For a command that runs until it is stopped: Ctrl-C, or a reader that leaves as `head` does, is no failure. */
export function endQuietly(): void {
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit());
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code === "EPIPE") process.exit();
    console.error(`cannot write: ${error.message}`);
    process.exit(1);
  });
}
