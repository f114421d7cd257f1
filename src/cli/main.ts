import { tuneHeap } from "../memory/heap-growth.ts";
import { liftHeapLimit } from "../memory/limits.ts";
import { InputError } from "../text/input-error.ts";
import { exitOncePrinted } from "./exit.ts";
import { SUBCOMMANDS } from "./subcommands.ts";

// Without a handler, Node opens its debugger on this signal.
process.on("SIGUSR1", () => {});

const args = process.argv.slice(2);
const subcommand = SUBCOMMANDS.find(({ name }) => name === args[0]);

try {
  if (subcommand) {
    const { command } = await subcommand.load();
    // kubectl takes `-o=json`, where commander would take "=json" for the value.
    const words = args.slice(1).flatMap((arg) => /^(-[a-z])=(.*)$/s.exec(arg)?.slice(1) ?? arg);
    await command().description(subcommand.summary).parseAsync(words, { from: "user" });
    exitOncePrinted();
  } else {
    tuneHeap();
    liftHeapLimit();
    await (await import("./serve.ts")).run(args, SUBCOMMANDS);
  }
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
  exitOncePrinted();
}
