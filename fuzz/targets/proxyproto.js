import assert from "node:assert/strict";
import { packetOf } from "../../src/net/packet.ts";
import { NOBODY } from "../../src/net/peer.ts";
import { HeaderReader } from "../../src/plugins/proxyproto/reader.ts";
import { Sessions } from "../../src/plugins/proxyproto/sessions.ts";
import { PreambleCutter } from "../../src/server/listeners/stream-preambles.ts";
import { LOCAL, padding, v1, v2 } from "../../test/plugins/proxyproto/headers.ts";

export const seeds = () =>
  [
    v1("TCP4 192.0.2.7 192.0.2.53 4711 53"),
    v1("TCP6 ::ffff:192.0.2.7 2001:db8::53 65535 0"),
    v1("UNKNOWN ::1 ::1 1 1"),
    v2("192.0.2.7", { tlvs: padding(5) }),
    v2("2001:db8::7", { protocol: 1 }),
    LOCAL,
  ].map((header) => Buffer.concat([header, Buffer.from("a query")]));

/** Nothing that a peer sent may reach the log. */
const refusals = { warn: (describe) => assert.match(describe(), /from 0\.0\.0\.0:0: [\w ,]{1,80}$/) };
const readerFor = (otherwise) => new HeaderReader({ allowed: [], otherwise }, new Sessions(), refusals);
const [using, ignoring] = [readerFor("use"), readerFor("ignore")];

function readStream(reader, input, pieceBytes) {
  const cutter = new PreambleCutter(reader, NOBODY);
  for (let at = 0; at < input.length; at += pieceBytes) {
    const cut = cutter.take(input.subarray(at, at + pieceBytes));
    if (cut === "refused") return cut;
    if (cut === "incomplete") continue;
    return { length: Math.min(at + pieceBytes, input.length) - cut.rest.length, client: cut.client };
  }
  return "incomplete";
}

/** A stream reads the same however it is cut, a datagram as a stream does, and a stranger's header changes no client. */
export function run(input) {
  const whole = readStream(using, input, input.length);
  assert.deepEqual(readStream(using, input, 1 + (input.length % 13)), whole);
  if (whole.client) {
    assert.ok([4, 16].includes(whole.client.address.length) && whole.client.port <= 0xffff);
    assert.equal(readStream(ignoring, input, input.length).client, NOBODY);
  }

  const datagram = using.inDatagram(packetOf(input, NOBODY));
  if (datagram !== "refused" && datagram.length > 0) assert.deepEqual(datagram, whole);
}
