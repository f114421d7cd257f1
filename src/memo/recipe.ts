// Turns a footprint into what the addon does for each repeat. The addon knows offsets and numbers; DNS stays here.
import { Flag, RecordType } from "../dns/codes.ts";
import { locateRecords, type RecordLocation } from "../dns/locate.ts";
import type { Footprint } from "./footprint.ts";
import { firstTallyOf } from "./tallies.ts";
import { EPOCH_SLOT, type Serial, slotOf, versions } from "./versions.ts";

/** native/memo.h says what each does. */
enum Step {
  Check = 0,
  Count = 1,
  Time = 2,
  Copy = 3,
  CountDown = 4,
  Shuffle = 5,
}

const MAX_STEPS = 128;
/** The words of native/memo.h's Recipe. A step takes two. */
const STEP_COUNT = 4;
const FIRST_STEP = 6;
/** The serial and the four times that end an SOA's data. */
const SOA_NUMBERS_BYTES = 20;

/** A reply, and the bytes that it became. */
export interface EncodedReply {
  readonly reply: object | undefined;
  readonly buffer: Buffer;
  readonly start: number;
  readonly end: number;
}

/** One recipe at a time, in memory that the addon reads. */
export class Recipe {
  readonly bytes = new Uint8Array(4 * (FIRST_STEP + 2 * MAX_STEPS));
  private readonly times = new Float64Array(this.bytes.buffer);
  private readonly words = new Int32Array(this.bytes.buffer);
  private readonly halves = new Uint16Array(this.bytes.buffer);
  private steps = 0;

  /** Returns false if no recipe would repeat the reply and its effects exactly. */
  write(footprint: Footprint, encoded: EncodedReply): boolean {
    const { keys, serial, isSerialPatchable, countdown, shuffle } = footprint;
    const records = serial || countdown || shuffle ? locateRecords(encoded.buffer, encoded.start, encoded.end) : [];
    this.steps = 0;
    this.check(EPOCH_SLOT);
    for (const key of keys) this.check(slotOf(key));
    if (serial && !this.followSerial(serial, isSerialPatchable, records, encoded)) return false;
    if (shuffle && (shuffle.reply !== encoded.reply || !this.shuffle(shuffle.count, records, encoded))) return false;
    // Any other plugin's copy of the cache's reply may have done anything to the TTLs.
    const countsDown = countdown !== undefined && countdown.reply === encoded.reply;
    if (countsDown) for (const { type, ttlAt } of records) if (type !== RecordType.OPT) this.add(Step.CountDown, ttlAt);
    this.times[0] = Math.min(footprint.expiresAtMs, countsDown ? Infinity : footprint.nextTickAtMs);
    this.times[1] = countdown?.zeroAtMs ?? 0;
    const isWhole = this.moveMetrics(footprint) && this.steps <= MAX_STEPS;
    this.words[STEP_COUNT] = this.steps;
    return isWhole;
  }

  private followSerial(
    serial: Serial,
    isPatchable: boolean,
    records: RecordLocation[],
    encoded: EncodedReply,
  ): boolean {
    const slot = serial.slot();
    if (slot === undefined) return false;
    if (!isPatchable) this.check(slot);
    else {
      for (const { type, dataAt, dataBytes } of records) {
        const at = dataAt + dataBytes - SOA_NUMBERS_BYTES;
        const isOurs = type === RecordType.SOA && encoded.buffer.readInt32BE(encoded.start + at) === versions[slot];
        if (isOurs) this.add(Step.Copy, at, slot);
      }
    }
    return true;
  }

  /** Only the data change places, so every pointer to an owner stays right. */
  private shuffle(count: number, records: RecordLocation[], { buffer, start }: EncodedReply): boolean {
    // Which records were left out would be chance too.
    if (buffer.readUInt16BE(start + 2) & Flag.TC) return false;
    const answers = buffer.readUInt16BE(start + 6);
    const run = records.slice(answers - count, answers);
    const [first, second] = run as [RecordLocation, RecordLocation];
    const stride = second.dataAt - first.dataAt;
    this.add(Step.Shuffle, first.dataAt, (count << 16) | stride, first.dataBytes);
    return run.every(({ dataAt }, at) => dataAt === first.dataAt + at * stride);
  }

  private moveMetrics({ counts, timers }: Footprint): boolean {
    for (const { series, cell, amount } of counts) {
      if (firstTallyOf(series) === 0 || amount !== (amount | 0)) return false;
      this.add(Step.Count, series.firstTally + cell, amount);
    }
    for (const series of timers) {
      if (firstTallyOf(series) === 0) return false;
      this.add(Step.Time, series.firstTally, 0, series.cellCount - 1);
    }
    return true;
  }

  private check(slot: number): void {
    this.add(Step.Check, slot, versions[slot]);
  }

  /** Past the end nothing is written, and `write` fails. */
  private add(step: Step, at: number, value = 0, width = 0): void {
    const word = FIRST_STEP + 2 * this.steps++;
    this.bytes[4 * word] = step;
    this.bytes[4 * word + 1] = width;
    this.halves[2 * word + 1] = at;
    this.words[word + 1] = value;
  }
}
