import { loadAddon } from "../native/addon.ts";
import { BATCH, ENVELOPE_WORDS, Envelopes } from "./envelopes.ts";

const CAPACITY = 8 * BATCH;
/** Room for two batches of the longest queries and replies that the memo takes. */
const DATA_BYTES = 2 * BATCH * (512 + 1232);

/** The words of native/repeats.h's Journal. */
enum Word {
  IsKept = 2,
  IsAwaited = 3,
  MeanGap = 4,
  Gap = 5,
  Passed = 6,
  Repeats = 8,
}

/** Those of a Repeat, after its envelope. */
enum RepeatWord {
  ReplyBytes = 0,
  Weight = 1,
  ReceivedAtMs = 2,
  TakenMs = 4,
  Count = 6,
}

const REPEAT_WORDS = ENVELOPE_WORDS + RepeatWord.Count;
const DATA_START = 4 * (Word.Repeats + CAPACITY * REPEAT_WORDS);

export enum JournalOf {
  Tap = 0,
  Sampler = 1,
}

/** The queries that the addon has answered by itself, or a sample of them. Each envelope's mark is its reply's place in the memo. */
export class Journal extends Envelopes {
  private readonly numbers = new Float64Array(this.words.buffer);

  /** One for each owner, for as long as the thread lives. */
  constructor(owner: JournalOf, onRepeats: () => void) {
    super(Word.Repeats, REPEAT_WORDS, DATA_START + DATA_BYTES);
    loadAddon().addon?.attachJournal(owner, this.bytes, onRepeats);
  }

  set isKept(value: boolean) {
    this.words[Word.IsKept] = Number(value);
  }

  /** While set, the addon calls only when the journal is nearly full. */
  set isAwaited(value: boolean) {
    this.words[Word.IsAwaited] = Number(value);
  }

  /**
   * The gap between two exchanges that are taken is drawn from within half of this. A fixed one would fall in step with
   * clients that repeat themselves, and a wider choice would need more samples for the same error.
   */
  set meanGap(value: number) {
    this.words[Word.MeanGap] = value;
  }

  takeEvery(): void {
    this.words.fill(0, Word.MeanGap, Word.Repeats);
  }

  /** Counts an exchange that the addon had no part in. Returns how many it stands for, or 0 to pass it over. */
  draw(): number {
    const { words } = this;
    const passed = ++(words[Word.Passed] as number);
    if (passed < (words[Word.Gap] as number)) return 0;
    words[Word.Passed] = 0;
    const mean = words[Word.MeanGap] as number;
    const leeway = mean >> 1;
    words[Word.Gap] = mean - leeway + Math.random() * (2 * leeway + 1);
    return passed;
  }

  query(index: number): Buffer {
    const start = DATA_START + this.offset(index);
    return this.bytes.subarray(start, start + this.length(index));
  }

  reply(index: number): Buffer {
    const start = this.replyStart(index);
    return this.bytes.subarray(start, start + this.replyLength(index));
  }

  /** In `bytes`. */
  replyStart(index: number): number {
    return DATA_START + this.offset(index) + this.length(index);
  }

  replyLength(index: number): number {
    return this.words[this.repeatWord(index, RepeatWord.ReplyBytes)] as number;
  }

  weight(index: number): number {
    return this.words[this.repeatWord(index, RepeatWord.Weight)] as number;
  }

  receivedAtMs(index: number): number {
    return this.numbers[this.repeatWord(index, RepeatWord.ReceivedAtMs) >> 1] as number;
  }

  takenMs(index: number): number {
    return this.numbers[this.repeatWord(index, RepeatWord.TakenMs) >> 1] as number;
  }

  clear(): void {
    this.words.fill(0, 0, Word.IsKept);
  }

  private repeatWord(index: number, word: RepeatWord): number {
    return this.wordOf(index) + ENVELOPE_WORDS + word;
  }
}
