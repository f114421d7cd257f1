import { lengthProblem } from "../names.ts";
import { isAlias, PUBLISHED_TYPES, type RecordSet, UNSUPPORTED_TYPES } from "../record-set.ts";
import type { OwnershipSettings } from "../settings.ts";

const TYPE_PLACEHOLDER = "%{record_type}";
/** All for which ExternalDNS writes ownership records. */
const TYPES = [...PUBLISHED_TYPES, ...UNSUPPORTED_TYPES];

type Affixes = readonly [before: string, after: string];

/** Where ExternalDNS keeps a set's ownership record. */
export class OwnershipNames {
  /** What goes around the first label. */
  readonly #typed: ReadonlyMap<string, Affixes>;
  readonly #untyped: Affixes;
  readonly #wildcard: string;

  constructor({ prefix, suffix, wildcardReplacement }: OwnershipSettings) {
    const lead = (prefix + suffix).includes(TYPE_PLACEHOLDER) ? prefix : `${prefix}${TYPE_PLACEHOLDER}-`;
    const fill = (affix: string, type: string): string => affix.replaceAll(TYPE_PLACEHOLDER, type.toLowerCase());
    this.#typed = new Map(TYPES.map((type) => [type, [fill(lead, type), fill(suffix, type)]]));
    this.#untyped = [fill(prefix, ""), fill(suffix, "")];
    this.#wildcard = wildcardReplacement || "*";
  }

  typed({ name, type }: Pick<RecordSet, "name" | "type">): string {
    return this.#affixed(name, this.#typed.get(type) as Affixes);
  }

  /** Where older versions kept it. These count in this order where the typed one is missing, and are never written. */
  older(set: RecordSet): string[] {
    if (set.type === "AAAA") return [];
    const untyped = this.#affixed(set.name, this.#untyped);
    return [
      ...(set.type === "A" && isAlias(set) ? [this.typed({ name: set.name, type: "CNAME" })] : []),
      ...(this.#readsAsTyped(untyped) ? [] : [untyped]),
    ];
  }

  /** Under `--txt-wildcard-replacement=any`, `*.x.org` and `any.x.org` have the same ownership records. */
  twin(name: string): string | undefined {
    const wildcard = this.#wildcard;
    if (wildcard === "*") return undefined;
    if (name.startsWith("*.")) return wildcard + name.slice(1);
    return name.startsWith(`${wildcard}.`) ? `*${name.slice(wildcard.length)}` : undefined;
  }

  /** Every name at which a record bears on who owns a set. */
  involved(set: RecordSet): string[] {
    const twin = this.twin(set.name);
    return [this.typed(set), ...this.older(set), ...(twin ? [twin] : [])].filter((name) => !lengthProblem(name));
  }

  #affixed(name: string, [before, after]: Affixes): string {
    const end = endOfLabel(name, 0);
    const first = name.slice(0, end);
    return before + (first === "*" ? this.#wildcard : first) + after + name.slice(end);
  }

  #readsAsTyped(name: string): boolean {
    return [...this.#typed.values()].some(([before, after]) => {
      if (!name.startsWith(before)) return false;
      // A suffix may have labels of its own.
      const [tail = "", ...labels] = after.split(".");
      const end = endOfLabel(name, before.length);
      const hasFirstLabel = end - tail.length > before.length && name.endsWith(tail, end);
      return hasFirstLabel && `${name}.`.startsWith(["", ...labels, ""].join("."), end);
    });
  }
}

function endOfLabel(name: string, start: number): number {
  const dot = name.indexOf(".", start);
  return dot < 0 ? name.length : dot;
}
