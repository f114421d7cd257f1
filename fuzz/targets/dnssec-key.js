import assert from "node:assert/strict";
import { createECDH, createPrivateKey } from "node:crypto";
import { parseKeyPair } from "../../src/plugins/dnssec/key-pair.ts";
import { InputError } from "../../src/text/input-error.ts";

const base64 = (...parts) => Buffer.concat(parts).toString("base64");
const bytesOf = (number) => Buffer.from(number.toString(16).replace(/^.(..)*$/, "0$&"), "hex");
const inverse = (a, m) => (a === 1n ? 1n : (1n + m * (a - inverse(m % a, a))) / a);

function files(algorithm, publicKey, fields) {
  const lines = Object.entries(fields).map(([name, value]) => `${name}: ${base64(value)}\r\n`);
  return `; a key\na. 60 IN DNSKEY 257 3 ${algorithm} ( ${publicKey} )\n\fPrivate-key-format: v1.3\n${lines.join("")}`;
}

/** The keys are worked out, and not drawn, so that a run can be repeated. */
export function seeds() {
  const [e, p, q] = [65537n, 2n ** 521n - 1n, 2n ** 127n - 1n];
  const d = inverse(e, (p - 1n) * (q - 1n));
  const rsa = {
    PrivateExponent: bytesOf(d),
    Prime1: bytesOf(p),
    Prime2: bytesOf(q),
    Exponent1: bytesOf(d % (p - 1n)),
    Exponent2: bytesOf(d % (q - 1n)),
    Coefficient: bytesOf(inverse(q, p)),
  };
  const PrivateKey = Buffer.alloc(32, 1);
  const curve = createECDH("prime256v1");
  curve.setPrivateKey(PrivateKey);
  const jwk = { kty: "OKP", crv: "Ed25519", x: "", d: PrivateKey.toString("base64url") };
  const { x } = createPrivateKey({ format: "jwk", key: jwk }).export({ format: "jwk" });
  return [
    files(8, base64(Buffer.of(3), bytesOf(e), bytesOf(p * q)), rsa),
    files(5, base64(Buffer.of(0, 0, 3), bytesOf(e), bytesOf(p * q)), rsa),
    files(13, base64(curve.getPublicKey().subarray(1)), { PrivateKey }),
    files(15, base64(Buffer.from(x, "base64url")), { PrivateKey }),
  ];
}

/** Each is a fixed text, so none can show a secret. */
const PROBLEMS = [
  /^k\.key(:\d+)?: expected one DNSKEY record$/,
  /^k\.key has (algorithm \d+, which is not supported|more than 4096 bits)$/,
  /^k\.private has no line "\w{1,15}:", which this algorithm needs$/,
  /^k\.private:\d+: \w{1,15} is not a number of up to 4096 bits in base64$/,
  /^k\.key and k\.private are not the two halves of one working key$/,
];

/** A form feed parts the public file from the private one. */
export function run(input) {
  const [publicText, privateText = ""] = input.toString().split("\f");
  try {
    parseKeyPair("k", publicText, privateText);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    assert.ok(!error.cause && PROBLEMS.some((problem) => problem.test(error.message)), error.message);
  }
}
