// Who asks what, for counts that are always on. The tap would cost too much: it shows every exchange, soon and in order.
import { performance } from "node:perf_hooks";
import { ANY_IPV4, type Ip } from "../dns/ip.ts";
import { headerRcode } from "../dns/locate.ts";
import { Journal, JournalOf } from "../net/journal.ts";

/** Above any code that a message can hold. */
export const NO_RCODE = 4096;
export const PERIOD_MS = 10_000;
/**
 * So many queries of a period are all taken, one in two of the next as many, then one in three, and so on. The
 * standard error of whatever has 5% of them is then under 2.5% of its count, however many there are.
 */
const EXACT_QUERIES = 17_000;
/** How long the repeats that the addon has answered may wait to be read. */
const BATCH_MS = 1000;

/** It is valid only during the call that gets it. */
export class Sample {
  client: Ip = ANY_IPV4;
  /** The reply, or for silence the query, lies between `start` and `end`. */
  buffer: Buffer = Buffer.alloc(0);
  start = 0;
  end = 0;
  rcode = 0;
  /** As on the trace. The sampler knows none for a repeat. */
  upstream = "";
  /** How many queries it stands for. */
  weight = 1;
  /** When its period began, on the clock of `performance.now()`. */
  periodAtMs = 0;
  /** Another number each second. */
  batch = 0;
}

export interface SampleReader {
  read(sample: Readonly<Sample>): void;
}

/** Shows its readers a fair sample of this thread's exchanges, remembered or not. Without readers it does no work. */
class Sampler {
  isOpen = false;
  private readers: readonly SampleReader[] = [];
  private journal: Journal | undefined = undefined;
  private readonly sample = new Sample();
  /** Runs only during a period, and one begins only with a query. */
  private timer: NodeJS.Timeout | undefined = undefined;
  private queries = 0;

  /** Until the returned function is called. */
  subscribe(reader: SampleReader): () => void {
    this.setReaders([...this.readers, reader]);
    return () => this.setReaders(this.readers.filter((other) => other !== reader));
  }

  /** Only while it is open. */
  count(client: Ip, buffer: Buffer, start: number, end: number, rcode: number, upstream: string): void {
    const weight = (this.journal as Journal).draw();
    if (weight > 0) this.show(client, buffer, start, end, rcode, upstream, weight);
  }

  countRepeat(client: Ip, buffer: Buffer, start: number, end: number): void {
    this.count(client, buffer, start, end, headerRcode(buffer, start), "");
  }

  /** Shows the repeats that the addon has taken since the last time. */
  readonly catchUp = (): void => {
    const { journal } = this;
    if (!journal) return;
    const { bytes, count } = journal;
    for (let index = 0; index < count; index++) {
      const start = journal.replyStart(index);
      const end = start + journal.replyLength(index);
      this.show(journal.senderAddress(index), bytes, start, end, headerRcode(bytes, start), "", journal.weight(index));
    }
    journal.clear();
  };

  private show(
    client: Ip,
    buffer: Buffer,
    start: number,
    end: number,
    rcode: number,
    upstream: string,
    weight: number,
  ): void {
    const { sample, readers } = this;
    const journal = this.journal as Journal;
    if (!this.timer) this.beginPeriod(journal);
    this.queries += weight;
    journal.meanGap = 1 + Math.floor(this.queries / EXACT_QUERIES);
    sample.client = client;
    sample.buffer = buffer;
    sample.start = start;
    sample.end = end;
    sample.rcode = rcode;
    sample.upstream = upstream;
    sample.weight = weight;
    for (let at = 0; at < readers.length; at++) (readers[at] as SampleReader).read(sample);
  }

  private beginPeriod(journal: Journal): void {
    const { sample } = this;
    let batchesLeft = PERIOD_MS / BATCH_MS;
    const endBatch = (): void => {
      this.catchUp();
      sample.batch++;
      if (--batchesLeft > 0) return;
      clearInterval(this.timer);
      this.timer = undefined;
      journal.isAwaited = false;
      journal.takeEvery();
    };
    this.queries = 0;
    this.timer = setInterval(endBatch, BATCH_MS).unref();
    sample.periodAtMs = performance.now();
    journal.isAwaited = true;
  }

  private setReaders(readers: readonly SampleReader[]): void {
    this.catchUp();
    this.readers = readers;
    this.isOpen = readers.length > 0;
    this.journal ??= new Journal(JournalOf.Sampler, this.catchUp);
    this.journal.isKept = this.isOpen;
  }
}

export const sampler = new Sampler();
