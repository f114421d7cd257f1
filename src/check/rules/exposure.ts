// What lets a client past the limits that the Corefile sets for it.
import type { Complaint, Token } from "../../corefile/syntax.ts";
import { describe } from "../../installation/installation.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import { isNodeCache, type ServerContainer } from "../../installation/servers.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { type Finding, findingIn } from "../finding.ts";
import { directiveOf, optionOf, where } from "./block.ts";
import { isOnLoopback, listenersOf, type Survey } from "./survey.ts";

const GAP = "isolation-gap";
/** These go by the client's address. */
const GUARDS = ["acl", "view", "transfer"];

/** The block's `isolate`, even if its line was refused. */
export function isolateOf(block: PlannedBlock): Token | undefined {
  const kubernetes = directiveOf(block, "kubernetes");
  return kubernetes && optionOf(kubernetes, "isolate")?.name;
}

export function* unisolatedCluster({ blocks }: Survey): Iterable<Complaint> {
  const isolated = new Map(blocks.filter(isolateOf).map((block) => [clusterOf(block), isolateOf(block)]));
  for (const block of blocks) {
    const kubernetes = pluginOf(block, "kubernetes");
    const isolate = kubernetes && !isolateOf(block) && isolated.get(clusterOf(block));
    // Whoever limits a block's clients or its Namespaces has chosen what they may see.
    const isLimited = isOnLoopback(block) || directiveOf(block, "view") || directiveOf(block, "acl");
    if (!isolate || isLimited || kubernetes.options.namespaces.length > 0) continue;
    yield {
      at: kubernetes.directives[0].name,
      rule: GAP,
      problem: `this kubernetes shows every client the Namespaces that the isolate at ${where(isolate)} hides`,
      suggestion: "give it the same isolate lines, or keep tenants from this block with acl",
    };
  }
}

/** Equal for blocks that read the same cluster. */
function clusterOf(block: PlannedBlock): string {
  const { kubeconfig, endpoint, manifests } = pluginOf(block, "kubernetes")?.options ?? {};
  return JSON.stringify([kubeconfig, endpoint, manifests]);
}

/** `servers` are those whose own Corefile does not isolate, in a cluster where another's does. */
export function* nodeCacheBesideIsolate(servers: readonly ServerContainer[]): Iterable<Finding> {
  for (const { workload, containerPath } of servers.filter(({ container }) => isNodeCache(container))) {
    yield findingIn(workload, containerPath, {
      severity: "warning",
      rule: GAP,
      problem: `${describe(workload)} asks for all the Pods of its Node, so under isolate they see every Namespace if the Node is trusted, and not even their own if it is not`,
      fix: "remove the node cache, or point the kubelets at the DNS Service and keep Pods from the cache",
    });
  }
}

/** A listener reads headers for all of its blocks. */
export function* openProxyproto({ blocks, listeners }: Survey): Iterable<Complaint> {
  const guardOf = (block: PlannedBlock): Token | undefined =>
    isolateOf(block) ?? GUARDS.map((name) => directiveOf(block, name)?.name).find(Boolean);
  const guards = new Map([...listeners].map(([label, members]) => [label, [...members].map(guardOf).find(Boolean)]));
  for (const block of blocks) {
    const proxyproto = pluginOf(block, "proxyproto");
    if (!proxyproto || isOnLoopback(block)) continue;
    const { otherwise, allowed } = proxyproto.options;
    if (otherwise !== "use" && allowed.every(({ prefixBits }) => prefixBits > 0)) continue;
    const guard = listenersOf(block).flatMap((label) => guards.get(label) ?? [])[0];
    if (!guard) continue;
    yield {
      at: proxyproto.directives[0].name,
      rule: "open-proxyproto",
      problem: `proxyproto believes every peer, so any client can claim an address that the ${guard.text} at ${where(guard)} trusts`,
      suggestion: 'name only your proxies after "allow", and remove any "default use"',
    };
  }
}
