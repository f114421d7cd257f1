import { DISK } from "../corefile/files.ts";
import type { Manifest } from "../manifests/manifest.ts";
import type { Environment } from "../text/environment.ts";
import { type ConfigMapKey, ConfigMaps, type MountedFiles, textOf, USUAL_COREFILE } from "./config-maps.ts";
import { mayShareNamespace } from "./namespaced.ts";
import type { OfflineCorefile } from "./offline-parse.ts";
import { findServers, type ServerContainer } from "./servers.ts";

export interface CheckInputs {
  /** A Corefile on disk. It is checked as that of the servers among the manifests. */
  readonly conf?: { readonly file: string; readonly text: string } | undefined;
  readonly manifests: readonly Manifest[];
  /** Stands in for the environment of a server whose workload was not supplied. */
  readonly env: Environment;
}

/** A Corefile and, if it is known, the container that runs it. */
export interface CheckedCorefile {
  readonly source: OfflineCorefile;
  /** The ConfigMaps that its text may come from. */
  readonly mounted: MountedFiles | undefined;
  readonly server: ServerContainer | undefined;
}

/** Pairs Corefiles with servers. Those servers that are left without one are `unmatched`. */
export function findSubjects({ conf, manifests, env }: CheckInputs): {
  subjects: CheckedCorefile[];
  unmatched: ServerContainer[];
} {
  const configMaps = new ConfigMaps(manifests);
  const servers = findServers(manifests, configMaps);
  const subjects: CheckedCorefile[] = [];
  const environmentOf = (server: ServerContainer | undefined): Pick<OfflineCorefile, "env" | "mayBeSet"> =>
    server ? { env: server.env, mayBeSet: server.mayBeSet } : { env, mayBeSet: () => true };
  const addMounted = (
    files: MountedFiles,
    file: string,
    entry: ConfigMapKey,
    server: ServerContainer | undefined,
  ): void => {
    const mayExist = (path: string): boolean => files.mayExist(path);
    subjects.push({
      source: { text: textOf(entry), file, files, mayExist, ...environmentOf(server) },
      mounted: files,
      server,
    });
  };

  const claimed = new Set<Manifest>();
  for (const server of servers) {
    const entry = server.corefile === undefined ? undefined : server.files.entries.get(server.corefile);
    if (!server.corefile || !entry) continue;
    addMounted(server.files, server.corefile, entry, server);
    claimed.add(entry.configMap);
  }

  const bare = servers.filter(({ corefile }) => corefile === undefined);
  // An excerpt of a workload may leave out its volumes.
  const excerpts = bare.filter(({ container }) => container.volumeMounts.length === 0);
  for (const entry of configMaps.corefiles().filter(({ configMap }) => !claimed.has(configMap))) {
    const users = excerpts.filter(({ workload }) => mayShareNamespace(workload, entry.configMap));
    const files = configMaps.mountedAsUsual(entry);
    for (const server of orNone(conf ? [] : users)) addMounted(files, USUAL_COREFILE, entry, server);
  }

  if (conf) {
    for (const server of orNone(bare.length > 0 ? bare : servers)) {
      const source = { ...conf, files: DISK, mayExist: () => true, ...environmentOf(server) };
      subjects.push({ source, mounted: undefined, server });
    }
  }
  const matched = new Set(subjects.map(({ server }) => server));
  return { subjects, unmatched: bare.filter((server) => !matched.has(server)) };
}

function orNone(servers: readonly ServerContainer[]): readonly (ServerContainer | undefined)[] {
  return servers.length > 0 ? servers : [undefined];
}
