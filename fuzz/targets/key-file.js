import assert from "node:assert/strict";
import { ConfigError, formatComplaint } from "../../src/corefile/config-error.ts";
import { parseKeyFile } from "../../src/plugins/tsig/key-file.ts";

export const seeds = () => [
  'key "a.b" {\n\talgorithm hmac-sha256;\n\tsecret "ZZZZZZ//ZZZZZZ==";\n};\n',
  '# one\r\nkey a{secret ZZZZZZZZ /* two */ algorithm hmac-md5}// three\nKEY b { secret "ZZZZ ZZZZ"; };',
];

/** Each fault has a line, and no message holds a piece of a secret. */
export function run(input) {
  const check = (text) => assert.match(text, /^keys:[1-9]\d*: [^Z]+$/);
  try {
    for (const { algorithms, secret } of parseKeyFile(input.toString(), "keys", (at) => check(formatComplaint(at)))) {
      assert.ok(algorithms.length === 0 || secret !== "");
    }
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    check(error.message);
  }
}
