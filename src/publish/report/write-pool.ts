import { pause, type Session } from "../../controller/session.ts";
import { ApiError, isFault, retryAfterMsOf } from "../../kube/api-error.ts";
import { backoffMs } from "../../kube/backoff.ts";
import { FailureLog } from "../../kube/failure-log.ts";
import { withinTime } from "../../scheduling/waiting.ts";

export interface Write {
  readonly namespace: string | undefined;
  /** If it throws, it may be called again. */
  send(): Promise<void>;
  /** Called once. A write is `needless` if its object or its namespace is going or gone. */
  onEnd(result: WriteResult): void;
}

export type WriteResult = "sent" | "needless" | "forbidden" | "failed";

export interface WritePoolOptions {
  readonly concurrency: number;
  /** What users lose if the right is missing. */
  readonly loss: string;
  /** The next write, if any is waiting. */
  take(): Write | undefined;
}

const MAX_TRIES = 5;
/** A role is seldom changed, and each refusal is a line in the cluster's audit log. */
const FORBIDDEN_MS = 600_000;

/** Sends writes to the API server in the background, a few at a time. It never throws or rejects. */
export class WritePool {
  /** How many writes have been sent. */
  sent = 0;
  readonly #session: Session;
  readonly #options: WritePoolOptions;
  readonly #failureLog: FailureLog;
  readonly #workers = new Set<Promise<void>>();
  /** A Role may give the right in some namespaces only. */
  readonly #forbidden = new Set<string | undefined>();
  #hasWarned = false;

  constructor(session: Session, options: WritePoolOptions) {
    this.#session = session;
    this.#options = options;
    this.#failureLog = new FailureLog(session.log);
  }

  isForbiddenIn(namespace: string | undefined): boolean {
    return this.#forbidden.has(namespace);
  }

  /** Call it when there is more to take. */
  wake(): void {
    while (this.#workers.size < this.#options.concurrency) {
      const write = this.#take();
      if (!write) return;
      const worker: Promise<void> = this.#send(write).then((result) => {
        write.onEnd(result);
        this.#workers.delete(worker);
        this.wake();
      });
      this.#workers.add(worker);
    }
  }

  /** Returns whether every write has ended in time. */
  endsWithin(limitMs: number): Promise<boolean> {
    const end = async (): Promise<boolean> => {
      while (this.#workers.size > 0) await Promise.all(this.#workers);
      return true;
    };
    return withinTime(limitMs, "writing", end()).catch(() => false);
  }

  #take(): Write | undefined {
    return this.#session.signal.aborted ? undefined : this.#options.take();
  }

  async #send(write: Write): Promise<WriteResult> {
    for (let tries = 1; !this.isForbiddenIn(write.namespace); tries++) {
      try {
        await write.send();
        this.sent++;
        return "sent";
      } catch (error) {
        if (this.#session.signal.aborted || isNeedless(error)) return "needless";
        if (error instanceof ApiError && error.fault === "forbidden") {
          this.#forbid(write.namespace, error);
          break;
        }
        if (!isFault(error, "conflict")) this.#failureLog.failed(error);
        if (tries === MAX_TRIES || isFault(error, "invalid")) return "failed";
        await pause(backoffMs(tries, retryAfterMsOf(error)), this.#session);
      }
    }
    return "forbidden";
  }

  #forbid(namespace: string | undefined, { message }: ApiError): void {
    if (!this.#hasWarned) this.#session.log.warning(`${message}; ${this.#options.loss}`);
    this.#hasWarned = true;
    this.#forbidden.add(namespace);
    setTimeout(() => this.#forbidden.delete(namespace), FORBIDDEN_MS).unref();
  }
}

/** A namespace that is being deleted takes nothing new, and says so with the same code as a missing right. */
function isNeedless(error: unknown): boolean {
  return isFault(error, "not-found") || (isFault(error, "forbidden") && /is being terminated/.test(String(error)));
}
