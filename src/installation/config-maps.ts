import { dirname, join, relative } from "node:path";
import * as v from "valibot";
import type { ImportFiles } from "../corefile/files.ts";
import type { Position } from "../corefile/syntax.ts";
import { isBuiltIn, type Manifest, validate } from "../manifests/manifest.ts";
import type { Container, PodSpec } from "./pod-spec.ts";

/** One key of a ConfigMap. */
export interface ConfigMapKey {
  readonly configMap: Manifest;
  readonly key: string;
}

/** Where every distribution puts the Corefile, and where k3s and AKS put `coredns-custom`. */
const USUAL_FOLDER = "/etc/coredns";
export const USUAL_CUSTOM_FOLDER = "/etc/coredns/custom";
export const USUAL_COREFILE = "/etc/coredns/Corefile";

export class ConfigMaps {
  private readonly all: readonly Manifest[];

  constructor(manifests: readonly Manifest[]) {
    this.all = manifests.filter((manifest) => manifest.kind === "ConfigMap" && isBuiltIn(manifest));
  }

  corefiles(): ConfigMapKey[] {
    return this.all.flatMap(entriesOf).filter(isCorefile);
  }

  /** The keys of the ConfigMap that `user` means by `name`. Undefined if it was not supplied. */
  entries(name: string, user: Manifest): ConfigMapKey[] | undefined {
    const named = this.all.filter((candidate) => candidate.name === name && mayShareNamespace(candidate, user));
    const found = named.findLast(({ namespace }) => namespace === user.namespace) ?? named.at(-1);
    return found && entriesOf(found);
  }

  /** What a container's volumes hold. */
  mountedIn(container: Container, { volumes }: PodSpec, workload: Manifest): MountedFiles {
    const entries = new Map<string, ConfigMapKey>();
    const knownFolders = new Map<string, boolean>();
    for (const { name, mountPath, subPath } of container.volumeMounts) {
      const volume = volumes.find((candidate) => candidate.name === name);
      const sources = volume?.projected?.sources ?? [{ configMap: volume?.configMap }];
      const supplied = sources.map(({ configMap }) => configMap && this.entries(configMap.name, workload));
      knownFolders.set(join(mountPath, "/"), supplied.every(Boolean));
      for (const [index, { configMap }] of sources.entries()) {
        for (const entry of supplied[index] ?? []) {
          const paths = configMap?.items?.filter(({ key }) => key === entry.key).map(({ path }) => path) ?? [entry.key];
          for (const path of paths.map((inVolume) => relative(join("/", subPath), join("/", inVolume)))) {
            if (!path.startsWith("..")) entries.set(join(mountPath, path), entry);
          }
        }
      }
    }
    return new MountedFiles(entries, knownFolders);
  }

  /** For a Corefile whose workload was not supplied. */
  mountedAsUsual({ configMap }: ConfigMapKey): MountedFiles {
    const under = (folder: string, entries: readonly ConfigMapKey[] = []): [string, ConfigMapKey][] =>
      entries.map((entry) => [join(folder, entry.key), entry]);
    const custom = this.entries(`${configMap.name}-custom`, configMap);
    return new MountedFiles(
      new Map([...under(USUAL_FOLDER, entriesOf(configMap)), ...under(USUAL_CUSTOM_FOLDER, custom)]),
      new Map(),
    );
  }
}

/** The part of a Pod's file system that comes from ConfigMaps. */
export class MountedFiles implements ImportFiles {
  constructor(
    readonly entries: ReadonlyMap<string, ConfigMapKey>,
    /** For each mount point, whether all of its content is known. */
    private readonly knownFolders: ReadonlyMap<string, boolean>,
  ) {}

  read(file: string): string | undefined {
    const entry = this.entries.get(join(file));
    return entry && textOf(entry);
  }

  list(folder: string): string[] {
    const below = [...this.entries.keys()].map((path) => relative(folder, path).split("/")[0] as string);
    return [...new Set(below)].filter((name) => name !== ".." && name !== "");
  }

  mayExist(file: string): boolean {
    for (let folder = file; folder !== dirname(folder); folder = dirname(folder)) {
      const isKnown = this.knownFolders.get(join(folder, "/"));
      if (isKnown !== undefined) return !isKnown;
    }
    return true;
  }

  /** Turns places in the Pod's files, those inside its messages too, into the places that the user wrote. */
  relocate<Finding extends Position & { readonly problem: string; readonly fix: string }>(finding: Finding): Finding {
    const inText = (text: string): string =>
      text.replace(/(?<=[ (])(\/[^\s:]+):(\d+)/g, (_, file, line) => {
        const { at } = this.origin({ file, line: Number(line) });
        return `${at.file}:${at.line}`;
      });
    const { at, remark } = this.origin(finding);
    return { ...finding, ...at, problem: inText(finding.problem) + remark, fix: inText(finding.fix) };
  }

  private origin({ file, line }: Position): { at: Position; remark: string } {
    const entry = this.entries.get(join(file));
    const position = entry?.configMap.locate(["data", entry.key]);
    if (!entry || !position) return { at: { file, line }, remark: "" };
    // In JSON, and in the quoted strings that kubectl sometimes prints, the lines of the text are not the file's.
    return position.textLine > position.line
      ? { at: { file: entry.configMap.file, line: position.textLine + line - 1 }, remark: "" }
      : { at: { file: entry.configMap.file, line: position.line }, remark: ` (line ${line} of ${entry.key})` };
  }
}

export function textOf({ configMap, key }: ConfigMapKey): string {
  return validate(configMap, v.string(), ["data", key]);
}

export function isCorefile({ key }: ConfigMapKey): boolean {
  return key === "Corefile";
}

/** An object without a namespace gets one when it is applied. */
export function mayShareNamespace(some: Manifest, other: Manifest): boolean {
  return some.namespace === undefined || other.namespace === undefined || some.namespace === other.namespace;
}

function entriesOf(configMap: Manifest): ConfigMapKey[] {
  const data = validate(configMap, v.optional(v.record(v.string(), v.unknown()), {}), ["data"]);
  return Object.keys(data).map((key) => ({ configMap, key }));
}
