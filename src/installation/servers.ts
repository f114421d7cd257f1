import { basename, resolve } from "node:path";
import { type PortRemap, parsePort, parseRemap } from "../corefile/keys.ts";
import type { Ip } from "../dns/ip.ts";
import { flagValue } from "../manifests/container-flags.ts";
import { type Manifest, ofKind, podSpecPath, validate } from "../manifests/manifest.ts";
import type { FieldPath } from "../manifests/yaml.ts";
import { type ConfigMaps, isCorefile, type MountedFiles, USUAL_FOLDER } from "./config-maps.ts";
import { type ContainerEnvironment, environmentOf, expand } from "./container-env.ts";
import { type Front, Fronts } from "./fronts.ts";
import { type Container, POD_SPEC, type PodSpec } from "./pod-spec.ts";

/** A container that runs CoreDNS or Portolan. */
export interface ServerContainer extends ContainerEnvironment {
  readonly workload: Manifest;
  readonly pod: PodSpec;
  readonly container: Container;
  readonly containerPath: FieldPath;
  /** False if all that marks it is a mounted Corefile or the end of its name, which a helper may have too. */
  readonly isCertain: boolean;
  readonly files: MountedFiles;
  /** Its Corefile among `files`. Undefined if the ConfigMap was not supplied. */
  readonly corefile: string | undefined;
  readonly dnsPort: number | undefined;
  readonly remap: PortRemap | undefined;
  readonly fronts: readonly Front[];
  /** Those of the Services in front of it. */
  readonly addresses: readonly Ip[];
}

const SERVER_NAMES = ["coredns", "portolan", "node-cache"];
const SERVER_NAME = new RegExp(`(^|[/-])(${SERVER_NAMES.join("|")})(:|@|$)`);
/** With one of these on its command line, our image serves no DNS. */
const TOOLS = [
  "operator",
  "publish",
  "handover",
  "check",
  "compare",
  "explain",
  "env",
  "resolv-conf",
  "top",
  "tail",
  "cache",
  "profile",
];

export function findServers(manifests: readonly Manifest[], configMaps: ConfigMaps): ServerContainer[] {
  const fronts = new Fronts(ofKind(manifests, "Service"));
  return manifests.flatMap((workload) => {
    const path = podSpecPath(workload);
    if (!path) return [];
    const pod = validate(workload, POD_SPEC, path);
    const hasCorefile = configMaps.holdCorefile(pod, workload);
    const hasNamedServer = pod.containers.some((each) => isNamedServer(each) && !isTool(each));
    return pod.containers.flatMap((container, index): ServerContainer | [] => {
      const writtenConf = flagValue(container, "conf");
      const isNamed = isNamedServer(container);
      // Exporters, reloaders and backups read the Corefile too.
      const mayBeHelper = hasNamedServer || writtenConf === undefined;
      if (!isNamed && mayBeHelper && runsOtherProgram(container)) return [];
      const looksLikeOne = isNamed || SERVER_NAME.test(container.name) || writtenConf?.includes("Corefile");
      if (!(looksLikeOne || hasCorefile) || isTool(container)) return [];
      const files = configMaps.mountedIn(container, pod, workload);
      // NodeLocal DNSCache mounts a template, and writes the file that `-conf` names from it.
      const mounted = [...files.entries].find(([, entry]) => isCorefile(entry))?.[0];
      if (!looksLikeOne && !(mounted && (writtenConf ?? pod.containers.length === 1))) return [];

      const environment = environmentOf(container, workload, configMaps);
      const args = [...container.command, ...container.args].map((word) => expand(word, environment) ?? word);
      const flag = (name: string): string | undefined => flagValue({ args }, name);
      const inFront = fronts.of(workload, path, pod);
      const named = resolve("/", container.workingDir, flag("conf") ?? "Corefile");
      return {
        workload,
        pod,
        container,
        containerPath: [...path, "containers", index],
        isCertain: isNamed || writtenConf !== undefined,
        files,
        corefile: files.entries.has(named) ? named : mounted,
        dnsPort: parsePort(flag("dns.port") ?? flag("p") ?? ""),
        remap: parseRemap(flag("dns.remap") ?? ""),
        ...environment,
        fronts: inFront,
        addresses: inFront.flatMap(({ addresses }) => addresses),
      };
    });
  });
}

/** Such a server ends by itself, and has no clients. */
export function isTrial(container: Container): boolean {
  return runsSubcommand(container, ["trial"]);
}

/** NodeLocal DNSCache. */
export function isNodeCache({ name, image }: Container): boolean {
  return [name, image].some((text) => SERVER_NAME.exec(text)?.[2] === "node-cache");
}

export function isServerProgram(program: string): boolean {
  return SERVER_NAMES.includes(basename(program, ".js"));
}

/** Those that the Pod's other containers declare. */
export function sidecarPortsOf({ pod, container }: ServerContainer): Set<number> {
  const others = [...pod.containers, ...pod.initContainers].filter((each) => each !== container);
  return new Set(others.flatMap(({ ports }) => ports.map(({ containerPort }) => containerPort)));
}

function isNamedServer({ name, image }: Container): boolean {
  return SERVER_NAME.test(image) || SERVER_NAMES.includes(name);
}

/** A shell's script counts by the programs that it names. */
function runsOtherProgram({ command, args }: Container): boolean {
  const words = [...command, ...args].flatMap((word) => word.split(/\s+/));
  // The folder of the Corefile has the server's name too.
  return command.length > 0 && !words.some((word) => isServerProgram(word) && !word.includes(USUAL_FOLDER));
}

function isTool(container: Container): boolean {
  const { command, args } = container;
  const runsNode = basename(command[0] ?? "") === "node";
  const runsOtherScript = runsNode && ![...command, ...args].some((word) => word.includes("portolan"));
  return runsOtherScript || runsSubcommand(container, TOOLS);
}

/** It may follow Node's flags and a script. A word after a flag is that flag's value. */
function runsSubcommand({ command, args }: Container, names: readonly string[]): boolean {
  const words = [...command.slice(1), ...args];
  return words.some((word, at) => names.includes(word) && !/^-[^=]*$/.test(words[at - 1] ?? ""));
}
