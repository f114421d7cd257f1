import { randomBytes } from "node:crypto";
import { type KubeObject, keyOf, type Resource } from "../kube/resources.ts";
import type { Counter } from "../metrics/series.ts";
import { TokenBucket } from "../scheduling/token-bucket.ts";
import { messageOf } from "../text/printable.ts";
import { timestamp } from "./conditions.ts";
import type { Session } from "./session.ts";

export interface Event {
  readonly type: "Normal" | "Warning";
  readonly reason: string;
  readonly message: string;
}

const EVENTS: Resource = { apiVersion: "v1", kind: "Event", plural: "events" };
const BURST = 25;
const REFILL_SECONDS = 300;
/** Kept for warnings, so that a flood of Normal events cannot silence the one that explains it. */
const RESERVE = 3;
/** As many as client-go remembers. */
const MAX_OBJECTS = 4096;

/** What client-go allows the events of one object: 25 at once, then one in five minutes. */
export function objectRateLimit(): TokenBucket {
  return new TokenBucket(BURST, 1 / REFILL_SECONDS);
}

export class EventRecorder {
  readonly #session: Session;
  readonly #component: string;
  readonly #dropped: Counter;
  /** The one that was used longest ago comes first. */
  readonly #limits = new Map<string, TokenBucket>();

  constructor(session: Session, component: string) {
    this.#session = session;
    this.#component = component;
    this.#dropped = session.metrics.dropped("events");
  }

  /** Logs, and records an Event unless the object has had too many. Nothing waits for it, and it is not retried. */
  record({ apiVersion, kind }: Resource, { metadata }: KubeObject, event: Event): void {
    const { client, log, signal } = this.#session;
    const { name, namespace, uid } = metadata;
    if (event.type === "Warning") log.warning(`${event.reason}: ${event.message}`);
    else log.info(event.message);
    if (!this.#allows(`${kind} ${keyOf(metadata)}`, event)) {
      this.#dropped.add();
      return;
    }
    const now = timestamp();
    const object = {
      // The Events of a cluster-scoped object belong in "default".
      metadata: { name: `${name}.${randomBytes(8).toString("hex")}`, namespace: namespace ?? "default" },
      involvedObject: { apiVersion, kind, namespace, name, uid },
      source: { component: this.#component },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
      ...event,
    };
    client.create(EVENTS, object, { signal }).catch((error) => signal.aborted || log.warning(messageOf(error)));
  }

  #allows(key: string, { type }: Event): boolean {
    const limits = this.#limits;
    const limit = limits.get(key) ?? objectRateLimit();
    limits.delete(key);
    limits.set(key, limit);
    if (limits.size > MAX_OBJECTS) limits.delete(limits.keys().next().value as string);
    const nowMs = performance.now();
    if (limit.available(nowMs) < 1 + (type === "Warning" ? 0 : RESERVE)) return false;
    limit.take(nowMs);
    return true;
  }
}
