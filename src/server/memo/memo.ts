// The global of this name is a getter, which costs a call each time.
import { performance } from "node:perf_hooks";
import { encodeInto } from "../../dns/encode.ts";
import { HEADER_BYTES, MAX_MESSAGE_BYTES, type Message } from "../../dns/message.ts";
import type { Counter, Histogram } from "../../metrics/series.ts";
import type { UdpListener } from "../../net/datagrams.ts";
import type { Peer } from "../../net/peer.ts";
import type { Recording } from "./recording.ts";
import { MAX_KEY_WORDS, WordTable } from "./table.ts";

const ID_BYTES = 2;
const MAX_QUERY_BYTES = 4 * (MAX_KEY_WORDS - 2);
const MAX_REPLY_BYTES = 512;
/** Times are kept as milliseconds since the memo was last empty, in 31 bits. */
const MAX_AGE_MS = 2 ** 31 - 1;

/** The words of a value. After them come the counters, then pairs of a histogram and a size, then the reply. */
enum Word {
  ValidUntil = 0,
  ReplyBytes = 1,
  Timer = 2,
  Counters = 3,
  Sizes = 4,
  Count = 5,
}

/**
 * Encoded replies by the bytes of their queries, with the metrics that each one moved. It changes nothing but the
 * cost: a reply gets here only if every plugin on its way vouches that it would do the same again, and all are
 * forgotten the moment that the cluster, a file or the Corefile changes.
 */
export class ReplyMemo {
  private readonly table = new WordTable();
  private readonly bytes = Buffer.from(this.table.arena.buffer);
  private readonly scratch = Buffer.allocUnsafeSlow(MAX_MESSAGE_BYTES);
  private readonly counters = new Numbering<Counter>();
  private readonly histograms = new Numbering<Histogram>();
  private emptyAtMs = Math.floor(performance.now());
  private viewed: Buffer = this.scratch;
  private view = viewOf(this.scratch);

  readonly forget = (): void => {
    this.table.clear();
    this.emptyAtMs = Math.floor(performance.now());
  };

  /**
   * Answers the query if it can. If not, says whether its reply is worth a `remember`.
   * `variant` stands for all outside the packet that a repeatable plugin may go by.
   */
  replay(
    buffer: Buffer,
    start: number,
    end: number,
    variant: number,
    client: Peer,
    receivedAtMs: number,
    socket: UdpListener,
  ): "answered" | "familiar" | "new" {
    if (end - start < HEADER_BYTES || end - start > MAX_QUERY_BYTES) return "new";
    const { table, bytes } = this;
    const { arena } = table;
    const value = table.find(this.readKey(buffer, start + ID_BYTES, end, variant));
    if (value === 0) return table.isFamiliar() ? "familiar" : "new";
    if (receivedAtMs - this.emptyAtMs >= (arena[value + Word.ValidUntil] as number)) return "familiar";

    let at = value + Word.Count;
    for (let left = arena[value + Word.Counters] as number; left > 0; left--)
      this.counters.at(arena[at++] as number).add();
    for (let left = arena[value + Word.Sizes] as number; left > 0; left--) {
      this.histograms.at(arena[at++] as number).observe(arena[at++] as number);
    }
    const timer = arena[value + Word.Timer] as number;
    if (timer >= 0) this.histograms.at(timer).observe((performance.now() - receivedAtMs) / 1000);
    bytes[4 * at] = buffer[start] as number;
    bytes[4 * at + 1] = buffer[start + 1] as number;
    socket.sendEncoded(arena, at, arena[value + Word.ReplyBytes] as number, client);
    return "answered";
  }

  /** Keeps the reply to the query of the last `replay`. */
  remember(reply: Message, maxBytes: number, { counters, sizes, timer, validUntilMs }: Recording): void {
    if (performance.now() - this.emptyAtMs > MAX_AGE_MS / 2) this.forget();
    const { arena } = this.table;
    const replyBytes = encodeInto(reply, this.scratch, 0, maxBytes);
    if (replyBytes > MAX_REPLY_BYTES) return;
    const value = this.table.add(Word.Count + counters.length + 2 * sizes.length + Math.ceil(replyBytes / 4));
    if (value === 0) return;
    arena[value + Word.ValidUntil] = Math.min(Math.floor(validUntilMs - this.emptyAtMs), MAX_AGE_MS);
    arena[value + Word.ReplyBytes] = replyBytes;
    arena[value + Word.Timer] = timer ? this.histograms.numberOf(timer) : -1;
    arena[value + Word.Counters] = counters.length;
    arena[value + Word.Sizes] = sizes.length;
    let at = value + Word.Count;
    for (const counter of counters) arena[at++] = this.counters.numberOf(counter);
    for (const [histogram, size] of sizes) {
      arena[at++] = this.histograms.numberOf(histogram);
      arena[at++] = size;
    }
    this.scratch.copy(this.bytes, 4 * at, 0, replyBytes);
  }

  /** Returns the number of words. The last may overlap the one before it. */
  private readKey(buffer: Buffer, start: number, end: number, variant: number): number {
    if (buffer !== this.viewed) {
      this.viewed = buffer;
      this.view = viewOf(buffer);
    }
    const { view } = this;
    const { key } = this.table;
    let words = 0;
    key[words++] = (variant << 8) | (end - start);
    for (let at = start; at < end - 4; at += 4) key[words++] = view.getInt32(at, true);
    key[words++] = view.getInt32(end - 4, true);
    return words;
  }
}

function viewOf({ buffer, byteOffset, byteLength }: Buffer): DataView {
  return new DataView(buffer, byteOffset, byteLength);
}

/** Small numbers that stand for long-lived objects. */
class Numbering<Item> {
  private readonly items: Item[] = [];
  private readonly numbers = new Map<Item, number>();

  numberOf(item: Item): number {
    if (!this.numbers.has(item)) this.numbers.set(item, this.items.push(item) - 1);
    return this.numbers.get(item) as number;
  }

  at(number: number): Item {
    return this.items[number] as Item;
  }
}
