// Whether our image can run in the container that is written for the server.
import { basename, resolve } from "node:path";
import type { ConfigMaps } from "../../installation/config-maps.ts";
import type { ServerContainer } from "../../installation/servers.ts";
import type { FieldPath } from "../../manifests/yaml.ts";
import { InputError } from "../../text/input-error.ts";
import { quote } from "../../text/printable.ts";
import { suggest } from "../../text/suggest.ts";
import { type Argument, flagsOf, mayRun } from "../command-line.ts";
import { type Finding, findingIn, type Severity } from "../finding.ts";
import { PROBES, USE_ENDPOINTS } from "./probes.ts";

const NODE_CACHE =
  "it is a flag of NodeLocal DNSCache, whose interface, packet rules and Corefile template Portolan does not make: keep that image";
const KLOG = 'remove it; the log goes to standard output, and "log" and "debug" in the Corefile add to it';
const REMOVE_COMMAND = 'remove "command", and give the flags as "args"';
const USE_INIT = "do that in an init container";
const USE_LAMEDUCK = 'use "lameduck" in health, or the "sleep" hook';

/** Those of other programs in the same place. Any other flag that the server refuses is reported too. */
const OTHER_FLAGS = new Map([
  ...`basecorefile corefile health-port interfacename kubednscm localip metrics-listen-address reloadwithsignal
  setupebtables setupinterface setupiptables skipteardown syncinterval upstreamsvc`
    .split(/\s+/)
    .map((flag) => [flag, NODE_CACHE] as const),
  ..."alsologtostderr log log_backtrace_at log_dir logtostderr stderrthreshold v vmodule"
    .split(" ")
    .map((flag) => [flag, KLOG] as const),
  ["cpu", 'remove it; the container\'s CPU limit and "multisocket" decide that'],
]);

export function inContainer(
  server: ServerContainer,
  path: FieldPath,
  severity: Severity,
  problem: string,
  fix: string,
): Finding {
  return findingIn(server.workload, [...server.containerPath, ...path], { severity, rule: "container", problem, fix });
}

export function* missingPrograms(server: ServerContainer): Iterable<Finding> {
  const { container } = server;
  const { postStart, preStop } = container.lifecycle;
  const uses = [
    { path: [], command: container.command, effect: "the container cannot start", fix: REMOVE_COMMAND },
    ...PROBES.map(([probe, effect]) => ({
      path: [probe, "exec"],
      ...container[probe]?.exec,
      effect,
      fix: USE_ENDPOINTS,
    })),
    { path: ["lifecycle", "postStart", "exec"], ...postStart?.exec, effect: "the container is killed", fix: USE_INIT },
    { path: ["lifecycle", "preStop", "exec"], ...preStop?.exec, effect: "the hook fails", fix: USE_LAMEDUCK },
  ];
  for (const { path, command: [program] = [], effect, fix } of uses) {
    if (program === undefined || mayRun(program, server)) continue;
    const problem = `Portolan's image has no ${quote(program)}, so ${effect}`;
    yield inContainer(server, [...path, "command"], path[1] === "preStop" ? "warning" : "error", problem, fix);
  }
}

export function* refusedFlags(
  server: ServerContainer,
  all: readonly Argument[],
  skip: (what: string) => void,
): Iterable<Finding> {
  for (const argument of all) {
    const { words, path, reading } = argument;
    const flag = (words[0] as string).replace(/=.*/s, "");
    const advice = OTHER_FLAGS.get(flag.replace(/^--?/, ""));
    const flags = flagsOf(argument);
    if (advice) {
      const problem = `Portolan has no flag ${quote(flag)}, so the server will not start`;
      yield inContainer(server, path, "error", problem, advice);
    } else if (reading instanceof InputError) {
      const fix = /\s/.test(flag)
        ? "give the flag and its value as two items"
        : 'correct or remove it; "portolan -help" lists the flags';
      const problem = `the server will not start with ${quote(words.join(" "))}: ${reading.message}`;
      yield inContainer(server, path, "error", problem, fix);
    } else if (!flags) skip(`the argument ${quote(words.join(" "))}, whose value only the Pod knows`);
    else if (flags.help || flags.version || flags.plugins) {
      yield inContainer(server, path, "error", `with ${quote(flag)} the server prints and exits`, "remove it");
    }
  }
}

export function* missingVolumes(server: ServerContainer, configMaps: ConfigMaps): Iterable<Finding> {
  const { workload, pod, container } = server;
  if (container.volumeMounts.length === 0 && configMaps.holdCorefile(pod, workload)) {
    // No error, since an image that is built on ours may have one.
    const problem = "the Pod has a volume with a Corefile, but this container does not mount it";
    yield inContainer(server, ["volumeMounts"], "warning", problem, 'list the volume under its "volumeMounts"');
  }
  // An excerpt may leave out its volumes, and a StatefulSet has more in its claims.
  const names = workload.kind === "StatefulSet" ? [] : pod.volumes.map(({ name }) => name);
  const known = new Set(names);
  for (const [at, { name }] of container.volumeMounts.entries()) {
    if (known.size === 0 || known.has(name)) continue;
    const problem = `the Pod has no volume ${quote(name)}, so Kubernetes refuses the workload`;
    yield inContainer(server, ["volumeMounts", at, "name"], "error", problem, suggest(name, names));
  }
}

/** The Corefile and the modules that the flags name. */
export function* missingFiles(server: ServerContainer, all: readonly Argument[]): Iterable<Finding> {
  const { container, files, corefile } = server;
  const pathOf = (file: string): string => resolve("/", container.workingDir, file);
  for (const argument of all) {
    const [module] = flagsOf(argument)?.load ?? [];
    if (!module || !/^\.{0,2}\//.test(module) || files.entries.has(pathOf(module)) || files.mayExist(pathOf(module)))
      continue;
    const problem = `the volume has no ${pathOf(module)}, so the server will not start`;
    const fix = `add the key ${quote(basename(module))} to its ConfigMap`;
    yield inContainer(server, argument.path, "error", problem, fix);
  }

  if (all.some(({ reading }) => !reading)) return;
  const argument = all.findLast((each) => flagsOf(each)?.conf !== undefined);
  const conf = pathOf((argument && flagsOf(argument)?.conf) ?? "Corefile");
  const isElsewhere = corefile !== undefined && !files.isMounted(conf);
  if (files.entries.has(conf) || (files.mayExist(conf) && !isElsewhere)) return;
  const fix = corefile ? `write "-conf" and "${corefile}" in args` : "mount a Corefile there";
  if (argument)
    yield inContainer(server, argument.path, "error", `no volume holds ${conf}, so the server will not start`, fix);
  else if (all.every(flagsOf)) {
    const problem = `without -conf the server looks for ${conf}, finds none, and answers every query with "whoami"`;
    yield inContainer(server, ["args"], "warning", problem, fix);
  }
}
