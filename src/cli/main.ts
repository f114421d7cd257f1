import { InputError } from "../text/input-error.ts";
import { SUBCOMMANDS } from "./subcommands.ts";

const args = process.argv.slice(2);
const subcommand = SUBCOMMANDS.find(({ name }) => name === args[0]);

try {
  if (!subcommand) throw new InputError("no such command");
  const { command } = await subcommand.load();
  await command().description(subcommand.summary).parseAsync(args.slice(1), { from: "user" });
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
