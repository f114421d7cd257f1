import { tuneHeap } from "../memory/heap-growth.ts";
import { liftHeapLimit } from "../memory/limits.ts";
import { exitOnInputError } from "./exit.ts";
import { isSubcommand } from "./subcommands.ts";

// Without a handler, Node opens its debugger on this signal.
process.on("SIGUSR1", () => {});

const args = process.argv.slice(2);
const [first = "", ...rest] = args;

if (isSubcommand(first)) await (await import("./run-subcommand.ts")).runSubcommand(first, rest);
else {
  tuneHeap();
  liftHeapLimit();
  await (await import("./serve.ts")).run(args).catch(exitOnInputError);
}
