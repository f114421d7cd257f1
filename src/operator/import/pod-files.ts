// What is known of the files that the old Pods read.
import { dirname, join, resolve } from "node:path";
import { ConfigMaps, USUAL_CUSTOM_FOLDER } from "../../installation/config-maps.ts";
import type { Installation } from "../../installation/installation.ts";
import type { PlannedBlock } from "../../server/plan.ts";

export function pathInPod(file: string, { settings }: PlannedBlock, { server }: Installation): string {
  return resolve("/", server?.container.workingDir ?? "", settings.root ?? "", file);
}

export function isMounted(path: string, { server }: Installation): boolean {
  const mounts = server?.container.volumeMounts ?? [];
  return mounts.some(({ mountPath }) => join(path, "/").startsWith(join(mountPath, "/")));
}

/** Whether the Pods may have something at this path that the ConfigMaps at hand do not show. */
export function mayBeUnseen(path: string, installation: Installation): boolean {
  const { server, mounted, manifests, configMap, source } = installation;
  // CoreDNS's image holds nothing but the program and the system's roots.
  if (server?.container.volumeMounts.length) return isMounted(path, installation) && mounted.mayExist(path);
  const folder = dirname(path);
  if (folder === USUAL_CUSTOM_FOLDER) return !new ConfigMaps(manifests).entries(`${configMap.name}-custom`, configMap);
  return !["/", "/dev", dirname(source.file)].includes(folder);
}
