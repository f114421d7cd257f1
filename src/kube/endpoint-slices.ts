import type { KubeObject } from "./resources.ts";

export const SERVICE_NAME_LABEL = "kubernetes.io/service-name";

export interface EndpointSlice extends KubeObject {
  readonly addressType?: string;
  readonly endpoints?:
    | readonly {
        readonly addresses: readonly string[];
        readonly conditions?: { readonly ready?: boolean };
        readonly targetRef?: { readonly kind?: string; readonly name?: string };
      }[]
    | null;
}

/** Selects the slices of one Service. */
export function slicesOf(service: string): string {
  return `${SERVICE_NAME_LABEL}=${service}`;
}

/** The names of the Pods that get a Service's traffic. An endpoint that is no Pod goes by its address. */
export function readyPods(slices: readonly EndpointSlice[]): string[] {
  // The API asks that an unknown state be taken for ready.
  const ready = slices.flatMap(({ endpoints }) => endpoints ?? []).filter((each) => each.conditions?.ready !== false);
  return [...new Set(ready.map(({ targetRef, addresses }) => targetRef?.name ?? addresses.join()))];
}
