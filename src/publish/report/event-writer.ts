import { groupBy } from "../../collections/groups.ts";
import { EVENTS, type Event, EventLimits, eventObject } from "../../controller/events.ts";
import { ignoreConflict, type Session } from "../../controller/session.ts";
import type { Counter } from "../../metrics/series.ts";
import type { Origin } from "../wanted.ts";
import { idOf, type News } from "./ledger.ts";
import { COMPONENT, isWarning, messageFor, RECORD_READY, readyMessageFor } from "./wording.ts";
import { type Write, WritePool } from "./write-pool.ts";

interface Waiting {
  readonly origin: Origin;
  readonly event: Event;
}

const MAX_WAITING = 1000;
const FLUSH_MS = 5000;

/** Makes one Event for each object and reason in a run's news, however many names it concerns. */
export class EventWriter {
  readonly #session: Session;
  readonly #pool: WritePool;
  readonly #dropped: Counter;
  readonly #limits = new EventLimits();
  readonly #waiting: Readonly<Record<Event["type"], Waiting[]>> = { Warning: [], Normal: [] };

  constructor(session: Session) {
    const loss = "going on without Events wherever they are forbidden";
    this.#session = session;
    this.#pool = new WritePool(session, { concurrency: 2, loss, take: () => this.#take() });
    this.#dropped = session.metrics.dropped("events");
  }

  write({ notices, ready }: News): void {
    for (const claims of groupBy(ready, ({ origin }) => idOf(origin)).values()) {
      const message = (): string => readyMessageFor(claims.map(({ name }) => name));
      this.#add(claims[0].origin, "Normal", RECORD_READY, message);
    }
    for (const alike of groupBy(notices, ({ origin, reason }) => `${idOf(origin)} ${reason}`).values()) {
      const [{ origin, reason }] = alike;
      this.#add(origin, isWarning(reason) ? "Warning" : "Normal", reason, () => messageFor(alike));
    }
    this.#pool.wake();
  }

  async flush(): Promise<void> {
    await this.#pool.endsWithin(FLUSH_MS);
  }

  /** When the queue is full, a warning takes the place of a Normal Event. */
  #add(origin: Origin, type: Event["type"], reason: string, message: () => string): void {
    if (this.#pool.isForbiddenIn(origin.namespace)) return;
    const { Warning: warnings, Normal: others } = this.#waiting;
    if (warnings.length + others.length >= MAX_WAITING) {
      this.#dropped.add();
      if (type === "Normal" || !others.pop()) return;
    }
    const event = { type, reason, message: message() };
    if (this.#limits.allows(origin.resource, origin, event)) this.#waiting[type].push({ origin, event });
    else this.#dropped.add();
  }

  #take(): Write | undefined {
    const { client, signal } = this.#session;
    const next = this.#waiting.Warning.shift() ?? this.#waiting.Normal.shift();
    if (!next) return undefined;
    const { origin, event } = next;
    const object = eventObject(origin.resource, origin, event, COMPONENT);
    return {
      namespace: origin.namespace,
      // A conflict means that an earlier try did arrive.
      send: () => client.create(EVENTS, object, { signal }).then(() => {}, ignoreConflict),
      onEnd: (result) => result === "failed" && this.#dropped.add(),
    };
  }
}
