import type { Remark } from "../memo/footprint.ts";
import { PLACES } from "../memo/memo.ts";
import { noteChangeOfAll } from "../memo/versions.ts";
import { Journal, JournalOf } from "../net/journal.ts";
import type { Peer } from "../net/peer.ts";
import type { Route } from "./route.ts";

/** How long the repeats that the addon has answered may wait for more, to be read as one batch. */
const BATCH_MS = 25;
/** What the handlings of remembered replies may take, by a rough count. Past it, the memo starts again. */
const MAX_HANDLING_BYTES = 12 * 2 ** 20;
const HANDLING_BYTES = 200;

/** What an exchange's bytes do not tell. */
export interface Handling {
  readonly route: Route;
  /** Empty if the query reached no plugin. */
  readonly plugin: string;
  /** As on the trace. */
  readonly upstream: string;
  /** Only a repeat has any. */
  readonly remarks: readonly Remark[];
}

/** A client's query and what it got. It is valid only during the call that gets it. */
export interface TappedExchange {
  readonly client: Peer;
  readonly query: Buffer;
  /** Undefined for silence. A zone transfer is one exchange for each of its messages. */
  readonly reply: Buffer | undefined;
  /** On the clock of `performance.now()`. */
  readonly receivedAtMs: number;
  readonly takenMs: number;
  readonly handling: Handling;
}

export type TapReader = (exchange: TappedExchange) => void;

/** A client's exchange while its query is in the chain. */
export interface OpenExchange {
  /** As the client sent them. They are valid only until the caller returns or waits. */
  readonly queryBytes: Buffer | undefined;
  /** Shows this one exchange to a further reader, once it has a reply or is known to get none. */
  follow(reader: TapReader): void;
}

/** Shows its readers every exchange of this thread, in order, remembered or not. Without readers it does no work. */
class Tap {
  private readonly subscriptions = new Set<{ readonly reader: TapReader }>();
  private readers: readonly TapReader[] = [];
  private journal: Journal | undefined = undefined;
  private timer: NodeJS.Timeout | undefined = undefined;
  /** By the reply's place in the memo. */
  private handlings: Handling[] = [];
  private handlingBytes = 0;

  get isOpen(): boolean {
    return this.readers.length > 0;
  }

  /** Until the returned function is called. A reader that several blocks or loads bring is still called once. */
  subscribe(reader: TapReader): () => void {
    const subscription = { reader };
    this.resubscribe(() => this.subscriptions.add(subscription));
    return () => this.resubscribe(() => this.subscriptions.delete(subscription));
  }

  show(exchange: TappedExchange, followers?: readonly TapReader[]): void {
    this.catchUp();
    this.tell(exchange);
    if (followers) this.tell(exchange, followers);
  }

  /** Keeps what to show with the repeats of a reply that has just been remembered. */
  keep(place: number, handling: Handling): void {
    this.journal ??= this.attachJournal();
    this.journal.isKept = true;
    this.catchUp();
    if (this.handlings.length === 0) this.handlings = new Array(PLACES);
    this.handlingBytes += bytesOf(handling) - bytesOf(this.handlings[place]);
    this.handlings[place] = handling;
    if (this.handlingBytes > MAX_HANDLING_BYTES) this.forgetHandlings();
  }

  handlingAt(place: number): Handling {
    return this.handlings[place] as Handling;
  }

  /** Shows the repeats that the addon has answered since the last time. */
  catchUp(): void {
    const { journal } = this;
    if (!journal || journal.count === 0) return;
    for (let index = 0; index < journal.count; index++) {
      this.tell(new Repeat(journal, index, this.handlingAt(journal.mark(index))));
    }
    journal.clear();
  }

  private tell(exchange: TappedExchange, readers = this.readers): void {
    for (const read of readers) {
      try {
        read(exchange);
      } catch (error) {
        // It is logged and counted as a stray error, and costs no client its reply.
        void Promise.reject(error);
      }
    }
  }

  private resubscribe(change: () => void): void {
    const { isOpen: wasOpen } = this;
    this.catchUp();
    change();
    this.readers = [...new Set(Array.from(this.subscriptions, ({ reader }) => reader))];
    if (this.isOpen !== wasOpen) this.forgetHandlings();
  }

  /** While the tap is open, no reply is repeated without its handling. */
  private forgetHandlings(): void {
    noteChangeOfAll();
    this.handlings = [];
    this.handlingBytes = 0;
    if (this.journal) this.journal.isKept = false;
  }

  private attachJournal(): Journal {
    const endBatch = (): void => {
      this.timer = undefined;
      journal.isAwaited = false;
      this.catchUp();
    };
    const journal = new Journal(JournalOf.Tap, () => {
      journal.isAwaited = true;
      this.timer ??= setTimeout(endBatch, BATCH_MS).unref();
      this.catchUp();
    });
    return journal;
  }
}

function bytesOf(handling: Handling | undefined): number {
  return handling?.remarks.reduce((sum, { text }) => sum + text.length, HANDLING_BYTES) ?? 0;
}

/** Builds only the parts that a reader asks for. */
class Repeat implements TappedExchange {
  constructor(
    private readonly journal: Journal,
    private readonly index: number,
    readonly handling: Handling,
  ) {}

  get client(): Peer {
    return this.journal.sender(this.index);
  }

  get query(): Buffer {
    return this.journal.query(this.index);
  }

  get reply(): Buffer {
    return this.journal.reply(this.index);
  }

  get receivedAtMs(): number {
    return this.journal.receivedAtMs(this.index);
  }

  get takenMs(): number {
    return this.journal.takenMs(this.index);
  }
}

export const tap = new Tap();
