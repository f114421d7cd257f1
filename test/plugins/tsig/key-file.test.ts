import { expect, test } from "vitest";
import { parseName } from "../../../src/dns/name.ts";
import { parseKeyFile } from "../../../src/plugins/tsig/key-file.ts";

const SECRET = "ab//c2VjcmV0/w==";
const parse = (text) => [...parseKeyFile(text, "keys", ({ problem }) => expect.fail(problem))];

test.for([
  ["as tsig-keygen writes it", `key "a.b" {\n\talgorithm hmac-sha256;\n\tsecret "${SECRET}";\n};\n`],
  ["on one line", `key "a.b"{algorithm hmac-sha256;secret "${SECRET}";};`],
  [
    "with CRLF and comments",
    `# "one\r\nkey "a.b" { // two }\r\n/* th\r\nree */ algorithm hmac-sha256; # 4\r\nsecret "${SECRET}";\r\n};\r\n`,
  ],
  ["without quotes or semicolons", `key a.b {\nsecret ${SECRET}\nalgorithm hmac-sha256\n}`],
  ["in capitals", `KEY "A.B." { ALGORITHM "HMAC-SHA256."; SECRET "${SECRET}"; };`],
  [
    "with the secret in pieces",
    `key a.b { algorithm hmac-sha256; secret "${SECRET.slice(0, 8)} ${SECRET.slice(8)}"; };`,
  ],
])("reads a key %s", ([, text]) => {
  const key = { name: parseName("a.b"), algorithms: ["hmac-sha256"], secret: atob(SECRET) };
  expect(parse(`${text}\n${text}`)).toMatchObject([key, key]);
});

test.for([
  [`\n${SECRET}`, "keys:2: this is not the start of a key"],
  [`key { secret "${SECRET}"; };`, "keys:1: the key's name is missing"],
  [`key a {\n"${SECRET}";\n};`, 'keys:2: a key holds only "algorithm" and "secret"'],
  ["key a {\nsecret;\n};", "keys:2: the key's secret is missing"],
  ["/*\n*/ key a { algorithm hmac-sha1; };", "keys:2: the key has no secret"],
  [`key a { secret ${SECRET};\nsecret ${SECRET}; };`, "keys:2: the key has a second secret"],
  [`key a {\nsecret "${SECRET};\n};`, "keys:2: a quote is not closed"],
  [`/* key a { secret "${SECRET}"; };`, "keys:1: a comment is not closed"],
  [`key a {\nsecret "${SECRET}";`, 'keys:1: the file ends before the "}"'],
])("refuses %j without repeating it", ([text, says]) => {
  expect(() => parse(text)).toThrow(says);
  expect(() => parse(text)).not.toThrow(SECRET);
});
