import assert from "node:assert/strict";
import fc from "fast-check";
import { decodeMessage, Malformed } from "../../src/dns/decode.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { formatRecord, parseRecord } from "../../src/dns/record-text.ts";
import { messages } from "../../test/dns/arbitraries.ts";

/** Mostly short, so that a mutation often meets a count or a length. */
export const seeds = () =>
  fc.sample(messages, 200).map((message, at) => {
    const short = { ...message, answer: message.answer.slice(0, 1), authority: [], additional: [] };
    const wire = encodeMessage(at % 10 === 0 ? message : short, 2000);
    return at % 2 === 0 ? wire : withSignature(wire);
  });

/** A TSIG follows the OPT record, where the encoder puts nothing. */
function withSignature(wire) {
  wire[11]++;
  return Buffer.concat([wire, Buffer.from("016b0000fa00ff000000000000", "hex")]);
}

/** Whatever decodes can be passed on, cut to size and written as text. */
export function run(input) {
  const message = decodeMessage(input);
  if (message instanceof Malformed) return;
  assert.deepEqual(decodeMessage(encodeMessage(message)), message);
  const cut = encodeMessage(message, 512);
  assert.ok(cut.length <= 512 && !(decodeMessage(cut) instanceof Malformed));
  for (const record of message.answer) assert.deepEqual(parseRecord(formatRecord(record)), record);
}
