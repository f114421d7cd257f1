// A resolver tries a name under each domain of its search list before it tries it as it is. The server sees neither the
// list nor the name that was meant, so both are inferred: from the client's other queries, or else from a name's shape.
import { type NameRow, total } from "./tally.ts";

export interface SearchMiss extends NameRow {
  /** The name that the program looked up, without a final dot. */
  readonly meant: string;
  /** The name that it is after, as the Service's is for `web.shop`. */
  readonly target: string;
}

/** The endings by which an outside name is known when its own query is not at hand. Likely namespaces are left out. */
const USUAL_ENDINGS = [
  ..."com net org io edu gov info biz xyz arpa example invalid local lan".split(" "),
  ..."au br ca ch cn co de es fr in jp me nl ru se tv uk".split(" "),
];
/** As in `example.com.ec2.internal.`, where the search domain is the node's. */
const UNDER_NODE_DOMAIN = /^(.+?\.(?:com|net|org))(?:\.[^.]+){2,}\.$/;
/** Of the misses of a whole walk, which has three domains of the cluster and seldom more of the node. */
const MIN_CLUSTER_SHARE = 0.25;
/** `HOST.SERVICE.NAMESPACE` is the longest name below `svc`, but for those of ports. */
const MAX_CLUSTER_LABELS = 3;
/** A client may make up any number of them. */
const MAX_CLUSTER_DOMAINS = 8;

/**
 * The rows of one sender that were wasted on its search list. A lookup of a Service that does not exist walks the list
 * too, but is left out, as no change to the list would mend it.
 */
export function findSearchMisses(rows: readonly NameRow[]): SearchMiss[] {
  const denied = rows.filter(({ rcode }) => rcode === "NXDOMAIN");
  const missing = new Set(denied.map(({ name }) => name));
  const existing = new Set(rows.filter(({ rcode }) => rcode === "NOERROR").map(({ name }) => name));
  const domains = clusterDomainsIn(rows);
  const endings = ["", ...domains.flatMap((domain) => [`svc.${domain}`, domain])];
  const outsideEndings = outsideEndingsIn([...existing], domains);
  const misses = denied.flatMap((row) => {
    for (const meant of stemsOf(row.name)) {
      const target = endings.map((ending) => `${meant}.${ending}`).find((name) => existing.has(name));
      if (target) return { ...row, meant, target };
    }
    const meant = guessMeant(row.name, domains, outsideEndings);
    const [, service] = /^(.+?\.svc)\../.exec(row.name) ?? [];
    const isMissingService =
      service && meant?.startsWith(service) && domains.some((domain) => missing.has(`${service}.${domain}`));
    return meant && !isMissingService ? { ...row, meant, target: `${meant}.` } : [];
  });
  // The node's search domains come after the cluster's. Without those, `a.com.blocklist.org.` is meant as it is.
  const inCluster = misses.filter(({ name }) => domainOf(name, domains));
  if (total(inCluster) >= total(misses) * MIN_CLUSTER_SHARE) return misses;
  return misses.filter(({ name, target }) => domainOf(name, domains) || existing.has(target));
}

/** Of many different names a server keeps a sample, in which a miss seldom meets its own answer, but meets its like. */
function outsideEndingsIn(existing: readonly string[], domains: readonly string[]): Set<string> {
  const seen = existing.filter((name) => !domainOf(name, domains)).map((name) => name.split(".").at(-2) ?? "");
  const namespaces = new Set(existing.map((name) => /\.([^.]+)\.svc\./.exec(name)?.[1]));
  return new Set([...USUAL_ENDINGS, ...seen].filter((ending) => !namespaces.has(ending)));
}

function domainOf(name: string, domains: readonly string[]): string | undefined {
  return domains.find((domain) => name.endsWith(`.${domain}`));
}

/** What follows `svc` in the names is the cluster's domain. */
function clusterDomainsIn(rows: readonly NameRow[]): string[] {
  const seen = rows.flatMap(({ name }) => /^.+\.svc\.(.+)$/.exec(name)?.[1] ?? []);
  const all = [...new Set(["cluster.local.", ...seen])].slice(0, MAX_CLUSTER_DOMAINS);
  // A full name under a further search domain gives more than the domain.
  return all.filter((domain) => !all.some((other) => other !== domain && domain.startsWith(other)));
}

/** All that could be left of a name without a search domain, longest first. */
function stemsOf(name: string): string[] {
  const labels = name.split(".").slice(0, -1);
  return labels.slice(1).map((_, at) => labels.slice(0, -1 - at).join("."));
}

function guessMeant(name: string, domains: readonly string[], outsideEndings: ReadonlySet<string>): string | undefined {
  const domain = domainOf(name, domains);
  if (!domain) return UNDER_NODE_DOMAIN.exec(name)?.[1];
  const below = name.slice(0, -domain.length - 1);
  const stem = below.replace(/\.(svc|pod)$/, "");
  // Below `svc`, the last label may be the client's namespace.
  const stems = below.endsWith(".svc") ? [stem.replace(/\.[^.]*$/, ""), stem] : [stem];
  const outside = stems.findLast((one) => one.includes(".") && outsideEndings.has(one.replace(/.*\./, "")));
  if (outside || stem.startsWith("_")) return outside;
  return stem.split(".").length > MAX_CLUSTER_LABELS ? stems[0] : undefined;
}
