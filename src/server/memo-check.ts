import { isDeepStrictEqual } from "node:util";
import { decodeMessage, Malformed } from "../dns/decode.ts";
import { formatName } from "../dns/name.ts";
import type { Logger } from "../log/logger.ts";
import { Footprint } from "../memo/footprint.ts";
import { MAX_REMEMBERED_BYTES, type Memo, type Recalled } from "../memo/memo.ts";
import { tallies, talliesInUse } from "../memo/tallies.ts";
import type { Metric, Registry } from "../metrics/registry.ts";
import type { Counter } from "../metrics/series.ts";
import type { Packet, Sighting } from "../net/packet.ts";
import { SERVER_FAILURE } from "./outcome.ts";
import { readRequest } from "./request.ts";
import { encodeResponse } from "./response.ts";
import type { Router } from "./router.ts";
import { tap } from "./tap.ts";

/**
 * The checking mode, which makes any suite a test of the memo. Each remembered reply is compared with the chain's,
 * but for the order of shuffled addresses, and so are its metrics and its remarks.
 */
export class MemoCheck {
  private readonly results: Metric<Counter>;

  constructor(
    private readonly memo: Memo,
    private readonly router: Router,
    private readonly log: Logger,
    metrics: Registry,
  ) {
    const help = "Remembered replies that were compared with the chain's.";
    this.results = metrics.counter({ name: "portolan_memo_checks_total", help, labels: ["result"] });
  }

  /** As the memo's own, but a reply that differs from a rehearsal's becomes a SERVFAIL, so that no test can miss it. */
  recall(packet: Packet, buffer: Buffer, at: number): Recalled | Sighting {
    const before = talliesInUse().slice();
    const found = this.memo.recall(packet, buffer, at);
    if (typeof found === "number") return found;

    const request = readRequest(packet);
    const query = this.router.queryFor(request, packet);
    const footprint = new Footprint(true);
    const result = this.router.answer(query, footprint);
    let difference: string | undefined = "the chain's reply cannot be repeated";
    if (footprint.isRepeatable && "rcode" in result) {
      const expected = encodeResponse(request, query, result);
      difference = differenceOf(found, buffer.subarray(at, at + found.length), expected, footprint, before);
    }
    if (this.report(packet, difference)) return found;
    return { ...found, length: encodeResponse(request, query, SERVER_FAILURE).copy(buffer, at) };
  }

  /** Many suites ask each question once, so a reply is also checked as soon as it has been remembered. */
  verify(packet: Packet, footprint: Footprint, expected: Buffer): void {
    const before = talliesInUse().slice();
    const buffer = Buffer.alloc(MAX_REMEMBERED_BYTES);
    const found = this.memo.recall(packet, buffer, 0);
    // The tap may have made the memo start again.
    if (typeof found === "number") return;
    this.report(packet, differenceOf(found, buffer.subarray(0, found.length), expected, footprint, before));
    tallies.set(before);
  }

  /** Returns whether all is well. */
  private report(packet: Packet, difference: string | undefined): boolean {
    this.results.with(difference ? "different" : "same").add();
    const { question } = readRequest(packet);
    if (difference)
      this.log.error(`A remembered reply differs for ${question && formatName(question.name)}: ${difference}`);
    return !difference;
  }
}

function differenceOf(
  { place }: Recalled,
  remembered: Buffer,
  expected: Buffer,
  footprint: Footprint,
  talliesBefore: Float64Array,
): string | undefined {
  const shuffled = footprint.shuffle?.count ?? 0;
  if (!isDeepStrictEqual(inOrder(remembered, shuffled), inOrder(expected, shuffled))) {
    return `it is ${remembered.toString("hex")}, and the chain's is ${expected.toString("hex")}`;
  }
  if (!movedAlike(footprint, talliesBefore)) return "it moves other metrics";
  if (tap.isOpen && !isDeepStrictEqual(tap.handlingAt(place).remarks, footprint.remarks)) return "it has other remarks";
  return undefined;
}

function inOrder(bytes: Buffer, shuffled: number): unknown {
  const decoded = decodeMessage(bytes);
  if (shuffled === 0 || decoded instanceof Malformed) return bytes;
  const last = decoded.answer.slice(-shuffled).sort((one, other) => (one.data < other.data ? -1 : 1));
  return { ...decoded, answer: [...decoded.answer.slice(0, -shuffled), ...last], length: bytes.length };
}

function movedAlike({ counts, timers }: Footprint, before: Float64Array): boolean {
  const moved = before.map((tally, at) => (tallies[at] as number) - tally);
  for (const { series, cell, amount } of counts) {
    if (series.firstTally === 0) return false;
    (moved[series.firstTally + cell] as number) -= amount;
  }
  for (const { firstTally, cellCount } of new Set(timers)) {
    // Any one bucket will do, and any sum.
    const cells = moved.subarray(firstTally, firstTally + cellCount);
    if (firstTally === 0 || !cells.some(Boolean)) return false;
    cells.fill(0);
  }
  return !moved.some(Boolean);
}
