import {
  noArguments,
  oneArgument,
  onlyOne,
  readArguments,
  readChoice,
  readDuration,
  readInteger,
  readOptions,
} from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import { firstArgument, readClampedDuration, withoutSpareWords } from "../../corefile/leniency.ts";
import type { Directive, Line, Position, Token } from "../../corefile/syntax.ts";
import { type BlockInfo, readFallthrough, readZones } from "../../corefile/zones.ts";
import { isWithin, type LowerName } from "../../dns/name.ts";
import { IN_ADDR_ARPA, IP6_ARPA } from "../../dns/reverse.ts";
import { parseSelector } from "../../kube/selector.ts";
import { messageOf, quote } from "../../text/printable.ts";
import { type IsolationOptions, readIsolation } from "./isolation-options.ts";

export interface KubernetesOptions {
  readonly at: Position;
  readonly zones: readonly LowerName[];
  /** The zone of PTR targets. */
  primaryZone: LowerName;
  /** Those of `zones` that show ServiceImports in place of Services. */
  multicluster: readonly LowerName[];
  kubeconfig?: { readonly file: string; readonly context: string | undefined };
  endpoint?: string;
  tls?: { readonly cert: string; readonly key: string; readonly ca: string };
  manifests?: string;
  snapshot?: { readonly path: string; readonly maxAgeMs: number };
  limits: { qps?: number; burst?: number; maxInFlight?: number };
  startupTimeoutMs: number;
  ttl: number;
  pods: "disabled" | "insecure" | "verified";
  /** Empty for all. */
  namespaces: string[];
  namespaceLabels: string;
  labels: string;
  endpoints: boolean;
  endpointPodNames: boolean;
  ignoreEmptyServices: boolean;
  zonal: boolean;
  fallthrough: readonly LowerName[];
  isolation?: IsolationOptions | undefined;
}

const DEFAULT_SNAPSHOT_AGE_MS = 24 * 3600_000;

const EXCLUSIVE_OPTIONS = [
  ["namespaces", "namespace_labels"],
  ["noendpoints", "zonal"],
  ...["kubeconfig", "endpoint", "tls", "snapshot"].map((option) => ["manifests", option]),
];

export function parseKubernetes(directives: readonly Directive[], block: BlockInfo): KubernetesOptions {
  const directive = onlyOne(directives);
  const zones = readZones(directive.args, block);
  const options: KubernetesOptions = {
    at: directive.name,
    zones,
    primaryZone: primaryZoneOf(zones, directive.name),
    multicluster: [],
    limits: {},
    startupTimeoutMs: 5000,
    ttl: 5,
    pods: "disabled",
    namespaces: [],
    namespaceLabels: "",
    labels: "",
    endpoints: true,
    endpointPodNames: false,
    ignoreEmptyServices: false,
    zonal: false,
    fallthrough: [],
  };
  const retired = ({ name }: Line): void => {
    const problem = `the option ${quote(name.text)} is retired and has no effect, and CoreDNS refuses it`;
    block.warn({ at: name, problem, suggestion: "delete it", rule: "retired-option" });
  };
  const isolationLines: Line[] = [];
  const ofIsolation = (line: Line): number => isolationLines.push(line);
  readOptions(directive, {
    kubeconfig(line) {
      const [file, context] = readArguments(line, { min: 1, max: 2 });
      options.kubeconfig = { file: file.text, context: context?.text };
    },
    endpoint(line) {
      const [first, second] = readArguments(line, { min: 1 });
      options.endpoint = first.text;
      if (second) block.warn({ at: second, problem: "only the first endpoint is used", suggestion: "remove the rest" });
    },
    tls(line) {
      const [cert, key, ca] = readArguments(line, { min: 3, max: 3 });
      options.tls = { cert: cert.text, key: key.text, ca: ca.text };
    },
    snapshot(line) {
      const [path, maxAge] = readArguments(line, { min: 1, max: 2 });
      const maxAgeMs = maxAge ? readDuration(maxAge, { minMs: 1000 }) : DEFAULT_SNAPSHOT_AGE_MS;
      options.snapshot = { path: path.text, maxAgeMs };
    },
    manifests: (line) => (options.manifests = oneArgument(line).text),
    apiserver_qps: (line) => (options.limits.qps = readRate(oneArgument(line))),
    apiserver_burst: (line) => (options.limits.burst = readInteger(oneArgument(line))),
    apiserver_max_inflight: (line) => (options.limits.maxInFlight = readInteger(oneArgument(line))),
    startup_timeout: (line) => (options.startupTimeoutMs = readClampedDuration(firstArgument(line, block), block)),
    ttl: (line) => (options.ttl = readInteger(firstArgument(line, block), { max: 3600 })),
    pods: (line) => (options.pods = readChoice(oneArgument(line), ["disabled", "insecure", "verified"])),
    namespaces: (line) => options.namespaces.push(...readArguments(line, { min: 1 }).map(({ text }) => text)),
    namespace_labels: (line) => (options.namespaceLabels = readSelector(line)),
    labels: (line) => (options.labels = readSelector(line)),
    noendpoints: (line) => (options.endpoints = !noArguments(line)),
    endpoint_pod_names: (line) => (options.endpointPodNames = noArguments(line)),
    ignore(line) {
      const [what] = withoutSpareWords(line, 1, block).args;
      if (what) options.ignoreEmptyServices = Boolean(readChoice(what, ["empty_service"]));
      else block.warn({ at: line.name, problem: "ignore names nothing", suggestion: 'add "empty_service"' });
    },
    zonal: (line) => (options.zonal = noArguments(line)),
    multicluster(line) {
      if (line.args.length > 0) options.multicluster = readOwnZones(line, zones, block);
      else block.warn({ at: line.name, problem: "multicluster names no zone", suggestion: 'add "clusterset.local"' });
    },
    fallthrough: (line) => (options.fallthrough = readFallthrough(line, block)),
    isolate: ofIsolation,
    isolate_shared: ofIsolation,
    isolate_trusted: ofIsolation,
    upstream: retired,
    resyncperiod: retired,
    transfer({ name }) {
      const suggestion = 'use the transfer plugin: a directive of its own, with "to" in its braces';
      throw new ConfigError(name, 'the option "transfer" is retired', suggestion, "retired-option");
    },
  });
  refuseConflicts(directive);
  options.isolation = readIsolation(isolationLines, options.pods === "verified");
  // A PTR record names a Service, which a multicluster zone does not have.
  if (options.multicluster.includes(options.primaryZone)) {
    const isFit = (zone: LowerName): boolean =>
      !options.multicluster.includes(zone) && !isWithin(zone, IN_ADDR_ARPA) && !isWithin(zone, IP6_ARPA);
    options.primaryZone = zones.find(isFit) ?? options.primaryZone;
  }
  return options;
}

function primaryZoneOf(zones: readonly LowerName[], at: Position): LowerName {
  const primary = zones.find((zone) => ![IN_ADDR_ARPA, IP6_ARPA].some((tree) => zone !== tree && isWithin(zone, tree)));
  if (primary) return primary;
  throw new ConfigError(at, "non-reverse zone name must be used", 'add the cluster domain, such as "cluster.local"');
}

function readOwnZones({ args }: Line, own: readonly LowerName[], block: BlockInfo): LowerName[] {
  return args.flatMap((token) => {
    const zones = readZones([token], block);
    if (zones.every((zone) => own.includes(zone))) return zones;
    const problem = `kubernetes is not authoritative for the multicluster zone ${quote(token.text)}`;
    throw new ConfigError(token, problem, 'add it to the zones after "kubernetes"');
  });
}

function refuseConflicts({ options }: Directive): void {
  for (const pair of EXCLUSIVE_OPTIONS) {
    const [one, other] = pair.map((text) => options.find(({ name }) => name.text === text)?.name);
    if (one && other) throw new ConfigError(other, `${one.text} and ${other.text} cannot both be set`, "remove one");
  }
}

function readRate(token: Token): number {
  const rate = Number(token.text || Number.NaN);
  if (Number.isFinite(rate) && rate >= 0) return rate;
  throw new ConfigError(token, `${quote(token.text)} is not a rate`, 'write requests per second, like "5" or "0.5"');
}

function readSelector(line: Line): string {
  const text = readArguments(line, { min: 1 })
    .map((token) => token.text)
    .join(" ");
  try {
    parseSelector(text);
    return text;
  } catch (error) {
    throw new ConfigError(line.name, messageOf(error), 'write a selector like "app=web,tier in (front, back)"');
  }
}
