import {
  isInteger,
  oneArgument,
  onlyOne,
  readArguments,
  readChoice,
  readInteger,
  readOptions,
} from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import { readClampedInteger, splitOptions } from "../../corefile/leniency.ts";
import type { Directive, Line, Token } from "../../corefile/syntax.ts";
import { type BlockInfo, readZones } from "../../corefile/zones.ts";
import type { LowerName } from "../../dns/name.ts";

const DEFAULT_CAPACITY = 10_000;

export interface DnssecOptions {
  readonly zones: readonly LowerName[];
  /** The path of each pair, without `.key` or `.private`. */
  readonly keyFiles: readonly Token[];
  readonly capacity: number;
}

export function parseDnssec(directives: readonly Directive[], block: BlockInfo): DnssecOptions {
  const directive = splitOptions(onlyOne(directives), { cache_capacity: 1 }, block);
  const keyFiles: Token[] = [];
  let capacity = DEFAULT_CAPACITY;
  readOptions(directive, {
    key: (line) => keyFiles.push(...readKeyFiles(line, block)),
    cache_capacity(line) {
      const token = oneArgument(line);
      capacity = isInteger(token) ? readClampedInteger(token, block, { floor: 1 }) : readInteger(token, { min: 1 });
    },
  });
  if (keyFiles.length === 0) {
    block.warn({
      at: directive.name,
      problem: "dnssec has no key, so signs nothing",
      suggestion: 'add "key file KEY"',
    });
  }
  return { zones: readZones(directive.args, block), keyFiles, capacity };
}

function readKeyFiles(line: Line, block: BlockInfo): Token[] {
  const [source, ...files] = readArguments(line, { min: 1 });
  if (source.text === "aws_secretsmanager") {
    const suggestion = 'mount the secret\'s two parts as KEY.key and KEY.private, and write "key file KEY"';
    throw new ConfigError(source, '"key aws_secretsmanager" is not supported', suggestion);
  }
  if (source.text !== "file" && files.length === 0) {
    block.warn({ at: source, problem: "this line gives no key", suggestion: 'write "key file KEY"', rule: "syntax" });
    return [];
  }
  readChoice(source, ["file"]);
  readArguments(line, { min: 2 });
  return files.map((file) => ({ ...file, text: file.text.replace(/\.(key|private)$/, "") }));
}
