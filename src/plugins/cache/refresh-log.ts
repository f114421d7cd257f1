import { Flag, RCODES, TYPES } from "../../dns/codes.ts";
import { LimitedWarnings } from "../../log/limited-warnings.ts";
import type { Logger } from "../../log/logger.ts";
import type { Outcome } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";

/** While an upstream is down, every popular name fails at each try. */
const QUIET_SECONDS = 5;

/** The client gets the old answer when a refresh fails, so `errors` never hears of it. */
export class RefreshLog {
  private readonly warnings: LimitedWarnings;

  constructor(log: Logger) {
    this.warnings = new LimitedWarnings(log, 1, 1 / QUIET_SECONDS);
  }

  failed({ nameText, type }: Query, outcome: Outcome): void {
    this.warnings.warn(() => `cannot refresh ${nameText} ${TYPES.format(type)}: ${causeOf(outcome)}`);
  }
}

function causeOf(outcome: Outcome): string {
  if (outcome.kind === "failure") return outcome.error ?? RCODES.format(outcome.rcode);
  if (outcome.kind !== "reply") return "no reply";
  return outcome.flags & Flag.TC ? "the reply is truncated" : `the reply is ${RCODES.format(outcome.rcode)}`;
}
