import { setMaxListeners } from "node:events";
import { Informer } from "../../controller/informer.ts";
import { pause, type Session } from "../../controller/session.ts";
import { ApiError, isFault, retryAfterMsOf } from "../../kube/api-error.ts";
import { backoffMs } from "../../kube/backoff.ts";
import { type KubeObject, type ObjectReference, qualifiedName, type Resource } from "../../kube/resources.ts";
import type { Selection } from "./related.ts";

export interface WatchOptions<Kept> extends Selection {
  /** The first that is served is used. */
  readonly versions: readonly [Resource, ...Resource[]];
  keep(object: KubeObject, resource: Resource): Kept | undefined;
  onUpdate(before: Kept | undefined, after: Kept | undefined): void;
  /** It has been listed, has failed or has recovered, so anything may be different. */
  onStateChange(): void;
}

/** A watch that resumes and stays quiet tells nobody, so a failing one is looked at this often. */
const RECOVERY_CHECK_MS = 200;

/** One kind, at whichever version is served, and whether what is held of it can be relied on. */
export class Watch<Kept> {
  /** Why the objects are unknown, or may be out of date. */
  failure: unknown;
  /** Grows whenever what is held may have changed. */
  revision = 0;
  #informer: Informer<KubeObject, Kept> | undefined;
  #isAwaitingRecovery = false;

  constructor(
    private readonly session: Session,
    private readonly options: WatchOptions<Kept>,
  ) {
    void this.#run();
  }

  get isReady(): boolean {
    return this.failure === undefined && this.#informer?.isSynced === true;
  }

  get(reference: ObjectReference): Kept | undefined {
    return this.#informer?.get(reference);
  }

  all(): Kept[] {
    return this.#informer?.all() ?? [];
  }

  async #run(): Promise<void> {
    const { session } = this;
    for (let failures = 1; !session.signal.aborted; failures++) {
      try {
        await this.#follow(await this.#servedVersion());
      } catch (error) {
        if (!session.signal.aborted) this.#setFailure(error);
      }
      await pause(backoffMs(failures, retryAfterMsOf(this.failure)), session);
    }
  }

  /** By asking for one object, which takes no right beyond the list itself. */
  async #servedVersion(): Promise<Resource> {
    const { client, signal } = this.session;
    const { versions, namespace } = this.options;
    for (const resource of versions) {
      try {
        await client.currentVersion(resource, { namespace, signal });
        return resource;
      } catch (error) {
        if (!isFault(error, "not-found")) throw error;
      }
    }
    const tried = versions.map(({ apiVersion }) => apiVersion).join(", ");
    throw new ApiError(
      "not-found",
      `list ${qualifiedName(versions[0])}`,
      `the API server does not serve it (tried ${tried}); is its CRD installed?`,
    );
  }

  /** Resolves when the session ends, or the version is no longer served. */
  #follow(resource: Resource): Promise<void> {
    const { session, options } = this;
    const following = new AbortController();
    const { signal } = following;
    const stop = (): void => following.abort();
    session.signal.throwIfAborted();
    session.signal.addEventListener("abort", stop, { signal });
    setMaxListeners(0, signal);
    this.#informer = new Informer({ ...session, signal }, resource, {
      namespace: options.namespace,
      name: options.name,
      labelSelector: options.labelSelector,
      // An object that a stale cache lacks would lose its records.
      isConsistent: true,
      keep: (object) => options.keep(object, resource),
      onChange: () => this.#setFailure(undefined),
      onUpdate: (before, after) => {
        this.revision++;
        options.onUpdate(before, after);
      },
      onFailure: (error) => {
        if (isFault(error, "expired") && this.#informer?.isSynced) return;
        this.#setFailure(error);
        if (isFault(error, "not-found")) stop();
        else void this.#awaitRecovery();
      },
    });
    return new Promise((resolve) => signal.addEventListener("abort", () => resolve()));
  }

  async #awaitRecovery(): Promise<void> {
    if (this.#isAwaitingRecovery) return;
    this.#isAwaitingRecovery = true;
    while (this.failure !== undefined && !this.session.signal.aborted) {
      if (this.#informer?.isSynced && !this.#informer.isFailing) this.#setFailure(undefined);
      else await pause(RECOVERY_CHECK_MS, this.session);
    }
    this.#isAwaitingRecovery = false;
  }

  #setFailure(failure: unknown): void {
    this.failure = failure;
    this.revision++;
    this.options.onStateChange();
  }
}
