import { type Bytes, toBuffer, toBytes } from "../dns/bytes.ts";
import { MAX_HEADER_RCODE } from "../dns/codes.ts";
import { decodeMessage, Malformed } from "../dns/decode.ts";
import type { Ip } from "../dns/ip.ts";
import { headerRcode, questionNameBytes } from "../dns/locate.ts";
import { HEADER_BYTES } from "../dns/message.ts";
import { isWithin, type LowerName, lowerName, type Name } from "../dns/name.ts";
import { isTurnOver, nextTurn } from "../scheduling/turns.ts";
import { describeExchange } from "../server/exchange-line.ts";
import { NO_RCODE } from "../server/sampler.ts";
import { type TappedExchange, tap } from "../server/tap.ts";
import type { TailLine } from "./protocol.ts";

/** What may wait for the reader: a burst of some ten thousand exchanges. */
const MAX_WAITING_BYTES = 4 * 2 ** 20;
const EXCHANGE_BYTES = 300;
/** For each `take`. Describing an exchange costs more than answering it. */
const MAX_LINES = 1000;
const MAX_TAKEN_LENGTH = 2 ** 19;
/** A reader that has taken nothing for so long has stopped. */
const PATIENCE_MS = 2000;

export interface TailFilter {
  readonly clients?: ReadonlySet<Ip> | undefined;
  readonly name?: LowerName | undefined;
  readonly rcode?: number | undefined;
  readonly slowerMs?: number | undefined;
}

/** Small strings, since a small Buffer keeps the whole pool that it was cut from. */
type KeptExchange = Omit<TappedExchange, "query" | "reply"> & { readonly message: Bytes; readonly isReply: boolean };

/** One thread's matching exchanges, until the reader takes them. */
export class Tail {
  private readonly waiting: KeptExchange[] = [];
  private waitingBytes = 0;
  private lost = 0;
  private unsubscribe: (() => void) | undefined;
  private readonly patience = setTimeout(() => this.suspend(), PATIENCE_MS).unref();

  constructor(private readonly filter: TailFilter) {}

  /** Lines of JSON. It listens from the first call on. */
  async take(): Promise<string> {
    this.unsubscribe ??= tap.subscribe((exchange) => matches(exchange, this.filter) && this.keep(exchange));
    this.patience.refresh();
    tap.catchUp();
    let text = this.lost > 0 ? asJson({ lost: this.lost }) : "";
    this.lost = 0;
    let taken = 0;
    for (const { message, isReply, ...rest } of this.waiting.slice(0, MAX_LINES)) {
      const query = toBuffer(message);
      text += asJson(describeExchange({ ...rest, query, reply: isReply ? query : undefined }));
      taken++;
      if (text.length > MAX_TAKEN_LENGTH) break;
      if (isTurnOver()) await nextTurn();
    }
    for (const { message } of this.waiting.splice(0, taken)) this.waitingBytes -= EXCHANGE_BYTES + message.length;
    return text;
  }

  close(): void {
    clearTimeout(this.patience);
    this.unsubscribe?.();
    this.unsubscribe = undefined;
  }

  private keep({ client, query, reply, receivedAtMs, takenMs, handling }: TappedExchange): void {
    const message = reply ?? query;
    if (this.waitingBytes > MAX_WAITING_BYTES) this.lost++;
    else {
      this.waitingBytes += EXCHANGE_BYTES + message.length;
      this.waiting.push({
        client,
        message: toBytes(message),
        isReply: reply !== undefined,
        receivedAtMs,
        takenMs,
        handling,
      });
    }
  }

  /** Until the next `take`, queries cost what they cost without it. */
  private suspend(): void {
    this.unsubscribe?.();
    this.unsubscribe = undefined;
    this.lost = Math.max(1, this.lost + this.waiting.splice(0).length);
    this.waitingBytes = 0;
  }
}

function asJson(line: TailLine): string {
  return `${JSON.stringify(line)}\n`;
}

/** The cheapest tests come first. */
function matches(exchange: TappedExchange, { clients, name, rcode, slowerMs }: TailFilter): boolean {
  if (slowerMs !== undefined && exchange.takenMs <= slowerMs) return false;
  if (clients && !clients.has(exchange.client.address)) return false;
  if (rcode !== undefined && !hasRcode(exchange.reply, rcode)) return false;
  return name === undefined || asksWithin(exchange.query, name);
}

function hasRcode(reply: Buffer | undefined, rcode: number): boolean {
  if (!reply || rcode === NO_RCODE) return !reply && rcode === NO_RCODE;
  if (headerRcode(reply, 0) !== (rcode & MAX_HEADER_RCODE)) return false;
  const decoded = decodeMessage(reply);
  return (decoded instanceof Malformed ? decoded.partial : decoded).rcode === rcode;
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
