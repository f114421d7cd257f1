import { fieldAt, type Manifest, podSpecPath } from "../manifests/manifest.ts";

/**
 * Leaves out the Pods and ReplicaSets that only repeat a template, as `kubectl get all` prints them: one for each
 * node, and one for each past version. If their owner was not supplied, the first that runs stands for it.
 */
export function withoutCopies(manifests: readonly Manifest[]): Manifest[] {
  const keyOf = (kind: unknown, name: unknown, { namespace }: Manifest): string =>
    JSON.stringify([kind, name, namespace]);
  const known = new Set(manifests.filter(podSpecPath).map((each) => keyOf(each.kind, each.name, each)));
  return manifests.filter((manifest) => {
    const owner = fieldAt(manifest.object, ["metadata", "ownerReferences", 0]);
    if (!owner || (manifest.kind !== "Pod" && manifest.kind !== "ReplicaSet")) return true;
    if (fieldAt(manifest.object, ["spec", "replicas"]) === 0) return false;
    const key = keyOf(fieldAt(owner, ["kind"]), fieldAt(owner, ["name"]), manifest);
    const isFirst = !known.has(key);
    known.add(key);
    return isFirst;
  });
}
