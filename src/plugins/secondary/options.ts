import { readArguments, readOptions, readSocketAddress } from "../../corefile/arguments.ts";
import { ConfigError, readEach } from "../../corefile/config-error.ts";
import type { Directive, Line, Position } from "../../corefile/syntax.ts";
import { type BlockInfo, readFallthrough, readZones } from "../../corefile/zones.ts";
import type { SocketAddress } from "../../dns/ip.ts";
import { DNS_PORT } from "../../dns/message.ts";
import { type LowerName, lowerName, ROOT, tryParseName } from "../../dns/name.ts";
import { quote } from "../../text/printable.ts";

/** One directive. */
export interface SourceOptions {
  readonly zones: readonly LowerName[];
  readonly primaries: readonly SocketAddress[];
  readonly key: { readonly name: LowerName; readonly at: Position } | undefined;
  /** Set if the zones are catalogs: where their members may lie. */
  readonly memberZones: readonly LowerName[] | undefined;
}

export interface SecondaryOptions {
  readonly sources: readonly SourceOptions[];
  readonly fallthrough: readonly LowerName[];
}

const ADD_PRIMARY = 'write "transfer from ADDRESS"';

export function readSecondary(directives: readonly Directive[], block: BlockInfo): SecondaryOptions {
  let fallthrough: readonly LowerName[] = [];
  const sources = readEach(directives, (directive): SourceOptions => {
    const primaries: SocketAddress[] = [];
    let key: SourceOptions["key"];
    let memberZones: SourceOptions["memberZones"];
    readOptions(directive, {
      transfer: (option) => primaries.push(...readPrimaries(option)),
      key: (option) => (key = readKeyName(option)),
      catalog: ({ args }) => (memberZones = [...(memberZones ?? []), ...readZones(args, block, [ROOT])]),
      fallthrough: (option) => (fallthrough = readFallthrough(option, block)),
    });
    if (primaries.length === 0) {
      throw new ConfigError(directive.name, "secondary has no primary", `${ADD_PRIMARY} in its braces`);
    }
    return { zones: readZones(directive.args, block), primaries, key, memberZones };
  });
  return { sources, fallthrough };
}

/** No error repeats a word of the line, as someone may write the secret here. */
function readKeyName({ name: { file, line }, args: [word, spare] }: Line): SourceOptions["key"] {
  const at = { file, line };
  const name = word && !spare ? tryParseName(word.text) : undefined;
  if (!name) throw new ConfigError(at, "key takes the name of a key, and no more", "the secret belongs in tsig");
  return { name: lowerName(name), at };
}

function readPrimaries(option: Line): SocketAddress[] {
  const [direction, ...addresses] = readArguments(option, { min: 2 });
  if (direction.text !== "from") {
    const suggestion = `${ADD_PRIMARY}; the transfer plugin passes zones on`;
    throw new ConfigError(direction, `secondary has no option ${quote(`transfer ${direction.text}`)}`, suggestion);
  }
  return addresses.map((address) => readSocketAddress(address, DNS_PORT));
}
