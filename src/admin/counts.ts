// The four views of a census, and the keys under which they count a query. Each key is a part of the fullest one:
//
//     address (1 or 4 words) │ outcome (code and upstream) │ name (in lower case, padded with zeros)
//
// Its tag says how many words of address it has.
import { toBytes } from "../dns/bytes.ts";
import type { Ip } from "../dns/ip.ts";
import { questionNameBytes } from "../dns/locate.ts";
import { HEADER_BYTES } from "../dns/message.ts";
import { type LowerName, nextLabel } from "../dns/name.ts";
import type { Sample } from "../server/sampler.ts";
import { type Entries, entryAfter, Field, floatsOf, hashWords, Sketch, shapeOf, tagOf } from "./sketch.ts";

export const VIEWS = ["outcomes", "clients", "names", "clientNames"] as const;
export type View = (typeof VIEWS)[number];
export type PackedCounts = Readonly<Record<View, Entries>>;

const RCODE_BITS = 13;
export const MAX_UPSTREAMS = 2 ** 15;

const OUTCOME_WORD = 4;
const NAME_WORD = OUTCOME_WORD + 1;
const key = new Int32Array(NAME_WORD + 64);
const keyBytes = new DataView(key.buffer);

export class Counts {
  readonly outcomes = new Sketch(2 ** 12);
  readonly clients = new Sketch(2 ** 16);
  readonly names = new Sketch(2 ** 16);
  /** About half goes to the clients in equal parts, or one flood would push out the names of all that are quiet. */
  readonly clientNames = new Sketch(2 ** 16, (shape, source, start) => {
    const { clients } = this;
    const own = clients.estimateOf(hashWords(source, start, start + tagOf(shape) + 1));
    return 1 + (own > 0 ? clients.meanEstimate / own : 1);
  });

  /** `upstream` is a number below MAX_UPSTREAMS. */
  add({ client, buffer, start, end, rcode, weight }: Sample, upstream: number): void {
    const addressWords = client.length >> 2;
    const first = OUTCOME_WORD - addressWords;
    for (let at = 0; at < client.length; at++) keyBytes.setUint8(4 * first + at, client.charCodeAt(at));
    key[OUTCOME_WORD] = rcode | (upstream << RCODE_BITS);
    const nameWords = copyName(buffer, start + HEADER_BYTES, questionNameBytes(buffer, start, end));
    const ofOutcome = hashWords(key, OUTCOME_WORD, NAME_WORD);
    const ofClient = hashWords(key, first, NAME_WORD);
    const ofName = hashWords(key, NAME_WORD, NAME_WORD + nameWords, ofOutcome);
    const ofBoth = hashWords(key, first, OUTCOME_WORD, ofName);
    this.outcomes.add(ofOutcome, shapeOf(1, 0), key, OUTCOME_WORD, weight, weight);
    this.clients.add(ofClient, shapeOf(addressWords + 1, addressWords), key, first, weight, weight);
    this.names.add(ofName, shapeOf(1 + nameWords, 0), key, OUTCOME_WORD, weight, weight);
    this.clientNames.add(ofBoth, shapeOf(addressWords + 1 + nameWords, addressWords), key, first, weight, weight);
  }

  /** `maxWords` bounds each view. */
  pack(maxWords?: Readonly<Record<View, number>>): PackedCounts {
    // The clients come last, as the thinning of their names goes by them.
    const clientNames = this.clientNames.pack(maxWords?.clientNames);
    const names = this.names.pack(maxWords?.names);
    return {
      clientNames,
      names,
      outcomes: this.outcomes.pack(maxWords?.outcomes),
      clients: this.clients.pack(maxWords?.clients),
    };
  }

  clear(): void {
    for (const view of VIEWS) this[view].clear();
  }
}

/** Into the key, in lower case. Returns its words. Byte by byte this took more time than all else that a sample costs. */
function copyName(buffer: Buffer, start: number, bytes: number): number {
  const to = keyBytes;
  for (let at = 0; at < bytes; at += 4) {
    const from = start + at;
    // A question's type and class follow its name, so the last word is there to read.
    let word = ((buffer[from] as number) << 24) | ((buffer[from + 1] as number) << 16);
    word |= ((buffer[from + 2] as number) << 8) | (buffer[from + 3] as number);
    if (bytes - at < 4) word &= -1 << (32 - 8 * (bytes - at));
    // Each byte's highest bit says: it is at least "A", it is not above "Z", and it is ASCII.
    const low = word & 0x7f7f7f7f;
    const capitals = ((low + 0x3f3f3f3f) | 0) & ~(low + 0x25252525) & ~word & 0x80808080;
    to.setInt32(4 * NAME_WORD + at, word | (capitals >>> 2));
  }
  return (bytes + 3) >> 2;
}

export interface CountedKey {
  /** These two are empty in a view that lacks them. */
  readonly client: Ip;
  readonly name: LowerName;
  readonly rcode: number;
  readonly upstream: number;
  readonly queries: number;
  readonly estimate: number;
}

export function* readEntries(entries: Entries): Generator<CountedKey> {
  const floats = floatsOf(entries);
  for (let at = 0; at < entries.length; at = entryAfter(entries, at)) {
    const outcomeAt = at + Field.Key + tagOf(entries[at] as number);
    const outcome = entries[outcomeAt] as number;
    const padded = bytesOf(entries, outcomeAt + 1, entryAfter(entries, at));
    let nameEnd = 0;
    while (padded.charCodeAt(nameEnd) > 0) nameEnd = nextLabel(padded, nameEnd);
    yield {
      client: clientAt(entries, at),
      name: padded.slice(0, nameEnd + 1) as LowerName,
      rcode: outcome % 2 ** RCODE_BITS,
      upstream: outcome >> RCODE_BITS,
      queries: entries[at + Field.Queries] as number,
      estimate: floats[at + Field.Estimate] as number,
    };
  }
}

export function clientAt(entries: Entries, at: number): Ip {
  return bytesOf(entries, at + Field.Key, at + Field.Key + tagOf(entries[at] as number)) as Ip;
}

function bytesOf({ buffer, byteOffset }: Entries, start: number, end: number): string {
  return toBytes(Buffer.from(buffer, byteOffset + 4 * start, 4 * (end - start)));
}
