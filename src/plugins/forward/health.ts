import { Flag, Opcode, RecordClass, RecordType } from "../../dns/codes.ts";
import { NO_RECORDS } from "../../dns/record.ts";
import type { Counter } from "../../metrics/series.ts";
import type { ForwardRule } from "./options.ts";
import { type Asker, Exchange, type Request } from "./transport/exchange.ts";
import type { Pool } from "./transport/pool.ts";

const CHECK_TIMEOUT_MS = 1000;
/** Keeps `health_check 0s` from spinning on a port that refuses at once. */
const MIN_PAUSE_MS = 10;

/** Whether an upstream is worth asking. Checks begin when a query fails, and end with the first reply. */
export class Health implements Asker {
  readonly takesAnyReply = true;
  private readonly request: Request;
  private failedChecks = 0;
  private state: "trusted" | "checking" | "stopped" = "trusted";
  private pause: NodeJS.Timeout | undefined;

  constructor(
    private readonly rule: ForwardRule,
    private readonly pool: Pool,
    private readonly failures: Counter,
    private readonly onRecovery: () => void,
  ) {
    const { name, recursionDesired } = rule.healthCheck;
    const question = { name, type: RecordType.NS, class: RecordClass.IN };
    const flags = recursionDesired ? Flag.RD : 0;
    this.request = { opcode: Opcode.QUERY, flags, question, authority: NO_RECORDS, edns: undefined };
  }

  get isDown(): boolean {
    return this.failedChecks > this.rule.maxFails;
  }

  suspect(): void {
    if (this.state !== "trusted" || this.rule.maxFails === 0) return;
    this.state = "checking";
    this.check();
  }

  stop(): void {
    this.state = "stopped";
    clearTimeout(this.pause);
  }

  onReply(): void {
    if (this.state === "stopped") return;
    if (this.failedChecks > 0) this.onRecovery();
    this.failedChecks = 0;
    this.state = "trusted";
  }

  onFailure(): void {
    if (this.state === "stopped") return;
    this.failedChecks++;
    this.failures.add();
    this.pause = setTimeout(() => this.check(), Math.max(MIN_PAUSE_MS, this.rule.healthCheck.pauseMs));
  }

  private check(): void {
    const exchange = new Exchange(this.request, this);
    exchange.setDeadline(performance.now() + CHECK_TIMEOUT_MS);
    this.pool.send(exchange);
  }
}
