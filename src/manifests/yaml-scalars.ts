// What a scalar means to go-yaml v2, which is neither YAML 1.1 nor 1.2: dates and `1:30` are strings, `0o17` is a number.

/** An integer is a bigint, as tags and keys tell it from a float. */
export type ScalarValue = null | boolean | bigint | number | string;

export const STANDARD_TAG = "tag:yaml.org,2002:";

const spelt = (value: ScalarValue, words: string) => words.split(" ").map((word) => [word, value] as const);
const WORDS: ReadonlyMap<string, ScalarValue> = new Map([
  ["", null],
  ...spelt(null, "~ null Null NULL"),
  ...spelt(true, "y Y yes Yes YES true True TRUE on On ON"),
  ...spelt(false, "n N no No NO false False FALSE off Off OFF"),
  ...spelt(Infinity, ".inf .Inf .INF +.inf +.Inf +.INF"),
  ...spelt(-Infinity, "-.inf -.Inf -.INF"),
  ...spelt(Number.NaN, ".nan .NaN .NAN"),
]);
// The digits are counted so that a long row of them costs nothing. More would not fit in 64 bits.
const INTEGER = /^([-+]?)(0x0*[\da-f]{1,16}|0o?0*[0-7]{1,22}|0b0*[01]{1,64}|0|[1-9]\d{0,19})$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const BASE64 = /^[a-z\d+/]*={0,2}$/i;
const INT64_END = 2n ** 63n;

/** The value of a scalar without quotes or a tag. */
export function resolvePlain(text: string): ScalarValue {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text)) return text;
  // After a leading dot, an underscore may only stand between digits.
  const digits = text.replace(text[0] === "." ? /(?<=\d)_(?=\d)/g : /_/g, "");
  return integerOf(digits) ?? floatOf(digits) ?? text;
}

function integerOf(text: string): bigint | undefined {
  const [, sign, digits] = INTEGER.exec(text) ?? [];
  if (!digits) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, "0o"));
  if (sign === "-") return size <= INT64_END ? -size : undefined;
  return size < (sign ? INT64_END : 2n * INT64_END) ? size : undefined;
}

/** One that is out of range, such as the commit id 12e4567, is no float. */
function floatOf(text: string): number | undefined {
  return FLOAT.test(text) && Number.isFinite(Number(text)) ? Number(text) : undefined;
}

/** Undefined if the text does not suit the tag. Any tag that go-yaml does not know makes a string. */
export function resolveTagged(text: string, tag: string): ScalarValue | undefined {
  const value = resolvePlain(text);
  switch (tag.startsWith(STANDARD_TAG) && tag.slice(STANDARD_TAG.length)) {
    case "null":
      return value === null ? value : undefined;
    case "bool":
      return typeof value === "boolean" ? value : undefined;
    case "int":
      return typeof value === "bigint" ? value : undefined;
    case "float":
      return typeof value === "bigint" || typeof value === "number" ? Number(value) : undefined;
    case "timestamp":
      return /^\d{4}-\d\d?-\d\d?($|[Tt ])/.test(text) ? text : undefined;
    case "binary": {
      const data = text.replaceAll("\n", "");
      return data.length % 4 === 0 && BASE64.test(data) ? Buffer.from(data, "base64").toString() : undefined;
    }
    default:
      return text;
  }
}

/** The key in JSON, as sigs.k8s.io/yaml spells it. Undefined if it refuses the key. */
export function keyText(value: ScalarValue): string | undefined {
  if (value === null || (typeof value === "bigint" && value >= INT64_END)) return undefined;
  return typeof value === "number" ? float32Text(Math.fround(value)) : String(value);
}

/** Go's `%g`. */
function float32Text(value: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? ".nan" : value > 0 ? ".inf" : "-.inf";
  let decimals = 0;
  while (Math.fround(Number(value.toExponential(decimals))) !== value) decimals++;
  const shortest = value.toExponential(decimals);
  const exponent = Number(shortest.split("e")[1]);
  return exponent < -4 || exponent >= 6 ? shortest.replace(/(?<=e.)\d$/, "0$&") : String(Number(shortest));
}
