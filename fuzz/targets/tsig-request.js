import assert from "node:assert/strict";
import { Rcode } from "../../src/dns/codes.ts";
import { decodeMessage, Malformed } from "../../src/dns/decode.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { message } from "../../src/dns/message.ts";
import { parseLowerName } from "../../src/dns/name.ts";
import { signRequest, TSIG_ALGORITHMS, verifyRequest } from "../../src/dns/tsig.ts";

const [NAME, SECRET] = [parseLowerName("key.example"), "secret"];
const QUESTION = { name: parseLowerName("a.example"), type: 1, class: 1 };
const EMPTY = encodeMessage(message({}));
const findKey = (name) => (name === NAME ? { algorithms: TSIG_ALGORITHMS, secret: SECRET } : undefined);

export const seeds = () =>
  TSIG_ALGORITHMS.map((algorithm, at) => {
    const key = { name: NAME, algorithm, secret: Buffer.from(SECRET) };
    return signRequest(encodeMessage(message({ question: QUESTION })), key, 100_000 * at).wire;
  });

/** Only what was signed is accepted, and any verdict's reply is a message of the promised size. */
export function run(input) {
  const request = decodeMessage(input);
  if (request instanceof Malformed) return;
  const { rcode, signer } = verifyRequest(input, request, findKey, 0);
  if (rcode === Rcode.NOERROR) assert.deepEqual([request.flags, request.question], [0, QUESTION]);
  if (!signer) return;
  const reply = signer.sign(EMPTY, 0);
  assert.equal(reply.length, EMPTY.length + signer.bytes);
  assert.ok(!(decodeMessage(reply) instanceof Malformed));
}
