import { resolve } from "node:path";
import type { ApiSource, ApiSourceOptions } from "../../cluster/api-source.ts";
import { publish, replicaSource } from "../../cluster/replica.ts";
import type { Snapshots } from "../../cluster/snapshots.ts";
import type { ClusterSource, Selection } from "../../cluster/source.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { Closable } from "../../server/shared.ts";
import { InputError } from "../../text/input-error.ts";
import { CLUSTER } from "./cluster.ts";
import { type CredentialOptions, openCredentials } from "./credentials.ts";
import { programmingObserver, requestObserver } from "./metrics.ts";
import type { KubernetesOptions } from "./options.ts";
import { startWithin, untilComplete } from "./start.ts";

/** All that tells one source from another, with absolute paths. Options that only shape answers are not part of it. */
type SourceSettings = CredentialOptions &
  Pick<KubernetesOptions, "manifests" | "limits"> & { readonly selection: Selection };

interface OpenSource {
  readonly source: ClusterSource;
  /** The same, if it is an API server. */
  readonly api?: ApiSource;
}

export function selectionOf(options: KubernetesOptions): Selection {
  const { labels, namespaceLabels, endpoints, pods, endpointPodNames, multicluster, isolation } = options;
  return {
    ...{ labels, namespaceLabels, endpoints, pods: pods === "verified", podNames: endpointPodNames },
    ...(multicluster.length > 0 && { imports: true }),
    ...(isolation && { tenantLabel: isolation.label }),
  };
}

/** One source serves all blocks and loads that describe it alike. The load does not serve until it has started. */
export async function sharedSource(options: KubernetesOptions, context: BuiltInContext): Promise<ClusterSource> {
  const { role } = context;
  const settings = settingsOf(options, context);
  const key = JSON.stringify(settings);
  if (role === "worker") {
    const replica = await context.shared(key, () => replicaSource(key));
    context.onStart(() => replica.untilJoined(context.signal));
    return replica;
  }
  const { snapshot } = options;
  const snapshots = snapshot && (await snapshotsAt(context.resolvePath(snapshot.path), context));
  const { source, api } = await context.shared(key, async () => {
    const opened = await open(settings, options, await restorerOf(key, context), context);
    return closable(opened, role === "primary" ? publish(opened.source.index, key) : undefined);
  });
  context.onStart(() =>
    context.isReload && api?.restoredFromMs === undefined
      ? untilComplete(source, options.zones, context)
      : startWithin(options.startupTimeoutMs, source.index, api?.restoredFromMs, context),
  );
  context.onServing(() => {
    if (api && snapshot) snapshots?.keep({ source: api, selection: settings.selection, maxAgeMs: snapshot.maxAgeMs });
    api?.refresh();
  });
  return source;
}

/** Apart from `sharedSource`: it outlives the load, and must not keep the load's context alive. */
function closable(opened: OpenSource, stopPublishing: (() => void) | undefined): OpenSource & Closable {
  const close = (): unknown => {
    stopPublishing?.();
    return opened.source.close();
  };
  return { ...opened, close };
}

function settingsOf(options: KubernetesOptions, context: BuiltInContext): SourceSettings {
  const { kubeconfig, endpoint, tls, manifests, limits } = options;
  // As in CoreDNS, `root` does not apply to credentials.
  const path = (file: string): string => resolve(context.host.directory, file);
  return {
    kubeconfig: kubeconfig && { ...kubeconfig, file: path(kubeconfig.file) },
    endpoint,
    tls: tls && { cert: path(tls.cert), key: path(tls.key), ca: path(tls.ca) },
    manifests: manifests === undefined ? undefined : context.resolvePath(manifests),
    limits,
    selection: selectionOf(options),
  };
}

/** Shared by path alone, so that the file has one writer whichever source it follows. */
async function snapshotsAt(path: string, context: BuiltInContext): Promise<Snapshots> {
  const { Snapshots } = await import("../../cluster/snapshots.ts");
  return context.shared(`snapshot ${path}`, () => new Snapshots(path, context.log));
}

/** The first block to name a source opens it, but the snapshot may be that of a later one. */
async function restorerOf(key: string, context: BuiltInContext): Promise<ApiSourceOptions["restore"]> {
  const none = async (): Promise<undefined> => undefined;
  const replaced = context.findInReplaced(CLUSTER);
  // What serves is newer than any snapshot, unless it has never had the cluster's data.
  const isUnsynced = replaced.length > 0 && replaced.every(({ index }) => !index.isComplete);
  if (context.isReload && !isUnsynced) return none;
  for (const use of context.uses()) {
    const options = use.options as KubernetesOptions;
    const { snapshot } = options;
    if (!snapshot || JSON.stringify(settingsOf(options, context)) !== key) continue;
    const snapshots = await snapshotsAt(use.resolvePath(snapshot.path), context);
    const subject = { selection: selectionOf(options), maxAgeMs: snapshot.maxAgeMs };
    return (index, credentials) => snapshots.restore(index, credentials, subject);
  }
  return none;
}

async function open(
  settings: SourceSettings,
  { at }: KubernetesOptions,
  restore: ApiSourceOptions["restore"],
  { log, metrics, host, findInReplaced }: BuiltInContext,
): Promise<OpenSource> {
  const { manifests, selection, limits } = settings;
  if (manifests !== undefined) {
    const { ManifestSource } = await import("../../cluster/manifest-source.ts");
    const replaced = findInReplaced(CLUSTER).map(({ source }) => source);
    return { source: await ManifestSource.open(manifests, selection, log, replaced) };
  }
  const { ApiSource } = await import("../../cluster/api-source.ts");
  const api = await ApiSource.open({
    selection,
    log,
    client: { ...limits, onRequest: requestObserver(metrics) },
    onSliceEvent: programmingObserver(metrics),
    openCredentials: () => openCredentials(settings, host.env),
    restore,
  }).catch((error) => {
    if (!(error instanceof InputError)) throw error;
    const suggestion = 'kubernetes needs a Pod\'s credentials, "kubeconfig", "endpoint" or "manifests"';
    throw new ConfigError(at, error.message, suggestion);
  });
  return { source: api, api };
}
