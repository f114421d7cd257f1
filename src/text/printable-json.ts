import { CONTROL_CHARACTERS } from "./printable.ts";

/** A line feed in a string is escaped already, so any other is layout. */
const UNESCAPED = new RegExp(`(?!\\n)(?:${CONTROL_CHARACTERS.source})`, CONTROL_CHARACTERS.flags);

/** `JSON.stringify` escapes only the C0 controls. This escapes the rest too, which leaves the value as it is. */
export function printableJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, undefined, indent).replace(UNESCAPED, (character) =>
    character.split("").map(escaped).join(""),
  );
}

function escaped(codeUnit: string): string {
  return `\\u${codeUnit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
