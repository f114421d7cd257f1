// PROXY headers for the tests and the fuzzer.
import { parseIp } from "../../../src/dns/ip.ts";

export const v1 = (text) => Buffer.from(`PROXY ${text}\r\n`);

/** `first` is the version and the command. `protocol` is 1 for TCP and 2 for UDP. */
export function v2(from, { port = 4711, protocol = 2, first = 0x21, family, tlvs = Buffer.alloc(0) } = {}) {
  const address = Buffer.from(from ? parseIp(from) : "", "latin1");
  const ports = Buffer.from(from ? [port >> 8, port & 0xff, 0, 53] : []);
  const body = Buffer.concat([address, Buffer.alloc(address.length, 9), ports, tlvs]);
  const familyByte = family ?? (from ? (address.length === 4 ? 0x10 : 0x20) | protocol : 0);
  const fixed = [first, familyByte, body.length >> 8, body.length & 0xff];
  return Buffer.concat([Buffer.from("0d0a0d0a000d0a515549540a", "hex"), Buffer.from(fixed), body]);
}

export const LOCAL = v2(undefined, { first: 0x20 });

/** A NOOP TLV with a value of this many bytes. */
export const padding = (bytes) => Buffer.concat([Buffer.from([4, bytes >> 8, bytes & 0xff]), Buffer.alloc(bytes)]);
