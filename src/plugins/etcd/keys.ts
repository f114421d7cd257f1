// Names and their keys: `a.b.example` is `/PREFIX/example/b/a`.
import { type Bytes, escapeBytes, toBuffer } from "../../dns/bytes.ts";
import { joinLabels, type LowerName, type Name, splitLabels, tryParseName } from "../../dns/name.ts";

export function keyOf(prefix: Bytes, name: LowerName): Bytes {
  return [prefix, ...splitLabels(name).reverse().map(escapeLabel)].join("/");
}

/** As CoreDNS spells a label, which is not quite as `formatName` does. */
function escapeLabel(label: Bytes): Bytes {
  return escapeBytes(label, /([. '@;()"\\])|[^!-~]/g);
}

/** The parts of `key` that follow those of `parent`. */
export function partsBelow(parent: Bytes, key: Bytes): Bytes[] {
  return key.slice(parent.length).split("/").filter(Boolean);
}

/** The key's name without its first `strip` labels, unless that leaves none. Undefined if the key spells no name. */
export function nameOf(prefix: Bytes, key: Bytes, strip: number): Name | undefined {
  const parts = partsBelow(prefix, key).reverse();
  const name = tryParseName(toBuffer(parts.join(".")).toString());
  const labels = name ? splitLabels(name) : [];
  return strip < labels.length ? joinLabels(labels.slice(strip)) : name;
}

export function isWildcard(part: Bytes): boolean {
  return part === "*" || part === "any";
}
