import { groupBy } from "../../collections/groups.ts";
import { findCondition, type Verdict } from "../../controller/conditions.ts";
import type { Session } from "../../controller/session.ts";
import type { KubeObject } from "../../kube/resources.ts";
import type { Outcome } from "../outcome.ts";
import type { DnsEndpointStatus } from "../sources/dns-endpoint.ts";
import type { Notice, Origin } from "../wanted.ts";
import { idOf } from "./ledger.ts";
import { isSameVerdict, nextStatus, READY, verdictOn } from "./status.ts";
import { COMPONENT } from "./wording.ts";
import { type Write, WritePool } from "./write-pool.ts";

/** A DNSEndpoint's status as the watch last told it, or undefined if the object is gone. */
export type StatusOf = (origin: Origin) => DnsEndpointStatus | undefined;

interface DnsEndpoint extends KubeObject {
  readonly status?: DnsEndpointStatus;
}

interface Entry {
  origin: Origin;
  verdict: Verdict | undefined;
  /** Whether this generation and verdict are yet to be saved. What another publisher writes later does not set it. */
  isDue: boolean;
  /** Whether it waits or is being written. */
  isQueued: boolean;
  /** Once we have written the status, the watch may lag behind it, and cannot show that a write is needless. */
  hasBeenWritten: boolean;
}

/** How long `flush` waits while nothing succeeds. */
const PATIENCE_MS = 5000;

/** Saves the status of each DNSEndpoint when its generation, or our verdict on it, has changed. */
export class StatusWriter {
  readonly #session: Session;
  readonly #statusOf: StatusOf;
  readonly #pool: WritePool;
  #entries = new Map<string, Entry>();
  /** The last is taken first, so that a user's edit does not wait for the thousands of a first run. */
  readonly #queue: Entry[] = [];
  #prunesConditions = false;

  constructor(session: Session, statusOf: StatusOf) {
    const loss = "going on without the status of DNSEndpoints wherever it is forbidden";
    this.#session = session;
    this.#statusOf = statusOf;
    this.#pool = new WritePool(session, { concurrency: 4, loss, take: () => this.#take() });
  }

  /** `notices` include what was last said of the undecided sets. */
  write({ dnsEndpoints, undecided }: Outcome, notices: Iterable<Notice>): void {
    const noticesById = groupBy(dnsEndpoints.length > 0 ? notices : [], ({ origin }) => idOf(origin));
    const undecidedIds = new Set(undecided.flatMap(({ origins }) => origins.map(idOf)));
    const before = this.#entries;
    this.#entries = new Map();
    for (const origin of dnsEndpoints) {
      const id = idOf(origin);
      const own = noticesById.get(id)?.filter((notice) => notice.origin.generation === origin.generation);
      const entry = revised(before.get(id), origin, verdictOn(own ?? [], undecidedIds.has(id)));
      this.#entries.set(id, entry);
      this.#enqueue(entry);
    }
    this.#pool.wake();
  }

  async flush(): Promise<void> {
    let sent: number;
    do sent = this.#pool.sent;
    while (!(await this.#pool.endsWithin(PATIENCE_MS)) && this.#pool.sent > sent);
  }

  #enqueue(entry: Entry): void {
    if (!entry.isDue || entry.isQueued || this.#pool.isForbiddenIn(entry.origin.namespace)) return;
    entry.isQueued = true;
    this.#queue.push(entry);
  }

  #take(): Write | undefined {
    const entry = this.#queue.pop();
    if (!entry) return undefined;
    return {
      namespace: entry.origin.namespace,
      send: () => {
        entry.isDue = false;
        return this.#save(entry);
      },
      onEnd: (result) => {
        entry.isQueued = false;
        // A failure waits for the next run. Otherwise the entry is due only if a run has revised it meanwhile.
        if (result === "failed" || result === "forbidden") entry.isDue = true;
        else this.#enqueue(entry);
      },
    };
  }

  async #save(entry: Entry): Promise<void> {
    const { client, signal } = this.#session;
    const { origin, verdict } = entry;
    const { resource, generation } = origin;
    const isCurrent = (live: DnsEndpointStatus): boolean =>
      !nextStatus(live, generation, this.#prunesConditions ? undefined : verdict);
    const watched = this.#statusOf(origin);
    if (!watched || (!entry.hasBeenWritten && isCurrent(watched))) return;

    // ExternalDNS reads and then updates, so every role made for it allows that. Not all allow a patch.
    const object = await client.get<DnsEndpoint>(resource, origin, { signal });
    const { metadata, status: live = {} } = object;
    const isOvertaken = metadata.generation !== generation && live.observedGeneration === metadata.generation;
    if (metadata.uid !== origin.uid || isOvertaken || isCurrent(live)) return;
    const status = nextStatus(live, generation, verdict);
    entry.hasBeenWritten = true;
    const options = { subresource: "status", fieldManager: COMPONENT, signal };
    const saved = await client.update(resource, { ...object, status }, options);
    if (findCondition(status?.conditions, READY)) this.#notePruning(!findCondition(saved.status?.conditions, READY));
  }

  #notePruning(prunes: boolean): void {
    if (prunes === this.#prunesConditions) return;
    this.#prunesConditions = prunes;
    if (prunes) this.#session.log.info("the CRD of DNSEndpoints drops status.conditions, so they will not show Ready");
    // The CRD has been replaced by one that keeps them.
    else for (const entry of this.#entries.values()) entry.isDue = true;
  }
}

function revised(entry: Entry | undefined, origin: Origin, verdict: Verdict | undefined): Entry {
  if (!entry) return { origin, verdict, isDue: true, isQueued: false, hasBeenWritten: false };
  if (origin.generation !== entry.origin.generation || (verdict && !isSameVerdict(verdict, entry.verdict))) {
    entry.verdict = verdict;
    entry.isDue = true;
  }
  entry.origin = origin;
  return entry;
}
