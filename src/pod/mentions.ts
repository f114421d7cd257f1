import { type ConfigMapKey, type ConfigMaps, textOf } from "../installation/config-maps.ts";
import { type Container, POD_SPEC, type PodSpec } from "../installation/pod-spec.ts";
import { isTrial } from "../installation/servers.ts";
import { type Manifest, podSpecPath, validate } from "../manifests/manifest.ts";
import type { FieldPath } from "../manifests/yaml.ts";
import { quote } from "../text/printable.ts";
import { countDots } from "./lookup/resolver.ts";

/** A Service's name in a container's environment or command line. */
export interface Mention {
  readonly name: string;
  /** The field of the workload that holds it, or that leads to it. */
  readonly path: FieldPath;
  /** The ConfigMap and key that hold it, if the workload does not. */
  readonly origin?: string | undefined;
}

/** Kubernetes puts a variable's value in place of `$(NAME)`. */
const HOST_LIKE = /(?:[\w.-]|\$\(\w+\))+/g;
/** NAME.NAMESPACE.svc, alone or with what looks like a cluster's domain. `api.eu.svc.example.com` is not one. */
const SERVICE_NAME = /^([^.]+\.){2,}svc(\.(cluster|k8s|kube|\$\().*|\..*local\.?)?$/i;
const MAX_NAME_CHARACTERS = 254;
/** Variables and flags whose names are compared, never looked up. Every kube-apiserver has some. */
const ONLY_COMPARED = /(no.?proxy|service.?account.?(issuer|jwks.?uri)|audiences?|tls.?server.?name)$/i;

const ANY_NAME = -1;

type HeldName = { readonly name: string; readonly entry: ConfigMapKey };

export class MentionFinder {
  /** SERVICE.NAMESPACE of each one that was supplied. */
  private readonly shortNames: ReadonlySet<string>;
  private readonly namesByConfigMap = new Map<Manifest, Map<number, readonly HeldName[]>>();
  private readonly namesByKey = new Map<ConfigMapKey, readonly HeldName[]>();

  constructor(
    services: readonly Manifest[],
    private readonly configMaps: ConfigMaps,
    /** Those that the supplied Corefiles serve. */
    private readonly clusterDomains: ReadonlySet<string>,
  ) {
    this.shortNames = new Set(services.map(({ name, namespace = "default" }) => `${name}.${namespace}`));
  }

  /** With `ndots`, only the names that need the search list, and have too many dots to be tried with it first. */
  *mentionsIn(workload: Manifest, ndots = ANY_NAME): Iterable<Mention> {
    const specPath = podSpecPath(workload) ?? [];
    const pod = validate(workload, POD_SPEC, specPath);
    const aliases = new Set(pod.hostAliases.flatMap(({ hostnames }) => hostnames));
    for (const mention of this.inPod(pod, specPath, workload, ndots)) {
      if (fits(mention.name, ndots) && !aliases.has(mention.name)) yield mention;
    }
  }

  private *inPod(pod: PodSpec, specPath: FieldPath, workload: Manifest, ndots: number): Iterable<Mention> {
    for (const list of ["initContainers", "containers"] as const) {
      for (const [index, container] of pod[list].entries()) {
        const path = [...specPath, list, index];
        yield* this.inEnvironment(container, path, workload, ndots);
        // `portolan trial` asks its own server for its probes, never the Pod's resolver.
        const probeFlag = isTrial(container) ? "--probe" : undefined;
        for (const field of ["command", "args"] as const) {
          const words = container[field];
          for (const [at, word] of words.entries()) {
            const flag = flagOf(word, words[at - 1]);
            if (flag !== probeFlag && !ONLY_COMPARED.test(flag)) yield* this.inText(word, [...path, field, at]);
          }
        }
      }
    }
  }

  private *inEnvironment(
    { env, envFrom }: Container,
    path: FieldPath,
    workload: Manifest,
    ndots: number,
  ): Iterable<Mention> {
    for (const [at, { name, value, valueFrom }] of env.entries()) {
      if (ONLY_COMPARED.test(name)) continue;
      yield* this.inText(value, [...path, "env", at, "value"]);
      const source = valueFrom?.configMapKeyRef;
      const entry = source && this.configMaps.entry(source.name, source.key, workload);
      for (const held of entry ? this.inKey(entry) : []) yield mentionOf(held, [...path, "env", at, "valueFrom"]);
    }
    const overridden = new Set(env.map(({ name }) => name));
    for (const [at, { prefix, configMapRef }] of envFrom.entries()) {
      for (const held of configMapRef ? this.inConfigMap(configMapRef.name, workload, ndots) : []) {
        const variable = prefix + held.entry.key;
        if (!overridden.has(variable) && !ONLY_COMPARED.test(variable)) yield mentionOf(held, [...path, "envFrom", at]);
      }
    }
  }

  /** Many workloads may read one large ConfigMap, so it is searched once. */
  private inConfigMap(name: string, workload: Manifest, ndots: number): readonly HeldName[] {
    const configMap = this.configMaps.find(name, workload);
    if (!configMap) return [];
    const known = this.namesByConfigMap.get(configMap) ?? new Map<number, readonly HeldName[]>();
    const names =
      known.get(ndots) ??
      (this.configMaps.entries(name, workload) ?? [])
        .flatMap((entry) => this.inKey(entry))
        .filter((held) => fits(held.name, ndots));
    this.namesByConfigMap.set(configMap, known.set(ndots, names));
    return names;
  }

  private inKey(entry: ConfigMapKey): readonly HeldName[] {
    if (entry.isBinary) return [];
    const names = this.namesByKey.get(entry) ?? this.namesIn(textOf(entry)).map((name) => ({ name, entry }));
    this.namesByKey.set(entry, names);
    return names;
  }

  private inText(text: string, path: FieldPath): Mention[] {
    return this.namesIn(text).map((name) => ({ name, path }));
  }

  private namesIn(text: string): string[] {
    return Array.from(text.matchAll(HOST_LIKE)).flatMap(({ 0: word, index }) => {
      const isInPath = text[index - 1] === "/" && text[index - 2] !== "/";
      if (isInPath || word.length > MAX_NAME_CHARACTERS) return [];
      // Before "=" or "@" a word is a setting's name or a user's.
      const mayBeHost = !/[=@]/.test(text[index + word.length] ?? "");
      return this.isLongName(word) || (mayBeHost && this.isShortName(word)) ? word : [];
    });
  }

  private isLongName(word: string): boolean {
    const domain = /^(?:[^.]+\.){2,}svc\.(.+?)\.?$/.exec(word.toLowerCase())?.[1];
    return SERVICE_NAME.test(word) || this.clusterDomains.has(domain ?? "");
  }

  /** SERVICE.NAMESPACE, perhaps after the name of one of its Pods. */
  private isShortName(word: string): boolean {
    const labels = word.toLowerCase().split(".");
    return labels.length <= 3 && this.shortNames.has(labels.slice(-2).join("."));
  }
}

/** The flag whose value a word holds, or nothing. */
function flagOf(word: string, before = ""): string {
  return (word.startsWith("-") ? /^-[\w.-]+(?==)/.exec(word) : /^-[\w.-]+$/.exec(before))?.[0] ?? "";
}

/** Whether `mentionsIn` gives the name for this `ndots`. */
function fits(name: string, ndots: number): boolean {
  return ndots === ANY_NAME || (/\.svc$/i.test(name) && countDots(name) >= ndots);
}

function mentionOf({ name, entry: { configMap, key } }: HeldName, path: FieldPath): Mention {
  return { name, path, origin: `the key ${quote(key)} of ConfigMap ${quote(configMap.name)}` };
}
