import { type Bytes, escapeBytes, uint8, utf8 } from "./bytes.ts";

declare const nameBrand: unique symbol;
declare const lowerBrand: unique symbol;

/**
 * A domain name in uncompressed wire form: each label after its length, then a zero. A label may hold any byte,
 * a dot included, and still no two names share a string. `formatName` gives the text that people read.
 */
export type Name = Bytes & { readonly [nameBrand]: true };

/** A name without capital letters, so that `===` and Map keys compare it as DNS does (RFC 4343). */
export type LowerName = Name & { readonly [lowerBrand]: true };

export const ROOT = "\0" as LowerName;
export const MAX_NAME_BYTES = 255;
export const MAX_LABEL_BYTES = 63;

export class NameError extends Error {
  override readonly name = "NameError";
}

const LABEL_PART = /\\(\d{3})|\\(\D)|([^.\\]+)|(\.)|\\/gs;

/** Reads a name as zone files write it, escapes included. Without a final dot it is relative to `origin`. */
export function parseName(text: string, origin: Name = ROOT): Name {
  if (text === ".") return ROOT;
  if (text === "") throw new NameError("the name is empty");
  const labels = /[^!-[\]-~]/.test(text) ? unescapeLabels(text) : text.split(".");
  return labels.at(-1) === "" ? joinLabels(labels.slice(0, -1)) : joinLabels(labels, origin);
}

/** Like `text.split(".")`, for text with escapes or beyond ASCII. */
function unescapeLabels(text: string): Bytes[] {
  const labels: Bytes[] = [];
  let label = "";
  for (const [, decimal, escaped, plain, dot] of utf8(text).matchAll(LABEL_PART)) {
    if (dot) {
      labels.push(label);
      label = "";
    } else if (decimal && Number(decimal) <= 255) label += uint8(Number(decimal));
    else if (escaped ?? plain) label += escaped ?? plain;
    else throw new NameError("a backslash must be followed by a character, or by three digits up to 255");
  }
  return [...labels, label];
}

/** Like `parseName`, for text that may well not be a name. */
export function tryParseName(text: string, origin: Name = ROOT): Name | undefined {
  try {
    return parseName(text, origin);
  } catch (error) {
    if (error instanceof NameError) return undefined;
    throw error;
  }
}

export function parseLowerName(text: string): LowerName {
  return lowerName(parseName(text));
}

export function joinLabels(labels: readonly Bytes[], parent: Name = ROOT): Name {
  const parts = labels.map((label) => {
    if (label === "") throw new NameError("a label is empty");
    if (label.length > MAX_LABEL_BYTES) throw new NameError(`a label is longer than ${MAX_LABEL_BYTES} bytes`);
    return uint8(label.length) + label;
  });
  // Joining gives one flat string; adding would give a tree of pieces that is slower to read.
  const name = [...parts, parent].join("");
  if (name.length > MAX_NAME_BYTES) throw new NameError(`the name is longer than ${MAX_NAME_BYTES} bytes`);
  return name as Name;
}

/** The offset of the label that follows the one at `offset`. */
export function nextLabel(name: Bytes, offset: number): number {
  return offset + name.charCodeAt(offset) + 1;
}

export function splitLabels(name: Name): Bytes[] {
  const labels: Bytes[] = [];
  for (let at = 0; at < name.length - 1; at = nextLabel(name, at)) labels.push(name.slice(at + 1, nextLabel(name, at)));
  return labels;
}

/** The root is its own parent. */
export function parentName<N extends Name>(name: N): N {
  return name.length === 1 ? name : (name.slice(nextLabel(name, 0)) as N);
}

/** The name as text with its final dot. The result is printable ASCII without spaces, and parses back. */
export function formatName(name: Name): string {
  return `${splitLabels(name).map(escapeLabel).join(".")}.`;
}

/** For a name that is text, and has no escapes. */
export function withoutFinalDot(text: string): string {
  return text.endsWith(".") ? text.slice(0, -1) : text;
}

function escapeLabel(label: Bytes): string {
  return escapeBytes(label, /[^!-~]|([."();@$\\])/g);
}

const CAPITALS = /[A-Z]+/g;

export function lowerName(name: Name): LowerName {
  // toLowerCase is the quickest test, but it also changes bytes above 127. No length byte reaches "A".
  return (name.toLowerCase() === name ? name : name.replace(CAPITALS, (run) => run.toLowerCase())) as LowerName;
}

/** Whether `name` is `zone` or lies below it. */
export function isWithin(name: LowerName, zone: LowerName): boolean {
  if (zone.length === 1) return true;
  const start = name.length - zone.length;
  let at = 0;
  while (at < start) at = nextLabel(name, at);
  return at === start && name.endsWith(zone);
}

/** Whether two zones have names in common. */
export function overlap(one: LowerName, other: LowerName): boolean {
  return isWithin(one, other) || isWithin(other, one);
}
