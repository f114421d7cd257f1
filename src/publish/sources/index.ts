// Watches the chosen kinds, and says what records they ask for.
import { isDeepStrictEqual } from "node:util";
import type { Session } from "../../controller/session.ts";
import { unlessAborted } from "../../scheduling/waiting.ts";
import type { SourceName, SourceSettings } from "../settings.ts";
import type { Origin, Wanted } from "../wanted.ts";
import type { Claims } from "./claims.ts";
import { type DnsEndpointStatus, statusIn } from "./dns-endpoint.ts";
import { chosenSources } from "./kinds.ts";
import { merge } from "./merge.ts";
import { Resolver } from "./resolver.ts";
import { isDependent, type Reading, readerFor, type Source } from "./source.ts";
import { Watch } from "./watch.ts";

export interface Sources {
  /**
   * Waits until every kind has been listed. Rejects while one cannot be listed or watched, and when the session ends.
   * Gives the very same object as last time if nothing that is wanted has changed.
   */
  read(): Promise<Wanted>;
  /** The status that a DNSEndpoint has now. Undefined if it is gone. */
  statusOf(origin: Origin): DnsEndpointStatus | undefined;
}

/** `onChange` is called when `read` may give something else than before, or may succeed again. */
export function watchSources(session: Session, settings: SourceSettings, onChange: () => void): Sources {
  return new WatchedSources(session, settings, onChange);
}

interface Held {
  readonly reading: Reading;
  readonly status: DnsEndpointStatus | undefined;
}

class WatchedSources implements Sources {
  readonly #watches: ReadonlyMap<SourceName, Watch<Held>>;
  /** Those without which there is no answer. */
  readonly #needed: readonly Watch<unknown>[];
  readonly #resolver: Resolver;
  readonly #waiting: (() => void)[] = [];
  #wanted: Wanted | undefined;
  #isStale = true;

  constructor(
    private readonly session: Session,
    private readonly settings: SourceSettings,
    private readonly onChange: () => void,
  ) {
    const sources = chosenSources(settings);
    this.#resolver = new Resolver(session, settings, {
      onChange: () => this.#changed(),
      onStateChange: (watch) => this.#stateChanged(watch),
    });
    this.#watches = new Map(sources.map((source) => [source.name, this.#watch(source)]));
    const related = sources.flatMap(({ needs = [] }) => needs).map((kind) => this.#resolver.watch(kind));
    this.#needed = [...this.#watches.values(), ...related];
  }

  async read(): Promise<Wanted> {
    const { signal } = this.session;
    for (;;) {
      signal.throwIfAborted();
      const failing = this.#needed.find(({ failure }) => failure !== undefined);
      if (failing) throw failing.failure;
      const wanted = this.#needed.every(({ isReady }) => isReady) && (this.#isStale ? this.#derive() : this.#wanted);
      if (wanted) return wanted;
      await unlessAborted(signal, new Promise<void>((resolve) => this.#waiting.push(resolve)));
    }
  }

  statusOf(origin: Origin): DnsEndpointStatus | undefined {
    const held = origin.resource.kind === "DNSEndpoint" ? this.#watches.get("crd")?.get(origin) : undefined;
    return held?.reading.origin.uid === origin.uid ? held?.status : undefined;
  }

  /** Undefined if a related kind has yet to be listed. */
  #derive(): Wanted | undefined {
    const readings = Array.from(
      this.#watches,
      ([name, watch]) => [name, watch.all().map(({ reading }) => reading)] as const,
    );
    const resolved = this.#resolver.resolve(readings.flatMap(([, some]) => some.filter(isDependent)));
    if (!resolved) return undefined;
    const claimsOf = (reading: Reading): Claims => (isDependent(reading) ? (resolved.get(reading) as Claims) : reading);
    const wanted = merge(new Map(readings.map(([name, some]) => [name, some.map(claimsOf)])), this.settings);
    if (!isDeepStrictEqual(wanted, this.#wanted)) this.#wanted = wanted;
    this.#isStale = false;
    return this.#wanted;
  }

  #watch(source: Source): Watch<Held> {
    const read = readerFor(source, this.settings);
    const watch: Watch<Held> = new Watch(this.session, {
      versions: source.versions,
      namespace: source.isClusterWide ? undefined : this.settings.namespace,
      labelSelector: this.settings.labelFilter,
      keep(object, resource) {
        const reading = read(object, resource);
        if (!reading) return undefined;
        // The old one stays if it is as good, so that a new status or a relist leaves no second copy of the sets.
        const before = watch.get(object.metadata)?.reading;
        const status = source.name === "crd" ? statusIn(object) : undefined;
        return { reading: before && isDeepStrictEqual(before, reading) ? before : reading, status };
      },
      onUpdate: (before, after) => {
        if (before?.reading !== after?.reading) this.#changed();
      },
      onStateChange: () => this.#stateChanged(watch),
    });
    return watch;
  }

  #changed(): void {
    this.#isStale = true;
    this.onChange();
  }

  /** A failure is left for the next run to find, since one that passes within seconds should not fail a run. */
  #stateChanged({ isReady }: Watch<unknown>): void {
    this.#isStale = true;
    for (const resume of this.#waiting.splice(0)) resume();
    if (isReady) this.onChange();
  }
}
