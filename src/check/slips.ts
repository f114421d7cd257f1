/** One edit that turns `meant` into another text. */
export interface Slip {
  readonly at: number;
  readonly removed: string;
  readonly added: string;
}

/** Undefined unless one character was added, dropped or replaced, or two neighbours were swapped. */
export function slipBetween(written: string, meant: string): Slip | undefined {
  if (written === meant || Math.abs(written.length - meant.length) > 1) return undefined;
  let at = 0;
  while (written[at] === meant[at]) at++;
  let [writtenEnd, meantEnd] = [written.length, meant.length];
  while (writtenEnd > at && meantEnd > at && written[writtenEnd - 1] === meant[meantEnd - 1]) {
    writtenEnd--;
    meantEnd--;
  }
  const [added, removed] = [written.slice(at, writtenEnd), meant.slice(at, meantEnd)];
  const isSwap = added.length === 2 && removed === `${added[1]}${added[0]}`;
  return isSwap || Math.max(added.length, removed.length) === 1 ? { at, removed, added } : undefined;
}
