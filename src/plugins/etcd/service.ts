// The value of a key: what SkyDNS calls a service.
import { type Bytes, uint8, utf8 } from "../../dns/bytes.ts";
import { type Ip, parseIp, unmapIp } from "../../dns/ip.ts";
import { type Name, tryParseName } from "../../dns/name.ts";
import { MAX_TTL } from "../../dns/record-text.ts";

const DEFAULT_PRIORITY = 10;
const DEFAULT_WEIGHT = 100;
const DEFAULT_TTL = 300;
const MAX_VALUE_BYTES = 128 * 1024;
/** With its length bytes, the question and the header, this still fits in a message. */
const MAX_TEXT_BYTES = 64_000;

export interface Service {
  /** At most one of these two is set, by `host`. */
  readonly address: Ip | undefined;
  readonly target: Name | undefined;
  readonly port: number;
  readonly priority: number;
  readonly weight: number;
  readonly text: Bytes;
  readonly mail: boolean;
  readonly ttl: number;
  readonly targetStrip: number;
  readonly group: string;
}

const EMPTY = { host: "", port: 0, priority: 0, weight: 0, text: "", mail: false, ttl: 0, targetstrip: 0, group: "" };
const decoder = new TextDecoder();

/** Returns what is wrong with the value, if it is no service. That shows nothing of it: it may be anybody's secret. */
export function parseService(value: Uint8Array): Service | string {
  if (value.length > MAX_VALUE_BYTES) return `it is larger than ${MAX_VALUE_BYTES / 1024} KiB`;
  const fields = parseFields(decoder.decode(value));
  if (typeof fields === "string") return fields;
  const { host, port, priority, weight, mail, ttl, targetstrip, group } = fields;
  const address = parseIp(host);
  const target = address || !host ? undefined : tryParseName(host);
  const text = withoutEscapes(utf8(fields.text));
  if (host && !address && !target) return '"host" is neither an address nor a name';
  if (text.length > MAX_TEXT_BYTES) return `"text" is longer than ${MAX_TEXT_BYTES} bytes`;
  if (ttl < 0) return '"ttl" is negative';
  return {
    address: address && unmapIp(address),
    target,
    port,
    priority: priority || DEFAULT_PRIORITY,
    weight: weight > 0 ? weight : DEFAULT_WEIGHT,
    text,
    mail,
    ttl: Math.min(ttl || DEFAULT_TTL, MAX_TTL),
    targetStrip: Math.max(0, targetstrip),
    group,
  };
}

/** As Go's decoder has it: names ignore case, and a null or an unknown field is passed over. */
function parseFields(json: string): typeof EMPTY | string {
  let written: unknown;
  try {
    written = JSON.parse(json) ?? {};
  } catch {
    return "it is not JSON";
  }
  if (typeof written !== "object" || Array.isArray(written)) return "it is not a JSON object";
  const fields: Record<string, unknown> = { ...EMPTY };
  for (const [writtenName, value] of Object.entries(written as object)) {
    const name = writtenName.toLowerCase();
    if (value === null || !Object.hasOwn(EMPTY, name)) continue;
    const type = typeof fields[name];
    if (typeof value !== type) return `"${name}" is not a ${type}`;
    if (type === "number" && !(Number.isInteger(value) && Math.abs(value) <= 2 ** 63)) {
      return `"${name}" is not a whole number of 64 bits`;
    }
    fields[name] = value;
  }
  return fields as typeof EMPTY;
}

/** CoreDNS reads a text as a zone file has it, so DKIM keys are often stored with "\;". */
function withoutEscapes(text: Bytes): Bytes {
  return text.replace(/\\(?:(\d{3})|(.?))/gs, (_, decimal, escaped) => (decimal ? uint8(Number(decimal)) : escaped));
}
