import { ApiError } from "../kube/api-error.ts";
import { type ClientOptions, KubeClient } from "../kube/client.ts";
import type { Access, Credentials } from "../kube/credentials.ts";
import { Reflector } from "../kube/reflector.ts";
import {
  ENDPOINT_SLICES,
  type KubeObject,
  NAMESPACES,
  PODS,
  type Resource,
  SERVICE_IMPORTS,
  SERVICES,
} from "../kube/resources.ts";
import type { Logger } from "../log/logger.ts";
import { unlessAborted } from "../scheduling/waiting.ts";
import { ClusterIndex } from "./cluster-index.ts";
import type { IndexEntry, Kind } from "./entries.ts";
import { IMPORT_NAME_LABEL, importEntry, importSliceEntry } from "./imports.ts";
import { IndexSink } from "./index-sink.ts";
import { ENDED_PHASES, serviceEntry, sliceEntry } from "./objects.ts";
import type { ClusterSource, Selection, Watch } from "./source.ts";
import { selectedNamespace, selectedPod } from "./tenancy.ts";

export interface ApiSourceOptions {
  readonly selection: Selection;
  readonly client: ClientOptions;
  readonly log: Logger;
  openCredentials(): Promise<Credentials>;
  /** May fill the empty index from a snapshot, and then returns when that was confirmed. */
  restore(index: ClusterIndex, credentials: Credentials): Promise<number | undefined>;
  /** Told of each change to endpoints that a watch, rather than a list, has brought. */
  onSliceEvent(slice: KubeObject, index: ClusterIndex): void;
}

interface Feed {
  readonly kind: Kind;
  readonly resource: Resource;
  readonly labelSelector: string | undefined;
  readonly fieldSelector?: string;
  entryOf(object: KubeObject): IndexEntry | undefined;
}

function feedsOf(selection: Selection): Feed[] {
  const { labels, namespaceLabels, endpoints, pods, podNames, imports } = selection;
  const labelSelector = labels || undefined;
  const fieldSelector = ENDED_PHASES.map((phase) => `status.phase!=${phase}`).join();
  const feeds: Feed[] = [
    {
      kind: "namespace",
      resource: NAMESPACES,
      labelSelector: namespaceLabels || undefined,
      entryOf: (namespace) => selectedNamespace(namespace, selection),
    },
    { kind: "service", resource: SERVICES, labelSelector, entryOf: serviceEntry },
    { kind: "slice", resource: ENDPOINT_SLICES, labelSelector, entryOf: (slice) => sliceEntry(slice, podNames) },
    { kind: "pod", resource: PODS, labelSelector, fieldSelector, entryOf: (pod) => selectedPod(pod, selection) },
  ];
  if (imports) {
    feeds.push(
      { kind: "import", resource: SERVICE_IMPORTS, labelSelector, entryOf: importEntry },
      {
        kind: "import-slice",
        resource: ENDPOINT_SLICES,
        labelSelector: labels ? `${labels},${IMPORT_NAME_LABEL}` : IMPORT_NAME_LABEL,
        entryOf: (slice) => importSliceEntry(slice, podNames),
      },
    );
  }
  return feeds.filter(({ kind, resource }) => (resource === ENDPOINT_SLICES ? endpoints : kind !== "pod" || pods));
}

export function watchedResources(selection: Selection): Resource[] {
  return [...new Set(feedsOf(selection).map(({ resource }) => resource))];
}

/** Every request looks for changed credentials too, so this only hastens what the next watch would find. */
const CREDENTIALS_CHECK_MS = 10_000;

const openSources = new Set<ApiSource>();

/** Follows an API server. Through an outage the index stays as it is. */
export class ApiSource implements ClusterSource {
  readonly index = new ClusterIndex();
  restoredFromMs: number | undefined;
  private readonly openedAtMs = performance.now();
  private readonly client: KubeClient;
  private readonly closing = new AbortController();
  private readonly reflectors: ReadonlyMap<Kind, Reflector<KubeObject>>;
  private readonly sinks: IndexSink[] = [];
  /** Those whose first list from the present server is not yet in the index. */
  private unlisted = new Map<Kind, Reflector<KubeObject>>();
  /** When the credentials last came to name what may be another cluster. */
  private movedAtMs = -Infinity;
  private credentialsCheck: NodeJS.Timeout | undefined;

  static async open(options: ApiSourceOptions): Promise<ApiSource> {
    const source = new ApiSource(options, await options.openCredentials());
    // The snapshot goes in first. The lists then correct it, as a relist corrects older data.
    source.restoredFromMs = await options.restore(source.index, source.credentials);
    source.credentials.onChange((access, before) => source.credentialsChanged(access, before));
    for (const reflector of source.reflectors.values()) void reflector.run();
    source.credentialsCheck = setInterval(() => source.refresh(), CREDENTIALS_CHECK_MS).unref();
    openSources.add(source);
    return source;
  }

  private constructor(
    private readonly options: ApiSourceOptions,
    readonly credentials: Credentials,
  ) {
    const { log, selection } = options;
    const { signal } = this.closing;
    credentials.log = log;
    this.client = new KubeClient(credentials, options.client);
    for (const feed of feedsOf(selection)) {
      const { kind, resource, labelSelector, fieldSelector } = feed;
      const settings = { labelSelector, fieldSelector, notOlderThan: this.versionElsewhere(kind), log, signal };
      const sink = this.sinkOf(feed);
      this.sinks.push(sink);
      this.unlisted.set(kind, new Reflector(this.client, resource, sink, settings));
    }
    this.reflectors = new Map(this.unlisted);
  }

  confirmedAtMs(): number {
    const confirmedAtMs = Math.min(...Array.from(this.reflectors.values(), (each) => each.confirmedAtMs));
    return Math.max(confirmedAtMs, this.restoredFromMs ?? this.openedAtMs);
  }

  watches(): readonly Watch[] {
    return Array.from(this.reflectors.values(), ({ resource, isFailing }) => ({
      resource: resource.plural,
      isFailing,
    }));
  }

  /** How the cluster in the index is reached. Undefined while the data may be of one that the credentials named before. */
  confirmedAccess(): Access | undefined {
    const access = this.credentials.access();
    return this.confirmedAtMs() > this.movedAtMs ? access : undefined;
  }

  awaited(): string {
    const kinds = [...new Set(Array.from(this.unlisted.values(), ({ resource }) => resource.plural))].join(", ");
    const failure = [...this.unlisted.values()].map((each) => each.failure).find((each) => each instanceof ApiError);
    const reason = failure
      ? `last try: ${failure.problem}`
      : `no complete answer yet from ${this.credentials.server.origin}`;
    return `the API server to list ${kinds} (${reason})`;
  }

  /** Takes up changed credentials now. Broken ones cost a warning. */
  refresh(): void {
    this.credentials.access();
  }

  close(): void {
    openSources.delete(this);
    clearInterval(this.credentialsCheck);
    this.closing.abort();
    this.client.close();
  }

  /** A reload may replace one source by another. A cache that lags must not take the records back in time then. */
  private versionElsewhere(kind: Kind): string | undefined {
    return [...openSources]
      .filter(({ credentials }) => credentials.server.href === this.credentials.server.href)
      .map(({ reflectors }) => reflectors.get(kind)?.version)
      .find(Boolean);
  }

  private credentialsChanged({ server, ca }: Access, before: Access): void {
    const isOtherServer = server.href !== before.server.href;
    if (isOtherServer || ca !== before.ca) this.movedAtMs = performance.now();
    if (!isOtherServer) return;
    // One cluster's Services must not be served with another's endpoints, so each kind waits for the rest.
    this.unlisted = new Map(this.reflectors);
    const gate = barrier(this.sinks.length);
    for (const sink of this.sinks) sink.holdNextList((signal) => unlessAborted(signal, gate(sink)));
  }

  private sinkOf({ kind, entryOf }: Feed): IndexSink {
    return new IndexSink(this.index, {
      kind,
      entryOf,
      // As in CoreDNS. But under `isolate` the next Pod to get the address would be taken for this one.
      keepsTerminating: kind === "pod" && this.options.selection.tenantLabel === undefined,
      onEvent: (object) => kind === "slice" && this.options.onSliceEvent(object, this.index),
      onListed: () => {
        if (this.unlisted.delete(kind) && this.unlisted.size === 0) this.synced();
      },
    });
  }

  private synced(): void {
    const wasLate = this.index.state !== "starting";
    this.index.apply({ type: "state", state: "synced" });
    if (wasLate) this.options.log.info("synced with the Kubernetes API");
  }
}

/** The promises resolve once `count` different parties have asked for one. */
function barrier(count: number): (party: object) => Promise<void> {
  const waiting = new Map<object, () => void>();
  return (party) =>
    new Promise((resolve) => {
      if (waiting.set(party, resolve).size === count) for (const release of waiting.values()) release();
    });
}
