// The files that a Corefile names, as far as the supplied manifests tell of them.
import { basename, resolve } from "node:path";
import type { MountedFiles } from "../installation/config-maps.ts";
import type { ServerContainer } from "../installation/servers.ts";

export type PodFile = { readonly path: string } & (
  | { readonly state: "supplied"; readonly bytes: Buffer }
  /** Its whole volume was supplied, and lacks it. */
  | { readonly state: "absent" }
  /** No volume is there, and a file of that name is mounted at `actual`. */
  | { readonly state: "misplaced"; readonly actual: string }
  /** `system` is what the image or the kubelet gives every Pod. */
  | { readonly state: "unseen" | "system" }
);

const SYSTEM_FILE = /^\/(etc\/(hosts|resolv\.conf)$|(etc\/ssl|dev|proc|(var\/)?run\/secrets)\/)/;

export class PodVolumes {
  private readonly byName: ReadonlyMap<string, string>;

  /** Without `server`, the files are only taken to lie in their usual folders. */
  constructor(
    readonly files: MountedFiles,
    private readonly server: ServerContainer | undefined,
  ) {
    this.byName = new Map(Array.from(server ? files.entries.keys() : [], (path) => [basename(path), path]));
  }

  /** Each part is taken from the one before it, and the first from the server's folder. */
  resolve(...parts: string[]): string {
    return resolve("/", this.server?.container.workingDir ?? "", ...parts);
  }

  find(path: string): PodFile {
    const { files } = this;
    const bytes = files.readBytes(path);
    if (bytes) return { path, state: "supplied", bytes };
    if (!files.mayExist(path)) return { path, state: "absent" };
    if (files.isMounted(path)) return { path, state: "unseen" };
    if (SYSTEM_FILE.test(path)) return { path, state: "system" };
    const actual = this.byName.get(basename(path));
    return actual ? { path, state: "misplaced", actual } : { path, state: "unseen" };
  }

  /** The supplied files in a folder and below it, sorted. */
  below(folder: string): string[] {
    return [...this.files.entries.keys()]
      .filter((path) => path === folder || path.startsWith(`${folder}/`.replace("//", "/")))
      .sort();
  }

  isReadOnly(path: string): boolean {
    const container = this.server?.container;
    if (!container || SYSTEM_FILE.test(path)) return false;
    const [mount] = container.volumeMounts
      .filter(({ mountPath }) => `${path}/`.startsWith(`${resolve("/", mountPath)}/`))
      .sort((some, other) => other.mountPath.length - some.mountPath.length);
    return mount ? mount.readOnly || !this.files.mayExist(path) : container.securityContext.readOnlyRootFilesystem;
  }
}
