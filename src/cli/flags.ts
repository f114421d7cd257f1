import { parseAdmin } from "../admin/address.ts";
import { type PortRemap, parsePort, parseRemap } from "../corefile/keys.ts";
import type { SocketAddress } from "../dns/ip.ts";
import { DNS_PORT } from "../dns/message.ts";
import type { LogFormat } from "../log/logger.ts";
import { InputError } from "../text/input-error.ts";
import { printable, quote } from "../text/printable.ts";
import { closest } from "../text/suggest.ts";
import { SUBCOMMANDS } from "./subcommands.ts";

export interface Flags {
  /** Undefined if the flag is not given. */
  admin: SocketAddress | "off" | undefined;
  conf: string | undefined;
  dnsPort: number;
  remap: PortRemap | undefined;
  pidfile: string | undefined;
  load: string[];
  logFormat: LogFormat;
  quiet: boolean;
  version: boolean;
  plugins: boolean;
  help: boolean;
}

/** Exits 2, as Go's flag package does. */
export class UsageError extends InputError {}

export const USAGE = `Usage: portolan [flags]          serve DNS
       portolan COMMAND [--help]

Flags:
  -admin ADDRESS   where top, tail and cache ask, or "off" (default 127.0.0.1:8153 in a Pod)
  -conf FILE       the Corefile, or "stdin" (default ./Corefile)
  -dns.port N      the port of server blocks that name none (default 53); also -p
  -dns.remap A:B   serve the blocks of port A, or of ports A1,A2, on port B
  -load MODULE     load a plugin from a file or an installed package; may be repeated
  -log-format F    "text" (default), or "json" for one object on each line
  -pidfile FILE    write the process id here once serving
  -plugins         list the plugins and exit
  -quiet           do not print the zones and the version at start
  -version         print the version and exit

Commands:
${Object.entries(SUBCOMMANDS)
  .map(([name, summary]) => `  ${name.padEnd(17)}${summary}`)
  .join("\n")}`;

/** Reads CoreDNS's flags by Go's rules, which `util.parseArgs` lacks: one dash or two, and `-quiet=false`. */
export function readFlags(args: readonly string[]): Flags {
  const flags: Flags = {
    admin: undefined,
    conf: undefined,
    dnsPort: DNS_PORT,
    remap: undefined,
    pidfile: undefined,
    load: [],
    logFormat: "text",
    quiet: false,
    version: false,
    plugins: false,
    help: false,
  };
  const rest = [...args];
  while (/^-./.test(rest[0] ?? "")) {
    const [, name = "", attached] = /^--?([^=]*)(?:=(.*))?$/s.exec(rest.shift() as string) ?? [];
    if (name === "" && attached === undefined) break;
    const value = (): string => attached ?? rest.shift() ?? fail(`flag needs an argument: -${name}`);
    const invalid = (text: string, wanted: string): never =>
      fail(`invalid value ${quote(text)} for flag -${name}: use ${wanted}`);
    if (name === "conf" || name === "pidfile") flags[name] = value() || undefined;
    else if (name === "load") flags.load.push(value());
    else if (name === "admin") {
      const text = value();
      flags.admin = parseAdmin(text) ?? invalid(text, 'a loopback address, such as 127.0.0.1:8153, or "off"');
    } else if (name === "dns.port" || name === "p") {
      const text = value();
      flags.dnsPort = parsePort(text) ?? invalid(text, "a number from 1 to 65535");
    } else if (name === "log-format") {
      const text = value();
      flags.logFormat = text === "text" || text === "json" ? text : invalid(text, '"text" or "json"');
    } else if (name === "dns.remap") {
      const text = value();
      flags.remap = parseRemap(text) ?? invalid(text, "two ports, as in 53:5353");
    } else if (name === "quiet" || name === "version" || name === "plugins") {
      const text = attached ?? "true";
      flags[name] = /^(1|t|true)$/i.test(text) || (!/^(0|f|false)$/i.test(text) && invalid(text, "true or false"));
    } else if (name === "help" || name === "h") flags.help = true;
    else fail(`flag provided but not defined: ${quote(`-${name}`)}`);
  }
  if (rest[0] === undefined) return flags;
  const guess = closest(rest[0], Object.keys(SUBCOMMANDS));
  const hint = guess ? `did you mean "portolan ${guess}"?` : "-help lists the flags and commands";
  throw new InputError(`extra command line arguments: [${printable(rest.join(" "))}]; ${hint}`);
}

/** For flags that cannot be read as a whole. */
export function asksForJsonLog(args: readonly string[]): boolean {
  return /(^| )--?log-format[ =]json( |$)/.test(args.join(" "));
}

function fail(problem: string): never {
  throw new UsageError(problem);
}
