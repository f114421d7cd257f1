import { isDeepStrictEqual } from "node:util";
import type { Event } from "../controller/events.ts";
import { getIfExists, type Session } from "../controller/session.ts";
import { WorkQueue } from "../controller/work-queue.ts";
import { isFault } from "../kube/api-error.ts";
import { type KubeObject, keyOf, type Resource } from "../kube/resources.ts";
import type { Intent } from "./cluster-state.ts";
import { conforms, restored } from "./drift.ts";
import type { Manifest } from "./manifests.ts";
import { OPERATOR } from "./names.ts";
import { Repairs } from "./repairs.ts";

/** How one object stands. */
export interface ObjectOutcome {
  /** Its kind, namespace and name. */
  readonly subject: string;
  readonly live: KubeObject | undefined;
  readonly isDone: boolean;
  readonly failure: string | undefined;
  /** Tells of another writer that keeps undoing the repairs. */
  readonly dispute: string | undefined;
}

interface Tracked {
  intent: Intent | undefined;
  /** The manifest that the object last conformed to. Writing that one again is a repair. */
  achieved: object | undefined;
  /** Where an admission webhook changes what is written, writing it again would not help. */
  lastWrite: { readonly wanted: object; readonly got: object } | undefined;
  readonly repairs: Repairs;
}

/** Lets the watch catch up with a write. */
const REST_MS = 100;

/** Carries out intents in the background, so that a slow or failing object holds up no other, nor the status. */
export class Applier {
  readonly #tracked = new Map<string, Tracked>();
  readonly #queue: WorkQueue;

  constructor(
    private readonly session: Session,
    private readonly announce: (event: Event) => void,
    private readonly wakeAfter: (ms?: number) => void,
  ) {
    const work = (subject: string): Promise<void> => this.#carryOut(subject, this.#tracked.get(subject) as Tracked);
    this.#queue = new WorkQueue(session, { name: "objects", restMs: REST_MS, work, onDone: () => wakeAfter() });
  }

  /** These take the place of all earlier intents. */
  pursue(intents: readonly Intent[]): ObjectOutcome[] {
    const bySubject = new Map(intents.map((each) => [`${each.resource.kind} ${keyOf(each.manifest.metadata)}`, each]));
    for (const [subject, tracked] of this.#tracked) {
      if (!bySubject.has(subject)) tracked.intent = tracked.achieved = undefined;
    }
    return [...bySubject].map(([subject, intent]) => {
      const tracked = this.#tracked.get(subject) ?? this.#track(subject);
      const { live, manifest } = intent;
      const isDone = isAchieved(intent, live, tracked);
      tracked.intent = intent;
      if (isDone) tracked.achieved = manifest;
      const isLimited = !isDone && isRepair(intent, tracked) && !tracked.repairs.allows(live);
      if (!isDone && !isLimited) this.#queue.add(subject);
      const failure = isDone ? undefined : this.#queue.failureOf(subject);
      return { subject, live, isDone, failure, dispute: tracked.repairs.dispute(isLimited) };
    });
  }

  #track(subject: string): Tracked {
    const tracked = {
      intent: undefined,
      achieved: undefined,
      lastWrite: undefined,
      repairs: new Repairs(this.wakeAfter),
    };
    this.#tracked.set(subject, tracked);
    return tracked;
  }

  async #carryOut(subject: string, tracked: Tracked): Promise<void> {
    const planned = tracked.intent;
    if (!planned) return;
    // The watch may be behind, also on what we have just written.
    const before = await getIfExists<KubeObject>(this.session, planned.resource, planned.manifest.metadata);
    const { intent } = tracked;
    if (!intent || isAchieved(intent, before, tracked)) return;
    const done = (reason: string): void => this.announce({ type: "Normal", reason, message: `${reason} ${subject}` });

    if (intent.action === "delete") {
      if (before?.metadata.uid !== intent.live?.metadata.uid) return;
      await this.session.client.delete(intent.resource, intent.manifest.metadata, this.session);
      return done("Deleted");
    }
    const { resource, manifest } = intent;
    const repairs = isRepair(intent, tracked) ? tracked.repairs : undefined;
    if (repairs?.allows(before) === false) return;
    const after = await this.#write(resource, manifest, before);
    repairs?.note(before, manifest);
    tracked.achieved = manifest;
    tracked.lastWrite = { wanted: manifest, got: contentOf(after) };
    if (before?.metadata.resourceVersion !== after.metadata.resourceVersion) done(before ? "Updated" : "Created");
  }

  /**
   * Server-side apply cannot remove what another manager has added, such as a `command` or a second port of the same
   * name. Where that leaves the object wrong or invalid, an update puts the stated fields back.
   */
  async #write(resource: Resource, wanted: Manifest, before: KubeObject | undefined): Promise<KubeObject> {
    const { client, signal } = this.session;
    let live: KubeObject;
    try {
      live = await client.apply(resource, wanted, { fieldManager: OPERATOR, signal });
    } catch (error) {
      if (!before || !isFault(error, "invalid")) throw error;
      live = before;
    }
    if (!before || conforms(live, wanted)) return live;
    return client.update(resource, restored(live, wanted), { fieldManager: OPERATOR, signal });
  }
}

function isAchieved({ action, manifest }: Intent, live: KubeObject | undefined, { lastWrite }: Tracked): boolean {
  if (action === "delete") return !live || live.metadata.deletionTimestamp !== undefined;
  if (!live || action === "create") return live !== undefined;
  return conforms(live, manifest) || isDeepStrictEqual(lastWrite, { wanted: manifest, got: contentOf(live) });
}

/** Without what changes as its status does, and without the type, which the items of a list lack. */
function contentOf(object: KubeObject): object {
  const { uid, labels, annotations } = object.metadata;
  return { ...object, apiVersion: "", kind: "", metadata: { uid, labels, annotations }, status: undefined };
}

function isRepair({ action, manifest }: Intent, { achieved }: Tracked): boolean {
  return action === "keep" && isDeepStrictEqual(achieved, manifest);
}
