/** What the commands' output fits. */
export const COLUMNS = 100;

/** Fills lines with unpainted text. The first begins with `lead`, and the others with as many spaces. */
export function wrap(text: string, lead = ""): string[] {
  const room = COLUMNS - lead.length;
  // As many words as fit, or else a piece of a word that is longer than a line.
  const lines = text.trim().match(new RegExp(`\\S(?:.{0,${room - 2}}\\S)?(?=\\s|$)|\\S{1,${room}}`, "gu")) ?? [];
  return lines.map((line, at) => (at === 0 ? lead : " ".repeat(lead.length)) + line);
}
