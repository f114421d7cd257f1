import { resolve } from "node:path";
import { namespaceOf } from "../../cluster/entries.ts";
import { noOptions, readArguments } from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import type { Token } from "../../corefile/syntax.ts";
import { readZones } from "../../corefile/zones.ts";
import { isWithin, type LowerName, ROOT } from "../../dns/name.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import { isMissingFile } from "../../files/read.ts";
import { readResolvConf } from "../../net/resolv-conf.ts";
import type { BuiltInContext } from "../../server/context.ts";
import { perRoute } from "../../server/handler.ts";
import { SYSTEM_RESOLV_CONF } from "../../server/host.ts";
import type { Plugin } from "../../server/plugin.ts";
import type { Query } from "../../server/query.ts";
import { messageOf, quote } from "../../text/printable.ts";
import { CLUSTER } from "../kubernetes/cluster.ts";
import { SVC } from "../kubernetes/names.ts";
import { walkSearchPath } from "./walk.ts";

interface AutopathOptions {
  readonly zones: readonly LowerName[];
  /** `@kubernetes`, or the path of a resolv.conf. */
  readonly source: Token;
}

/** The suffixes that the client will try, ending in the root. Empty if they are not known. */
type SearchPath = (query: Query) => readonly LowerName[];

const KUBERNETES = "@kubernetes";
const UNKNOWN: readonly LowerName[] = [];

export const autopath: Plugin<AutopathOptions> = {
  name: "autopath",
  isRepeatable: true,
  parse(directives, block) {
    const all = directives.map((directive) => {
      const args = readArguments(noOptions(directive), { min: 1 });
      const source = args.pop() as Token;
      if (source.text.startsWith("@") && source.text !== KUBERNETES) {
        const problem = `${quote(source.text)} gives no search path, so autopath does nothing`;
        block.warn({ at: source, problem, suggestion: `write ${KUBERNETES}, or a file`, rule: "syntax" });
      }
      return { source, zones: readZones(args, block) };
    });
    // As in CoreDNS, the last of several counts.
    return all.at(-1) as AutopathOptions;
  },
  create({ zones, source }, context) {
    if (source.text.startsWith("@") && source.text !== KUBERNETES) return undefined;
    const covered = new ZoneSet(zones);
    const fixedPath = source.text === KUBERNETES ? undefined : [...readSearchList(source, context), ROOT];
    const successes = context.metrics.counter({
      name: "coredns_autopath_success_total",
      help: "Queries answered by walking the client's search path.",
      labels: ["server"],
    });
    const successesOf = perRoute(({ server }) => successes.with(server));
    return (next) => {
      const pathOf: SearchPath = fixedPath ? () => fixedPath : podSearchPath(context);
      return (query) => {
        const path = covered.covers(query.name) ? pathOf(query) : UNKNOWN;
        const first = path[0];
        if (path.length < 2 || !first || query.name === first || !isWithin(query.name, first)) return next(query);
        return walkSearchPath(query, path, next, successesOf(query));
      };
    };
  },
};

function readSearchList(file: Token, context: BuiltInContext): readonly LowerName[] {
  // As in CoreDNS, `root` does not apply.
  const path = resolve(context.host.directory, file.text);
  try {
    return readResolvConf(path === SYSTEM_RESOLV_CONF ? context.host.resolvConf : context.resolvePath(path)).search;
  } catch (error) {
    throw new ConfigError(file, messageOf(error), `name a resolv.conf that can be read, or write ${KUBERNETES}`);
  }
}

/** What the kubelet gives a Pod under `ClusterFirst`. The node's own search list is taken to be this server's. */
function podSearchPath(context: BuiltInContext): SearchPath {
  const [cluster] = context.find(CLUSTER);
  if (!cluster) return () => UNKNOWN;
  const zones = new ZoneSet(cluster.options.zones);
  const rest = [...nodeSearchList(context), ROOT];
  return ({ name, client }) => {
    const zone = zones.match(name);
    const pod = zone && cluster.clientPod(client.address);
    return pod ? ([namespaceOf(pod.key) + SVC + zone, SVC + zone, zone, ...rest] as LowerName[]) : UNKNOWN;
  };
}

function nodeSearchList({ host, log }: BuiltInContext): readonly LowerName[] {
  try {
    return readResolvConf(host.resolvConf).search;
  } catch (error) {
    if (!isMissingFile(error)) log.warning(`${messageOf(error)}; the node's search domains are not tried`);
    return [];
  }
}
