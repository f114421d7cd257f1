// The files that a Corefile names, as far as the supplied manifests tell of them.
import { basename, resolve } from "node:path";
import { MountedFiles } from "../installation/config-maps.ts";
import type { ServerContainer } from "../installation/servers.ts";

export type PodFile =
  | { readonly state: "supplied"; readonly bytes: Buffer }
  /** Its whole volume was supplied, and lacks it. */
  | { readonly state: "absent" }
  /** The container has no volume there. `namesake` is a file of that name that it has elsewhere. */
  | { readonly state: "unmounted"; readonly namesake: string | undefined }
  /** `system` is what the image or the kubelet gives every Pod. */
  | { readonly state: "unseen" | "system" };

const SYSTEM_FILE = /^\/(etc\/(hosts|resolv\.conf)$|(etc\/ssl|dev|proc|(var\/)?run\/secrets)\/)/;

export class PodVolumes {
  private readonly byName: ReadonlyMap<string, string>;

  /** Without `server`, the files are only taken to lie in their usual folders. */
  constructor(
    readonly files: MountedFiles,
    private readonly server: ServerContainer | undefined,
    private readonly workingDir = server?.container.workingDir ?? "/",
  ) {
    this.byName = new Map(Array.from(server ? files.entries.keys() : [], (path) => [basename(path), path]));
  }

  /** For a Corefile on disk that comes without a workload. No file of this machine is read. */
  static none(): PodVolumes {
    return new PodVolumes(new MountedFiles(new Map(), new Map()), undefined, process.cwd());
  }

  /** Each part is taken from the one before it, and the first from the server's folder. */
  resolve(...parts: string[]): string {
    return resolve("/", this.workingDir, ...parts);
  }

  find(path: string): PodFile {
    const { files } = this;
    const bytes = files.readBytes(path);
    if (bytes) return { state: "supplied", bytes };
    if (!files.mayExist(path)) return { state: "absent" };
    if (files.isMounted(path)) return { state: "unseen" };
    if (SYSTEM_FILE.test(path)) return { state: "system" };
    // An excerpt of a workload may leave out its volumes.
    if (!this.server?.container.volumeMounts.length) return { state: "unseen" };
    return { state: "unmounted", namesake: this.byName.get(basename(path)) };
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
