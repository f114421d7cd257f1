import type { Token } from "../../corefile/syntax.ts";
import { type LowerName, lowerName, parentName, ROOT, tryParseName } from "../../dns/name.ts";
import type { NameMatch } from "../../plugins/rewrite/rule.ts";

/** The name of an exact rule, or the zone that holds all that a suffix matches. */
export function scopeOf({ kind, pattern }: NameMatch): LowerName | undefined {
  if (kind !== "exact" && kind !== "suffix") return undefined;
  // A suffix may begin within a label.
  const name = tryParseName(kind === "exact" ? pattern.text : `x${pattern.text}`);
  if (!name || name === ROOT) return undefined;
  return lowerName(kind === "exact" ? name : parentName(name));
}

/** A name that lies where a rewrite's new names do. */
export function zoneOfReplacement({ text }: Token): LowerName | undefined {
  const name = tryParseName(text.replace(/^\./, ""));
  return name && lowerName(name);
}
