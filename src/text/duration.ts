const UNIT_MS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
};
const TERM = /(\d+(?:\.\d*)?|\.\d+)(ns|[uµμ]s|ms|s|m|h)/gy;

/** Reads a Go duration such as `1m30s`, in milliseconds. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, "");
  if (unsigned === "0") return 0;
  let read = 0;
  let total = 0;
  for (const [term, amount, unit = ""] of unsigned.matchAll(TERM)) {
    read += term.length;
    total += Number(amount) * (UNIT_MS[unit] as number);
  }
  if (read === 0 || read < unsigned.length) return undefined;
  return text.startsWith("-") ? -total : total;
}

/** Writes milliseconds as Go does: `500ms`, `5s`, `1m0s`. */
export function formatDuration(ms: number): string {
  if (ms > 0 && ms < 1000) return `${Number(ms.toFixed(6))}ms`;
  const hours = Math.floor(ms / 3_600_000);
  const minutes = Math.floor(ms / 60_000) % 60;
  return `${hours ? `${hours}h` : ""}${hours || minutes ? `${minutes}m` : ""}${Number(((ms % 60_000) / 1000).toFixed(9))}s`;
}
