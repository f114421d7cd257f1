import type { KubeObject } from "./resources.ts";

export interface EndpointSlice extends KubeObject {
  readonly endpoints?:
    | readonly {
        readonly addresses: readonly string[];
        readonly conditions?: { readonly ready?: boolean };
        readonly targetRef?: { readonly name?: string };
      }[]
    | null;
}

/** Selects the slices of one Service. */
export function slicesOf(service: string): string {
  return `kubernetes.io/service-name=${service}`;
}

/** The names of the Pods that get a Service's traffic. An endpoint that is no Pod goes by its address. */
export function readyPods(slices: readonly EndpointSlice[]): string[] {
  // The API asks that an unknown state be taken for ready.
  const ready = slices.flatMap(({ endpoints }) => endpoints ?? []).filter((each) => each.conditions?.ready !== false);
  return [...new Set(ready.map(({ targetRef, addresses }) => targetRef?.name ?? addresses.join()))];
}
