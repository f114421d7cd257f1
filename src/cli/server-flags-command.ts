import { Command, type ParseOptionsResult } from "commander";

/** Takes the flags that it shares with the server as the server does: with one dash or two. */
export class ServerFlagsCommand extends Command {
  override parseOptions(args: string[]): ParseOptionsResult {
    return super.parseOptions(args.map((arg) => arg.replace(/^-(?=(conf|load|dns\.port)(=|$))/, "--")));
  }
}
