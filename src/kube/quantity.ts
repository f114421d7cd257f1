const QUANTITY = /^\+?(\d+\.?\d*|\.\d+)(?:[eE]([+-]?\d+)|([KMGTPE])i|([numkMGTPE]))?$/;
const DECIMAL_SUFFIXES = "num kMGTPE";
const BINARY_SUFFIXES = " KMGTPE";

/** Reads an amount such as `70Mi` or `0.5`, in thousandths, rounded up as the API server stores it. */
export function parseQuantity(text: string): number | undefined {
  const [, digits, exponent, binary, decimal] = QUANTITY.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const powerOfTen = decimal ? 3 * (DECIMAL_SUFFIXES.indexOf(decimal) - 3) : Number(exponent ?? 0);
  // Moving the point in the text keeps 0.1 exact, which multiplying would not.
  const thousandths = Number(`${digits}e${powerOfTen + 3}`) * 1024 ** BINARY_SUFFIXES.indexOf(binary ?? " ");
  return Number.isFinite(thousandths) ? Math.ceil(thousandths) : undefined;
}
