import { dirname, join, relative } from "node:path";
import * as v from "valibot";
import type { ImportFiles } from "../corefile/files.ts";
import type { Position } from "../corefile/syntax.ts";
import { type Manifest, ofKind, validate } from "../manifests/manifest.ts";
import type { FieldPath } from "../manifests/yaml.ts";
import { NamespacedObjects } from "./namespaced.ts";
import type { Container, PodSpec, Volume } from "./pod-spec.ts";

/** One key of a ConfigMap. */
export interface ConfigMapKey {
  readonly configMap: Manifest;
  readonly key: string;
  /** Whether it is under `binaryData`. */
  readonly isBinary: boolean;
}

/** Where every distribution puts the Corefile, and where k3s and AKS put `coredns-custom`. */
export const USUAL_FOLDER = "/etc/coredns";
export const USUAL_CUSTOM_FOLDER = "/etc/coredns/custom";
export const USUAL_COREFILE = "/etc/coredns/Corefile";

/** How much of a volume was supplied. An optional ConfigMap that was not supplied most likely does not exist. */
type Knowledge = "whole" | "all-but-optional" | "part";

const VALUE = v.nullish(v.string(), "");
const KEYS = new WeakMap<Manifest, ReadonlyMap<string, ConfigMapKey>>();

export class ConfigMaps {
  private readonly all: readonly Manifest[];
  private readonly named: NamespacedObjects;

  constructor(manifests: readonly Manifest[]) {
    this.all = ofKind(manifests, "ConfigMap");
    this.named = new NamespacedObjects(this.all);
  }

  corefiles(): ConfigMapKey[] {
    return this.all.flatMap(entriesOf).filter(isCorefile);
  }

  /** The ConfigMap that `user` means by `name`. Undefined if it was not supplied. */
  find(name: string, user: Manifest): Manifest | undefined {
    return this.named.find(name, user);
  }

  entries(name: string, user: Manifest): ConfigMapKey[] | undefined {
    const found = this.find(name, user);
    return found && entriesOf(found);
  }

  entry(name: string, key: string, user: Manifest): ConfigMapKey | undefined {
    const found = this.find(name, user);
    return found && keysOf(found).get(key);
  }

  holdCorefile({ volumes }: PodSpec, workload: Manifest): boolean {
    return volumes
      .flatMap(sourcesOf)
      .some(({ configMap }) => configMap && this.entry(configMap.name, "Corefile", workload));
  }

  /** What a container's volumes hold. */
  mountedIn(container: Container, { volumes }: PodSpec, workload: Manifest): MountedFiles {
    const entries = new Map<string, ConfigMapKey>();
    const mountPoints = new Map<string, Knowledge>();
    for (const { name, mountPath, subPath, subPathExpr } of container.volumeMounts) {
      const volume = subPathExpr ? undefined : volumes.find((candidate) => candidate.name === name);
      const sources = volume ? sourcesOf(volume) : [];
      const contents = sources.map(({ configMap }) => this.contentOf(configMap, workload));
      const lacking = sources.filter((_, at) => !contents[at]?.isWhole);
      const isPart = sources.length === 0 || lacking.some(({ configMap }) => !configMap?.optional);
      mountPoints.set(join("/", mountPath, "/"), isPart ? "part" : lacking.length > 0 ? "all-but-optional" : "whole");
      for (const [inVolume, entry] of contents.flatMap(({ files }) => files)) {
        const path = relative(join("/", subPath), join("/", inVolume));
        if (!path.startsWith("..")) entries.set(join("/", mountPath, path), entry);
      }
    }
    return new MountedFiles(entries, mountPoints);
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

  private contentOf(
    source: Volume["configMap"],
    user: Manifest,
  ): { files: [string, ConfigMapKey][]; isWhole: boolean } {
    const configMap = source && this.find(source.name, user);
    if (!source || !configMap) return { files: [], isWhole: false };
    const { items, optional } = source;
    const keys = keysOf(configMap);
    if (items.length === 0) return { files: [...keys], isWhole: true };
    const files = items.flatMap(({ key, path }): [string, ConfigMapKey][] => {
      const entry = keys.get(key);
      return entry ? [[path, entry]] : [];
    });
    // The Pod waits until something adds a key that it needs, as k3s adds NodeHosts.
    return { files, isWhole: optional || files.length === items.length };
  }
}

/** The part of a Pod's file system that comes from ConfigMaps. */
export class MountedFiles implements ImportFiles {
  private readonly listings = new Map<string, readonly string[]>();

  constructor(
    readonly entries: ReadonlyMap<string, ConfigMapKey>,
    private readonly mountPoints: ReadonlyMap<string, Knowledge>,
  ) {}

  read(file: string): string | undefined {
    const entry = this.entries.get(join(file));
    return entry && textOf(entry);
  }

  list(folder: string): readonly string[] {
    const known = this.listings.get(folder);
    if (known) return known;
    const below = [...this.entries.keys()].map((path) => relative(folder, path).split("/")[0] as string);
    const names = [...new Set(below)].filter((name) => name !== ".." && name !== "");
    this.listings.set(folder, names);
    return names;
  }

  readBytes(file: string): Buffer | undefined {
    const entry = this.entries.get(join(file));
    return entry && bytesOf(entry);
  }

  mayExist(file: string): boolean {
    return this.knowledgeOf(file) !== "whole";
  }

  /** Whether the path lies in a volume that is likely to hold more than was supplied. */
  isPartlyUnseen(file: string): boolean {
    return this.knowledgeOf(file) === "part";
  }

  /** Whether the path lies in a volume of any kind. */
  isMounted(file: string): boolean {
    return this.knowledgeOf(file) !== undefined;
  }

  /** Whether YAML has made that line out of several, for want of a `|`. */
  isFoldedAt({ file, line }: Position): boolean {
    const entry = this.entries.get(join(file));
    if (!entry?.configMap.locate(pathOf(entry))?.isFolded) return false;
    // kubectl wraps long quoted strings, and `>` spares indented lines. Both texts keep line breaks of their own.
    const lines = textOf(entry).trimEnd().split("\n");
    return lines.length === 1 || /\s\{ +\S|\S +\}$/.test(lines[line - 1] ?? "");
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

  /** Undefined outside all volumes. */
  private knowledgeOf(file: string): Knowledge | undefined {
    for (let folder = file; folder !== dirname(folder); folder = dirname(folder)) {
      const knowledge = this.mountPoints.get(join(folder, "/"));
      if (knowledge) return knowledge;
    }
    return undefined;
  }

  private origin({ file, line }: Position): { at: Position; remark: string } {
    const entry = this.entries.get(join(file));
    const position = entry?.configMap.locate(pathOf(entry));
    if (!entry || !position) return { at: { file, line }, remark: "" };
    // In JSON, and in the quoted strings that kubectl sometimes prints, the lines of the text are not the file's.
    return position.textLine > position.line && !entry.isBinary
      ? { at: { file: entry.configMap.file, line: position.textLine + line - 1 }, remark: "" }
      : { at: { file: entry.configMap.file, line: position.line }, remark: ` (line ${line} of ${entry.key})` };
  }
}

export function textOf(entry: ConfigMapKey): string {
  return entry.isBinary ? bytesOf(entry).toString() : validate(entry.configMap, VALUE, pathOf(entry));
}

function bytesOf(entry: ConfigMapKey): Buffer {
  return Buffer.from(validate(entry.configMap, VALUE, pathOf(entry)), entry.isBinary ? "base64" : "utf8");
}

function pathOf({ key, isBinary }: ConfigMapKey): FieldPath {
  return [isBinary ? "binaryData" : "data", key];
}

export function isCorefile({ key }: ConfigMapKey): boolean {
  return key === "Corefile";
}

export function sourcesOf(volume: Volume): readonly Pick<Volume, "configMap">[] {
  return volume.projected?.sources ?? [volume];
}

function entriesOf(configMap: Manifest): ConfigMapKey[] {
  return [...keysOf(configMap).values()];
}

function keysOf(configMap: Manifest): ReadonlyMap<string, ConfigMapKey> {
  const known = KEYS.get(configMap);
  if (known) return known;
  const keys = new Map<string, ConfigMapKey>();
  for (const field of ["data", "binaryData"]) {
    const data = validate(configMap, v.nullish(v.record(v.string(), v.unknown()), {}), [field]);
    for (const key of Object.keys(data)) keys.set(key, { configMap, key, isBinary: field !== "data" });
  }
  KEYS.set(configMap, keys);
  return keys;
}
