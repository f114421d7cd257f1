import type { Duplex } from "node:stream";
import { eachInTurns, isTurnOver, nextTurn } from "../scheduling/turns.ts";
import { ApiError, refusal, type Status } from "./api-error.ts";
import type { Credentials } from "./credentials.ts";
import { JsonSplitter } from "./json-splitter.ts";
import { ANY_VERSION, requireNotOlder } from "./resource-version.ts";
import {
  type KubeObject,
  keyOf,
  type ObjectReference,
  pathOf,
  qualifiedName,
  type Resource,
  type Scope,
} from "./resources.ts";
import { type ApiRequest, ApiTransport, type ClientOptions, readWhole } from "./transport.ts";

export type { ClientOptions, RequestReport } from "./transport.ts";

export interface Cancellable {
  readonly signal?: AbortSignal | undefined;
}

interface WriteOptions extends Cancellable {
  readonly fieldManager?: string;
}

export interface WatchEvent<T> {
  readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  readonly object: T;
}

interface ErrorEvent {
  readonly type: "ERROR";
  readonly object: Status;
}

export interface ListOptions extends Scope, Cancellable {
  /**
   * Lets the server answer from its watch cache, which needs no etcd, with data no older than this version. "0" takes
   * any. Without it, the list is current. Nothing is handed over of a list that is older all the same.
   */
  readonly notOlderThan?: string | undefined;
  /** Asks for one response, and not for pages. The watch cache gives one in any case. */
  readonly isWhole?: boolean;
}

interface ListMetadata {
  readonly resourceVersion: string;
  readonly continue?: string;
}

const PAGE_ITEMS = 500;
const LIST_VERSION = /"resourceVersion"\s*:\s*"([^"]*)"/;

/** Methods reject with an ApiError, or with the reason of an aborted signal. */
export class KubeClient {
  /** Watches ask to be ended this soon, so that even an idle one is heard from before it counts as silent. */
  readonly watchSeconds: number;
  private readonly transport: ApiTransport;

  constructor(
    readonly credentials: Credentials,
    options: ClientOptions = {},
  ) {
    this.transport = new ApiTransport(credentials, options);
    this.watchSeconds = Math.max(1, Math.floor(this.transport.silenceTimeoutMs / 1500));
  }

  get<T = KubeObject>(resource: Resource, reference: ObjectReference, { signal }: Cancellable = {}): Promise<T> {
    return this.call("get", resource, reference, { method: "GET", signal });
  }

  create<T extends KubeObject>(resource: Resource, object: T, { signal }: Cancellable = {}): Promise<T> {
    const path = pathOf(resource, { namespace: object.metadata.namespace });
    return this.call("create", resource, object.metadata, { method: "POST", path, body: object, signal });
  }

  /** Fails with a conflict unless the object's `resourceVersion` is still the stored one. */
  update<T extends KubeObject>(
    resource: Resource,
    object: T,
    { signal, fieldManager, subresource }: WriteOptions & { readonly subresource?: string } = {},
  ): Promise<T> {
    const request = { method: "PUT", query: { fieldManager }, body: object, signal };
    return this.call("update", resource, { ...object.metadata, subresource }, request);
  }

  /** A JSON merge patch (RFC 7386): lists are replaced whole, and null removes a field. */
  patch<T = KubeObject>(
    resource: Resource,
    reference: ObjectReference,
    patch: object,
    { signal, fieldManager }: WriteOptions = {},
  ): Promise<T> {
    const request = { method: "PATCH", contentType: "application/merge-patch+json", query: { fieldManager } };
    return this.call("patch", resource, reference, { ...request, body: patch, signal });
  }

  /** Server-side apply. It takes over the fields that other managers have changed. */
  apply<T extends KubeObject>(
    resource: Resource,
    object: T,
    { signal, fieldManager, subresource }: Cancellable & { readonly fieldManager: string; subresource?: string },
  ): Promise<T> {
    const body = { apiVersion: resource.apiVersion, kind: resource.kind, ...object };
    const query = { fieldManager, force: "true" };
    const request = { method: "PATCH", contentType: "application/apply-patch+yaml", query, body, signal };
    return this.call("apply", resource, { ...object.metadata, subresource }, request);
  }

  async delete(resource: Resource, reference: ObjectReference, { signal }: Cancellable = {}): Promise<void> {
    await this.call("delete", resource, reference, { method: "DELETE", signal });
  }

  /** Hands over the objects one at a time, as they arrive, and returns the resource version of the list. */
  async list<T = KubeObject>(resource: Resource, options: ListOptions, onItem: (object: T) => void): Promise<string> {
    const { notOlderThan: resourceVersion, isWhole } = options;
    // Many servers take a limit beside a version as a reason to read etcd.
    const limit = resourceVersion || isWhole ? undefined : String(PAGE_ITEMS);
    let page = await this.page(collectionRequest("list", resource, options, { resourceVersion, limit }), onItem);
    while (page.continue) {
      const token = page.continue;
      const request = collectionRequest("list", resource, options, { limit, continue: token });
      // A busy server would otherwise cost us the pages so far, and itself the work of giving them again.
      page = await this.page({ ...request, isRetried: true }, onItem);
      if (page.continue === token) throw new ApiError("expired", request.action, "the same page keeps coming");
    }
    return page.resourceVersion;
  }

  /** The resource version that a list would have now. */
  async currentVersion(resource: Resource, scope: Scope & Cancellable): Promise<string> {
    // With a label selector the server might read every object to find its one item.
    const request = collectionRequest("list", resource, { ...scope, labelSelector: undefined }, { limit: "1" });
    return (await this.page(request, () => {})).resourceVersion;
  }

  /** One watch, from `resourceVersion` until the server ends it. */
  watch<T = KubeObject>(
    resource: Resource,
    scope: Scope & Cancellable & { readonly resourceVersion: string; readonly onOpen?: () => void },
    onEvent: (event: WatchEvent<T>) => void,
  ): Promise<void> {
    const request = collectionRequest("watch", resource, scope, {
      watch: "true",
      allowWatchBookmarks: "true",
      resourceVersion: scope.resourceVersion,
      timeoutSeconds: String(this.watchSeconds),
    });
    return this.transport.exchange(request, (body) => {
      scope.onOpen?.();
      return readItems<WatchEvent<T> | ErrorEvent>(body, new JsonSplitter("watch"), scope, (event) => {
        if (!event.object) throw new SyntaxError("it is not a watch event");
        if (event.type === "ERROR") throw refusal(request.action, event.object);
        requireMetadata(event.object);
        onEvent(event);
      });
    });
  }

  /** Has the connection switched to another protocol (RFC 9110 §7.8). From then on it is the caller's to close. */
  upgrade(request: ApiRequest): Promise<Duplex> {
    return this.transport.exchange(request, async (response) => {
      if (response.statusCode === 101) return response.socket;
      response.destroy();
      throw new SyntaxError("it does not switch protocols");
    });
  }

  /** Drops all connections. */
  close(): void {
    this.transport.close();
  }

  private page<T>(request: ApiRequest, onItem: (object: T) => void): Promise<ListMetadata> {
    return this.transport.exchange(request, async (body) => {
      const splitter = new JsonSplitter("list");
      const least = request.query?.resourceVersion ?? ANY_VERSION;
      let isChecked = least === ANY_VERSION;
      /** Only of a server that sends the version after the items, as it does for custom resources. */
      const held: T[] = [];
      await readItems<T>(body, splitter, request, (object) => {
        requireMetadata(object);
        if (!isChecked && held.length === 0) {
          const version = LIST_VERSION.exec(splitter.envelope())?.[1];
          requireNotOlder(request.action, version, least);
          isChecked = version !== undefined;
        }
        if (isChecked) onItem(object);
        else held.push(object);
      });
      const metadata = metadataOf(splitter.envelope());
      requireNotOlder(request.action, metadata.resourceVersion, least);
      await eachInTurns(held, (object) => {
        request.signal?.throwIfAborted();
        onItem(object);
      });
      return metadata;
    });
  }

  private call<T>(
    verb: string,
    resource: Resource,
    reference: ObjectReference,
    request: Omit<ApiRequest, "action" | "path"> & { readonly path?: string },
  ): Promise<T> {
    const action = `${verb} ${resource.kind} ${keyOf(reference)}`;
    const whole = { action, path: pathOf(resource, reference), ...request };
    return this.transport.exchange(whole, async (body) => JSON.parse(await readWhole(body)));
  }
}

function collectionRequest(
  verb: string,
  resource: Resource,
  { namespace, labelSelector, fieldSelector, signal }: Scope & Cancellable,
  query: ApiRequest["query"],
): ApiRequest {
  return {
    action: `${verb} ${qualifiedName(resource)}`,
    method: "GET",
    path: pathOf(resource, { namespace }),
    query: { labelSelector, fieldSelector, ...query },
    signal,
  };
}

function metadataOf(envelope: string): ListMetadata {
  const { metadata, items } = Object(JSON.parse(envelope));
  if (typeof metadata?.resourceVersion === "string") return metadata;
  if (metadata && items) return { ...metadata, resourceVersion: "" };
  // Taken for an empty list, such a reply would make the consumer forget everything.
  throw new SyntaxError("it is not a list of objects");
}

function requireMetadata(object: unknown): void {
  if (!(object as Partial<KubeObject>).metadata) throw new SyntaxError("an object has no metadata");
}

/** While this waits for its next turn the body is not read, so TCP holds the server back. */
async function readItems<T>(
  body: AsyncIterable<Buffer>,
  splitter: JsonSplitter,
  { signal }: Cancellable,
  onItem: (item: T) => void,
): Promise<void> {
  for await (const chunk of body) {
    for (const text of splitter.split(chunk)) {
      signal?.throwIfAborted();
      onItem(JSON.parse(text));
      if (isTurnOver()) await nextTurn();
    }
  }
  signal?.throwIfAborted();
}
