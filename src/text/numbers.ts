export const MIB = 2 ** 20;

/** A whole number, as in `12,345`. `toLocaleString` would load the locale's data. */
export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** In whole percent. Only none is 0%, and only all is 100%. */
export function formatShare(part: number, whole: number): string {
  const percent = (100 * part) / whole;
  if (part <= 0 || part >= whole) return part <= 0 ? "0%" : "100%";
  return percent < 1 ? "<1%" : `${Math.min(99, Math.round(percent))}%`;
}

/** As in `1 query` and `2,500 queries`. */
export function counted(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}
