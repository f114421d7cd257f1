import { isDeepStrictEqual } from "node:util";
import { Reflector, type WatchSink } from "../kube/reflector.ts";
import { type KubeObject, keyOf, type ObjectReference, type Resource } from "../kube/resources.ts";
import type { Session } from "./session.ts";

export interface InformerOptions<T, Kept> {
  readonly namespace?: string | undefined;
  readonly name?: string;
  readonly labelSelector?: string;
  /** What to hold of each object. A change that leaves this the same is no change. */
  keep(object: T): Kept;
  /** Also called when a list or a watch fails. */
  onChange(): void;
}

/** The objects of one watch, by namespace and name, until the session ends. A relist shows only once it is whole. */
export class Informer<T extends KubeObject, Kept = T> implements WatchSink<T> {
  isSynced = false;
  /** Grows with every change. */
  revision = 0;
  readonly #options: InformerOptions<T, Kept>;
  readonly #reflector: Reflector<T>;
  #kept = new Map<string, Kept>();
  #listing: Map<string, Kept> | undefined;

  constructor({ client, log, signal }: Session, resource: Resource, options: InformerOptions<T, Kept>) {
    const { namespace, name, labelSelector, onChange: onFailure } = options;
    const scope = { namespace, labelSelector, fieldSelector: name && `metadata.name=${name}` };
    this.#options = options;
    this.#reflector = new Reflector(client, resource, this, { ...scope, log, signal, onFailure });
    void this.#reflector.run();
  }

  /** Why nothing is known yet, if the first list has failed. Until it is synced, no object means no knowledge. */
  get failure(): unknown {
    return this.isSynced ? undefined : this.#reflector.failure;
  }

  get(reference: ObjectReference): Kept | undefined {
    return this.#kept.get(keyOf(reference));
  }

  all(): Kept[] {
    return [...this.#kept.values()];
  }

  listStarted(): void {
    this.#listing = new Map();
  }

  upsert(object: T): void {
    const key = keyOf(object.metadata);
    const kept = this.#options.keep(object);
    if (this.#listing) this.#listing.set(key, kept);
    else if (!isDeepStrictEqual(this.#kept.get(key), kept)) {
      this.#kept.set(key, kept);
      this.#changed();
    }
  }

  remove({ metadata }: T): void {
    if (this.#kept.delete(keyOf(metadata))) this.#changed();
  }

  listed(): void {
    this.#kept = this.#listing ?? this.#kept;
    this.#listing = undefined;
    this.isSynced = true;
    this.#changed();
  }

  #changed(): void {
    this.revision++;
    this.#options.onChange();
  }
}
