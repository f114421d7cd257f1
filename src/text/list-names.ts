const MAX_NAMED = 3;

/** As in `a, b, c and 5 more`. */
export function listNames(names: readonly string[]): string {
  if (names.length <= MAX_NAMED + 1) return names.join(", ");
  return `${names.slice(0, MAX_NAMED).join(", ")} and ${names.length - MAX_NAMED} more`;
}
