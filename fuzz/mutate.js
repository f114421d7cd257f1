export const MAX_INPUT_BYTES = 4096;

const EDGE_BYTES = [0, 1, 12, 63, 64, 127, 128, 0xc0, 0xff, ...Buffer.from(' \t\r\n"\\.;#$(){}*')];
const EDGE_NUMBERS = ["0", "-1", "63", "255", "256", "65535", "65536", "2147483648", "4294967296", "9".repeat(30)];

const below = (limit) => Math.floor(Math.random() * limit);
export const pick = (items) => items[below(items.length)];

/** The bounds of a random stretch: a few bytes, a word or a line. */
function stretchOf(input) {
  const start = below(input.length + 1);
  const separator = pick([undefined, undefined, " ", "\n"]);
  if (!separator) return [start, Math.min(input.length, start + pick([0, 1, 1, 2, below(32)]))];
  const end = input.indexOf(separator, start);
  return [start === 0 ? 0 : input.lastIndexOf(separator, start - 1) + 1, end < 0 ? input.length : end];
}

/** Each gives what takes the place of a stretch. */
const CHANGES = [
  () => [],
  () => [below(256)],
  () => [pick(EDGE_BYTES)],
  () => pick(EDGE_NUMBERS),
  (old) => old.map((byte) => byte ^ (1 << below(8))),
  (old) => old.map((byte) => byte + pick([-1, 1])),
  (old) => Buffer.concat(Array(pick([2, 2, 2, 3, below(200)])).fill(old)),
  (_, __, words) => pick(words),
  (old, _, words) => Buffer.concat([old, Buffer.from(pick([" ", "\n"]) + pick(words))]),
  (_, other) => other.subarray(...stretchOf(other)),
  (old, other) => Buffer.concat([old, other.subarray(below(other.length))]),
];

export function mutate(parent, corpus, words) {
  let input = parent;
  for (let left = pick([1, 1, 1, 2, 2, 4]); left > 0; left--) {
    const [start, end] = stretchOf(input);
    const replacement = Buffer.from(pick(CHANGES)(input.subarray(start, end), pick(corpus), words));
    input = Buffer.concat([input.subarray(0, start), replacement, input.subarray(end)]).subarray(0, MAX_INPUT_BYTES);
  }
  return input;
}
