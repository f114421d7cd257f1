/** C0, DEL and C1; format controls, such as those that turn or hide text; and Unicode's own line ends. */
export const CONTROL_CHARACTERS = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Makes control characters visible, so that text from outside can add no line to a log and steer no terminal. */
export function printable(text: string): string {
  if (!/[^ -~]/.test(text)) return text;
  return text.replace(CONTROL_CHARACTERS, (character) => {
    const code = character.codePointAt(0) as number;
    const [lead, digits] = code <= 0xff ? ["\\x", 2] : code <= 0xffff ? ["\\u", 4] : ["\\U", 8];
    return lead + code.toString(16).padStart(digits, "0");
  });
}

/** For a text of several lines, which stay apart. */
export function printableLines(text: string): string {
  return text.split("\n").map(printable).join("\n");
}

/** Marks a cut with three dots, and leaves no half of a surrogate pair before them. */
export function shorten(text: string, maxCharacters: number): string {
  return text.length > maxCharacters ? `${text.slice(0, maxCharacters).replace(/[\ud800-\udbff]$/, "")}...` : text;
}

const MAX_QUOTED_CHARACTERS = 120;

/** A user's text as messages show it: in quotes, printable and not too long. */
export function quote(text: string): string {
  return `"${printable(shorten(text, MAX_QUOTED_CHARACTERS))}"`;
}

/** For a word that nobody expected where it stands. One that looks like a key in base64 is left out. */
export function quoteUnlessSecret(text: string): string {
  return quote(text.replace(/^[A-Za-z0-9+/]{20,}={0,2}(?=[{};]*$)/, "..."));
}

/** A host name with several addresses fails with an AggregateError, whose own message is empty. */
export function firstError(error: unknown): unknown {
  return error instanceof AggregateError ? error.errors[0] : error;
}

export function messageOf(error: unknown): string {
  try {
    return String(error instanceof Error ? error.message : error);
  } catch {
    // Anything can be thrown, such as an object without a prototype.
    return "a value that is not an Error";
  }
}
