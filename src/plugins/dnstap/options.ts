import {
  type HostPort,
  isInteger,
  noArguments,
  oneArgument,
  parseHostPort,
  readArguments,
  readInteger,
  readOptions,
} from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import { splitOptions, withoutSpareWords } from "../../corefile/leniency.ts";
import type { Directive, Line, Token } from "../../corefile/syntax.ts";
import type { BlockInfo } from "../../corefile/zones.ts";
import { quote } from "../../text/printable.ts";
import type { TlsFiles } from "../tls/files.ts";

export type Endpoint =
  { readonly scheme: "unix"; readonly path: string } | ({ readonly scheme: "tcp" | "tls" } & HostPort);

export interface DnstapRule {
  /** The endpoint as it was written. */
  readonly at: Token;
  readonly endpoint: Endpoint;
  /** Whether collectors connect to the server, and not the server to one. */
  readonly listens: boolean;
  readonly isFull: boolean;
  readonly bufferMib: number;
  /** Of 10,000 messages each. */
  readonly queueUnits: number;
  readonly identity?: string;
  readonly version?: string;
  readonly extra?: string;
  readonly skipsVerify?: boolean;
  readonly tls?: TlsFiles;
}

type Options = { -readonly [Key in "identity" | "version" | "extra" | "skipsVerify" | "tls"]?: DnstapRule[Key] & {} };

/** Undefined, after a warning, for a directive that CoreDNS accepts but can never send anything for. */
export function readRule(directive: Directive, block: BlockInfo): DnstapRule | undefined {
  const listens = directive.args[0]?.text === "listen";
  const line = listens ? { name: directive.args[0] as Token, args: directive.args.slice(1) } : directive;
  const startsWithSize = line.args[1] !== undefined && isInteger(line.args[1]);
  const [at, ...words] = readArguments(withoutSpareWords(line, startsWithSize ? 3 : 4, block), { min: 1 });
  const [full, buffer, queue] = startsWithSize ? [undefined, ...words] : words;
  const isFull = full?.text === "full";
  if (full && !isFull) {
    const problem = `dnstap passes over ${quote(full.text)}, and leaves the DNS messages out`;
    block.warn({ at: full, problem, suggestion: 'write "full" in its place, or remove it', rule: "syntax" });
  }
  const bufferMib = buffer ? readInteger(buffer, { min: 1, max: 1024 }) : 1;
  const queueUnits = queue ? readInteger(queue, { min: 1, max: 4096 }) : 1;
  const options = readBraces(directive, listens, block);

  const warn = (problem: string, suggestion: string): undefined => void block.warn({ at, problem, suggestion });
  const endpoint = parseEndpoint(at.text);
  if (!endpoint) {
    return warn(`${quote(at.text)} is no endpoint, so nothing is sent`, 'write one like "tcp://192.0.2.1:6000"');
  }
  const isEncrypted = endpoint.scheme === "tls";
  if (listens && isEncrypted && !options.tls) {
    return warn(`${quote(at.text)} has no certificate, so it is not opened`, 'add "tls CERT KEY" in the braces');
  }
  if (options.tls && !isEncrypted) {
    warn(`${quote(at.text)} is not encrypted, in spite of "tls"`, 'listen on "tls://HOST:PORT"');
  }
  return { at, endpoint, listens, isFull, bufferMib, queueUnits, ...options };
}

function readBraces(directive: Directive, listens: boolean, block: BlockInfo): Options {
  const options: Options = {};
  const text = (name: "identity" | "version" | "extra") => (line: Line) => {
    options[name] = oneArgument(line).text;
  };
  readOptions(splitOptions(directive, { identity: 1, version: 1, extra: 1, skipverify: 0 }, block), {
    identity: text("identity"),
    version: text("version"),
    extra: text("extra"),
    skipverify(line) {
      options.skipsVerify = noArguments(line);
    },
    tls(line) {
      if (!listens) throw new ConfigError(line.name, 'tls is only for "dnstap listen"', "remove it");
      const [certificate, key, authorities] = readArguments(withoutSpareWords(line, 3, block), { min: 2 });
      options.tls = { certificate, key, authorities };
    },
  });
  return options;
}

function parseEndpoint(text: string): Endpoint | undefined {
  const [, scheme, authority = ""] = /^(tcp|tls):\/\/([^/?#]*)/.exec(text) ?? [];
  if (scheme === "tcp" || scheme === "tls") {
    const address = parseHostPort(authority);
    return address && { scheme, ...address };
  }
  const path = text.replace(/^unix:\/\//, "");
  return path ? { scheme: "unix", path } : undefined;
}
