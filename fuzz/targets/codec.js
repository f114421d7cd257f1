import assert from "node:assert/strict";
import fc from "fast-check";
import { decodeMessage, Malformed } from "../../src/dns/decode.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { formatRecord, parseRecord } from "../../src/dns/record-text.ts";
import { messages } from "../../test/dns/arbitraries.ts";

export const seeds = () => fc.sample(messages, 200).map((message) => encodeMessage(message, 512));

/** Whatever decodes can be passed on, cut to size and written as text. */
export function run(input) {
  const message = decodeMessage(input);
  if (message instanceof Malformed) return;
  assert.deepEqual(decodeMessage(encodeMessage(message)), message);
  const cut = encodeMessage(message, 512);
  assert.ok(cut.length <= 512 && !(decodeMessage(cut) instanceof Malformed));
  for (const record of message.answer) assert.deepEqual(parseRecord(formatRecord(record)), record);
}
