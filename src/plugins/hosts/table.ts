import { type Ip, isIpv4 } from "../../dns/ip.ts";
import { type LowerName, parentName } from "../../dns/name.ts";
import { ipOfReverseName } from "../../dns/reverse.ts";
import type { HostEntry } from "./entries.ts";

const WILDCARD_LABEL = "\x01*";
/** A block list gives one address to every name. More records than this fit in no message. */
const MAX_NAMES_IN_REPLY = 5100;

type Addresses = Map<LowerName, Ip[]>;

/** The entries of the file and of the Corefile, merged beforehand so that a name costs one lookup. */
export class HostsTable {
  /** Forward and reverse entries together. */
  readonly size: number = 0;
  private readonly exact: Addresses = new Map();
  /** By the name that follows `*.`. */
  private readonly wildcards: Addresses = new Map();
  private readonly names = new Map<Ip, LowerName[]>();

  /** Answers list the entries of each source in turn. */
  constructor(sources: readonly (readonly HostEntry[])[], hasReverse: boolean) {
    const indexed = sources.map(() => ({ exact: new Map() as Addresses, wildcards: new Map() as Addresses }));
    for (const [at, { exact, wildcards }] of indexed.entries()) {
      for (const { name, address } of sources[at] ?? []) {
        const isWildcard = name.startsWith(WILDCARD_LABEL);
        append(isWildcard ? wildcards : exact, isWildcard ? parentName(name) : name, address);
        if (isWildcard) append(this.wildcards, parentName(name), address);
        else if (hasReverse) append(this.names, address, name);
        this.size += hasReverse && !isWildcard ? 2 : 1;
      }
    }
    for (const { exact } of indexed) {
      for (const name of exact.keys()) {
        const own = indexed.map((source) =>
          preferExact(source.exact.get(name), source.wildcards.get(parentName(name))),
        );
        this.exact.set(name, ([] as Ip[]).concat(...own));
      }
    }
  }

  /** Those of both families. Undefined if the name is unknown. */
  addressesOf(name: LowerName): readonly Ip[] | undefined {
    return this.exact.get(name) ?? (this.wildcards.size > 0 ? this.wildcards.get(parentName(name)) : undefined);
  }

  namesAt(reverseName: LowerName): readonly LowerName[] | undefined {
    const address = this.names.size > 0 ? ipOfReverseName(reverseName) : undefined;
    return address && this.names.get(address)?.slice(0, MAX_NAMES_IN_REPLY);
  }
}

/** Within one source, a wildcard fills in only a family that the name lacks. */
function preferExact(exact: readonly Ip[] = [], wildcard: readonly Ip[] = []): readonly Ip[] {
  return exact.concat(wildcard.filter((address) => !exact.some((own) => isIpv4(own) === isIpv4(address))));
}

function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  if (!lists.get(key)?.push(value)) lists.set(key, [value]);
}
