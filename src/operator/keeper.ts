import { isDeepStrictEqual } from "node:util";
import { isFault } from "../kube/api-error.ts";
import type { KubeObject, Resource } from "../kube/resources.ts";
import { conforms, restored } from "./drift.ts";
import { announce } from "./events.ts";
import { Lane } from "./lane.ts";
import type { Manifest } from "./manifests.ts";
import { OPERATOR } from "./names.ts";
import type { Dns } from "./resources.ts";
import { getIfExists, type Session } from "./session.ts";

/** Keeps one object as its manifest states it. */
export class Keeper {
  readonly lane: Lane;
  readonly #session: Session;
  readonly #resource: Resource;
  readonly #mirror: { get(name: string): KubeObject | undefined };
  /** Where an admission webhook changes what is written, writing it again would not help. */
  #lastWrite: { readonly wanted: Manifest; readonly version: string | undefined } | undefined;

  constructor(
    session: Session,
    resource: Resource,
    mirror: { get(name: string): KubeObject | undefined },
    onFree: () => void,
  ) {
    this.lane = new Lane(session, onFree);
    this.#session = session;
    this.#resource = resource;
    this.#mirror = mirror;
  }

  /** Returns whether nothing is left to do, and otherwise starts doing it. Without a manifest the object is let be. */
  keep(wanted: Manifest | undefined, dns: Dns): boolean {
    if (!wanted || this.#isAsWanted(this.#mirror.get(wanted.metadata.name), wanted)) {
      this.lane.forgetFailure();
      return true;
    }
    this.lane.offer(() => this.#repair(wanted, dns));
    return false;
  }

  #isAsWanted(live: KubeObject | undefined, wanted: Manifest): boolean {
    if (!live) return false;
    return conforms(live, wanted) || isDeepStrictEqual(this.#lastWrite, { wanted, version: versionOf(live) });
  }

  async #repair(wanted: Manifest, dns: Dns): Promise<void> {
    const before = await getIfExists<KubeObject>(this.#session, this.#resource, wanted.metadata);
    if (this.#isAsWanted(before, wanted)) return;
    const after = await this.#write(before, wanted);
    this.#lastWrite = { wanted, version: versionOf(after) };
    if (before && versionOf(before) === versionOf(after)) return;
    const reason = before ? "Updated" : "Created";
    const { namespace, name } = wanted.metadata;
    const message = `${reason} ${this.#resource.kind} ${namespace ? `${namespace}/` : ""}${name}`;
    announce(this.#session, dns, { type: "Normal", reason, message });
  }

  /**
   * Server-side apply cannot remove what another manager has added, such as a `command` or a second port of the same
   * name. Where that leaves the object wrong or invalid, an update puts the stated fields back.
   */
  async #write(before: KubeObject | undefined, wanted: Manifest): Promise<KubeObject> {
    const { client, signal } = this.#session;
    let live: KubeObject;
    try {
      live = await client.apply(this.#resource, wanted, { fieldManager: OPERATOR, signal });
    } catch (error) {
      if (!before || !isFault(error, "invalid")) throw error;
      live = before;
    }
    return conforms(live, wanted) ? live : client.update(this.#resource, restored(live, wanted), { signal });
  }
}

function versionOf({ metadata }: KubeObject): string | undefined {
  return metadata.resourceVersion;
}
