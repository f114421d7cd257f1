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
import { type Entries, entryAfter, Field, floatsOf, Sketch, shapeOf, tagOf } from "./sketch.ts";

export const VIEWS = ["outcomes", "clients", "names", "clientNames"] as const;
export type View = (typeof VIEWS)[number];
export type PackedCounts = Readonly<Record<View, Entries>>;

const RCODE_BITS = 13;
export const MAX_UPSTREAMS = 2 ** 15;

const OUTCOME_WORD = 4;
const NAME_WORD = OUTCOME_WORD + 1;
const key = new Int32Array(NAME_WORD + 64);
const keyBytes = new Uint8Array(key.buffer);

export class Counts {
  readonly outcomes = new Sketch(2 ** 12);
  readonly clients = new Sketch(2 ** 15);
  readonly names = new Sketch(2 ** 16);
  /** A quiet client's names count for more, or one flood would push them all out. */
  readonly clientNames = new Sketch(2 ** 16, (words, at) => {
    const addressWords = tagOf(words[at] as number);
    const all = this.clients.estimateOf(shapeOf(addressWords + 1, addressWords), words, at + Field.Key);
    return 1 / Math.sqrt(all || 1);
  });

  /** `upstream` is a number below MAX_UPSTREAMS. */
  add({ client, buffer, start, end, rcode, weight }: Sample, upstream: number): void {
    const addressWords = client.length >> 2;
    const first = OUTCOME_WORD - addressWords;
    for (let at = 0; at < client.length; at++) keyBytes[4 * first + at] = client.charCodeAt(at);
    key[OUTCOME_WORD] = rcode | (upstream << RCODE_BITS);
    const nameBytes = questionNameBytes(buffer, start, end);
    const nameWords = (nameBytes + 3) >> 2;
    if (nameWords > 0) key[OUTCOME_WORD + nameWords] = 0;
    for (let at = 0; at < nameBytes; at++) {
      const byte = buffer[start + HEADER_BYTES + at] as number;
      keyBytes[4 * NAME_WORD + at] = byte >= 65 && byte <= 90 ? byte + 32 : byte;
    }
    this.outcomes.add(shapeOf(1, 0), key, OUTCOME_WORD, weight, weight);
    this.clients.add(shapeOf(addressWords + 1, addressWords), key, first, weight, weight);
    this.names.add(shapeOf(1 + nameWords, 0), key, OUTCOME_WORD, weight, weight);
    this.clientNames.add(shapeOf(addressWords + 1 + nameWords, addressWords), key, first, weight, weight);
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
