import type { KubeObject, ObjectMetadata } from "../kube/resources.ts";
import type { CommandLine } from "../manifests/container-flags.ts";

export interface Owner {
  readonly kind: string;
  readonly name: string;
}

export interface OwnedObject extends KubeObject {
  readonly metadata: ObjectMetadata & {
    readonly creationTimestamp?: string;
    readonly ownerReferences?: readonly (Owner & { readonly controller?: boolean })[];
  };
}

/** The fields that these commands read. */
export interface Pod extends OwnedObject {
  readonly spec: {
    readonly nodeName?: string;
    readonly hostNetwork?: boolean;
    readonly containers: readonly (CommandLine & { readonly image?: string })[];
  };
  readonly status?: {
    readonly phase?: string;
    readonly podIP?: string;
    readonly podIPs?: readonly { readonly ip: string }[];
    readonly hostIP?: string;
    readonly hostIPs?: readonly { readonly ip: string }[];
    readonly containerStatuses?: readonly { readonly state?: { terminated?: { readonly finishedAt?: string } } }[];
  };
}

/** Such a Pod still shows its address, which may be another's by now. */
export function hasFinished({ status }: Pod): boolean {
  return status?.phase === "Succeeded" || status?.phase === "Failed";
}

export function controllerOf({ metadata: { ownerReferences: owners = [] } }: OwnedObject): Owner | undefined {
  const owner = owners.find(({ controller }) => controller) ?? owners[0];
  // A static Pod is owned by its Node, which is no workload.
  return owner && owner.kind !== "Node" ? { kind: owner.kind, name: owner.name } : undefined;
}
