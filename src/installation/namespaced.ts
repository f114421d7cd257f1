import type { Manifest } from "../manifests/manifest.ts";

/** Objects of one kind by name and namespace. Of two alike the later wins, as when they are applied. */
export class NamespacedObjects {
  private readonly byName = new Map<string, Map<string | undefined, Manifest>>();
  private readonly lastByName = new Map<string, Manifest>();

  constructor(manifests: readonly Manifest[]) {
    for (const manifest of manifests) {
      const { name, namespace } = manifest;
      this.byName.set(name, (this.byName.get(name) ?? new Map()).set(namespace, manifest));
      this.lastByName.set(name, manifest);
    }
  }

  /** The object that `user` means by `name`. */
  find(name: string, { namespace }: Pick<Manifest, "namespace">): Manifest | undefined {
    const named = this.byName.get(name);
    return named?.get(namespace) ?? (namespace === undefined ? this.lastByName.get(name) : named?.get(undefined));
  }
}

/** An object without a namespace gets one when it is applied. */
export function mayShareNamespace(some: Manifest, other: Manifest): boolean {
  return some.namespace === undefined || other.namespace === undefined || some.namespace === other.namespace;
}
