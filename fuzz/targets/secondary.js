import assert from "node:assert/strict";
import fc from "fast-check";
import { RecordType } from "../../src/dns/codes.ts";
import { decodeMessage, Malformed } from "../../src/dns/decode.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { message } from "../../src/dns/message.ts";
import { isWithin, lowerName, parseLowerName } from "../../src/dns/name.ts";
import { withOwner } from "../../src/dns/record.ts";
import { parseRecord } from "../../src/dns/record-text.ts";
import { Search } from "../../src/plugins/file/search.ts";
import { Zone } from "../../src/plugins/file/zone.ts";
import { BrokenCatalog, readCatalog } from "../../src/plugins/secondary/catalog.ts";
import { receiveZone } from "../../src/plugins/secondary/receive.ts";
import { runAtOnce } from "../../src/scheduling/turns.ts";
import { SERVER_FAILURE } from "../../src/server/outcome.ts";
import { Query } from "../../src/server/query.ts";
import { records } from "../../test/dns/arbitraries.ts";

const ORIGIN = parseLowerName("z");
const SOA = parseRecord("z SOA ns admin 1 2 3 4 5");
const CATALOG = ["z NS ns", 'version.z TXT "2"', "a.zones.z PTR one", "b.zones.z PTR two", "coo.b.zones.z PTR y"];
const ALIASES = ["a.z CNAME b.z", "b.z MX 1 a.z", "*.w.z CNAME x.c.z", "c.z NS n.c.z", "d.z DNAME w.z"];
const trace = { entrance: { lookUp: () => SERVER_FAILURE } };
const { signal } = new AbortController();

export const seeds = () =>
  [
    ...[CATALOG, ALIASES].map((texts) => texts.map((text) => parseRecord(text))),
    ...fc.sample(records, 60).map((record) => [record, withOwner(record, `\x01a${ORIGIN}`)]),
  ].map((answer) => encodeMessage(message({ answer })));

/** The input is a message between those with the SOA. A zone that is accepted has only its own names, and answers. */
export async function run(input) {
  const middle = decodeMessage(input);
  if (middle instanceof Malformed) return;
  const replies = [message({ answer: [SOA] }), middle, message({ answer: [SOA] })];
  const connection = { send: async () => async () => ({ message: replies.shift(), isVerified: true }) };
  const received = await receiveZone(connection, ORIGIN, { signal, onLarge() {} }).catch((error) => {
    assert.match(error.message, /^(the (server|transfer|zone)|NSEC3) /);
  });
  if (!received) return;
  const zone = new Zone(ORIGIN, received.bytes);
  for (const record of zone.all()) {
    const name = lowerName(record.name);
    assert.ok(isWithin(name, ORIGIN));
    for (const type of [record.type, RecordType.A]) {
      const query = new Query(0, 0, 0, name, name, type, 1, { dnssecOk: true }, [], {}, trace);
      new Search(zone, query).answer(name, zone.locate(name, type));
    }
  }
  try {
    for (const [member, { id }] of runAtOnce(readCatalog(zone))) {
      const owner = `${String.fromCharCode(id.length)}${id}\x05zones${ORIGIN}`;
      assert.deepEqual(
        zone.set(owner, RecordType.PTR, false).map(({ data }) => lowerName(data)),
        [member],
      );
    }
  } catch (error) {
    if (!(error instanceof BrokenCatalog)) throw error;
  }
}
