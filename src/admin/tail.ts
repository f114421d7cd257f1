import { type Bytes, toBuffer, toBytes } from "../dns/bytes.ts";
import { MAX_HEADER_RCODE } from "../dns/codes.ts";
import type { Ip } from "../dns/ip.ts";
import { headerRcode, questionNameBytes } from "../dns/locate.ts";
import { HEADER_BYTES } from "../dns/message.ts";
import { isWithin, type LowerName, lowerName, type Name } from "../dns/name.ts";
import { eachInTurns } from "../scheduling/turns.ts";
import { exchangeLine, saidIn } from "../server/exchange-line.ts";
import { NO_RCODE } from "../server/sampler.ts";
import { type TappedExchange, tap } from "../server/tap.ts";
import type { TailLine } from "./protocol.ts";

/** What may wait for the reader: a burst of some ten thousand exchanges. */
const MAX_WAITING_BYTES = 4 * 2 ** 20;
const EXCHANGE_BYTES = 300;
/** Some 500 exchanges for each `take`. Describing one costs more than answering it. */
const MAX_TAKEN_BYTES = 200 * 1024;
/** A reader that has taken nothing for so long has stopped. */
const IDLE_MS = 2000;

export interface TailFilter {
  readonly clients?: ReadonlySet<Ip> | undefined;
  readonly name?: LowerName | undefined;
  readonly rcode?: number | undefined;
  readonly slowerMs?: number | undefined;
}

interface KeptExchange extends Omit<TappedExchange, "query" | "reply"> {
  /** The reply, or for silence the query. A small Buffer would keep the whole pool that it was cut from. */
  readonly message: Bytes;
  readonly isReply: boolean;
}

/** Stands where the exchanges would have. */
interface Loss {
  lost: number;
}

/** One thread's matching exchanges, until the reader takes them. */
export class Tail {
  private waiting: (KeptExchange | Loss)[] = [];
  private waitingBytes = 0;
  private unsubscribe: (() => void) | undefined;
  private readonly idleTimer = setTimeout(() => this.suspend(), IDLE_MS).unref();

  constructor(private readonly filter: TailFilter) {}

  /** Lines of JSON. It listens from the first call on. */
  async take(): Promise<string> {
    this.unsubscribe ??= tap.subscribe((exchange) => matches(exchange, this.filter) && this.keep(exchange));
    this.idleTimer.refresh();
    tap.catchUp();
    let bytes = 0;
    const end = this.waiting.findIndex((item) => {
      bytes += bytesOf(item);
      return bytes > MAX_TAKEN_BYTES;
    });
    const taken = this.waiting.splice(0, end < 0 ? Infinity : end + 1);
    this.waitingBytes -= bytes;
    let text = "";
    await eachInTurns(taken, (item) => {
      text += `${JSON.stringify(lineOf(item))}\n`;
    });
    return text;
  }

  close(): void {
    clearTimeout(this.idleTimer);
    this.unsubscribe?.();
  }

  private keep(exchange: TappedExchange): void {
    const last = this.waiting.at(-1);
    if (this.waitingBytes <= MAX_WAITING_BYTES) {
      const { client, query, reply, receivedAtMs, takenMs, handling } = exchange;
      const kept = {
        client,
        message: toBytes(reply ?? query),
        isReply: Boolean(reply),
        receivedAtMs,
        takenMs,
        handling,
      };
      this.waiting.push(kept);
      this.waitingBytes += bytesOf(kept);
    } else if (last && "lost" in last) last.lost++;
    else this.waiting.push({ lost: 1 });
  }

  /** Until the next `take`, queries cost what they cost without it. */
  private suspend(): void {
    this.unsubscribe?.();
    this.unsubscribe = undefined;
    const lost = this.waiting.reduce((sum, item) => sum + ("lost" in item ? item.lost : 1), 0);
    // Even if none waits, as nobody will know what comes meanwhile.
    this.waiting = [{ lost: Math.max(1, lost) }];
    this.waitingBytes = 0;
  }
}

function bytesOf(item: KeptExchange | Loss): number {
  return "lost" in item ? 0 : EXCHANGE_BYTES + item.message.length;
}

function lineOf(item: KeptExchange | Loss): TailLine {
  if ("lost" in item) return item;
  const message = toBuffer(item.message);
  return exchangeLine(saidIn({ query: message, reply: item.isReply ? message : undefined }), item);
}

/** The cheapest tests come first. */
function matches(exchange: TappedExchange, { clients, name, rcode, slowerMs }: TailFilter): boolean {
  if (slowerMs !== undefined && exchange.takenMs <= slowerMs) return false;
  if (clients && !clients.has(exchange.client.address)) return false;
  if (rcode !== undefined && !hasRcode(exchange, rcode)) return false;
  return name === undefined || asksWithin(exchange.query, name);
}

function hasRcode(exchange: TappedExchange, rcode: number): boolean {
  const { reply } = exchange;
  if (!reply) return rcode === NO_RCODE;
  return headerRcode(reply, 0) === (rcode & MAX_HEADER_RCODE) && saidIn(exchange).rcode === rcode;
}

function asksWithin(query: Buffer, zone: LowerName): boolean {
  const end = HEADER_BYTES + questionNameBytes(query, 0, query.length);
  const start = end - zone.length;
  if (start < HEADER_BYTES) return false;
  // Most names fail here, whatever their letter case, before a string is made of them.
  for (let at = 0; at < zone.length; at++)
    if (((query[start + at] as number) ^ zone.charCodeAt(at)) & ~32) return false;
  return isWithin(lowerName(query.toString("latin1", HEADER_BYTES, end) as Name), zone);
}
