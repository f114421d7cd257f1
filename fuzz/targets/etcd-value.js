import assert from "node:assert/strict";
import { RecordType } from "../../src/dns/codes.ts";
import { decodeMessage } from "../../src/dns/decode.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { message } from "../../src/dns/message.ts";
import { ROOT } from "../../src/dns/name.ts";
import { record } from "../../src/dns/record.ts";
import { drafterOf } from "../../src/plugins/etcd/drafts.ts";
import { parseService } from "../../src/plugins/etcd/service.ts";

const TYPES = ["A", "AAAA", "CNAME", "SRV", "MX", "TXT"].map((name) => RecordType[name]);

export const seeds = () => [
  '/a/b/x1\n{"host":"192.0.2.1","port":80,"priority":5,"weight":20,"ttl":60,"targetstrip":1,"group":"g"}',
  '/a/b\\.c/\n{"Host":"mx.example.","mail":true,"text":"v=1\\\\; \\u00e9\\\\065","other":[null]}',
  '/a\n{"host":"2001:db8::1","port":null}',
];

/** A key, and after it a value. Whatever records they give must come through the codec unchanged. */
export function run(input) {
  const cut = input.indexOf("\n") + 1;
  const service = parseService(input.subarray(cut));
  if (typeof service === "string") return;
  const entry = { ...service, key: input.toString("latin1", 0, Math.max(0, cut - 1)) };
  const answer = TYPES.flatMap((type) => {
    const draft = drafterOf(type, [entry], "")(entry);
    return draft ? [record(ROOT, type, entry.ttl, draft.data)] : [];
  });
  assert.deepEqual(decodeMessage(encodeMessage(message({ answer }))).answer, answer);
}
