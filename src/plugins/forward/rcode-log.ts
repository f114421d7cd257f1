import { RCODES, TYPES } from "../../dns/codes.ts";
import type { Logger } from "../../log/logger.ts";
import { TokenBucket } from "../../scheduling/token-bucket.ts";
import type { Query } from "../../server/query.ts";
import type { Upstream } from "./upstream.ts";

/** These two are for the process. An upstream's pause keeps a noisy one from using up the others' lines. */
const QUIET_MS = 30_000;
const LINES_A_MINUTE = 6;

/** An upstream's SERVFAIL or REFUSED is a reply like any other, so `errors` never hears of it. */
export class RcodeLog {
  private readonly lines = new TokenBucket(LINES_A_MINUTE, LINES_A_MINUTE / 60);
  /** By the upstream's health, which outlives loads. */
  private readonly upstreams = new WeakMap<object, { quietUntilMs: number; unreported: number }>();
  private quietMs = QUIET_MS;

  constructor(private readonly log: Logger) {}

  divideBy(threads: number): void {
    this.quietMs = QUIET_MS * threads;
    this.lines.perSecond = LINES_A_MINUTE / 60 / threads;
  }

  note({ label, health }: Upstream, query: Query, rcode: number): void {
    const nowMs = query.trace.receivedAtMs;
    const state = this.upstreams.get(health) ?? { quietUntilMs: 0, unreported: 0 };
    this.upstreams.set(health, state);
    if (nowMs < state.quietUntilMs || this.lines.available(nowMs) < 1) {
      state.unreported++;
      return;
    }
    const question = `${query.nameText} ${TYPES.format(query.type)}`;
    const others = state.unreported > 0 ? ` (and ${state.unreported} more since the last such line)` : "";
    this.log.warning(`upstream ${label} answered ${RCODES.format(rcode)} for ${question}${others}`);
    this.lines.take(nowMs);
    state.quietUntilMs = nowMs + this.quietMs;
    state.unreported = 0;
  }
}
