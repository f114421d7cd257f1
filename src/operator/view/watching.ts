import { setMaxListeners } from "node:events";
import { Informer, type InformerOptions } from "../../controller/informer.ts";
import type { Session } from "../../controller/session.ts";
import { type KubeObject, keyOf, type Resource } from "../../kube/resources.ts";
import type { ServiceReference } from "../resources.ts";

type Selection = Pick<InformerOptions<never, never>, "namespace" | "name" | "labelSelector">;
export type Inform = <T extends KubeObject, Kept>(
  resource: Resource,
  selection: Selection,
  keep: (object: T) => Kept,
) => Informer<T, Kept>;

export function informing(session: Session, onChange: () => void): Inform {
  return (resource, selection, keep) => new Informer(session, resource, { ...selection, keep, onChange });
}

/** Informers about one Service at a time, which cost nothing while there is none. */
export class Following<Informers> {
  current: { readonly reference: ServiceReference; readonly informers: Informers } | undefined;
  #watching = new AbortController();

  constructor(
    private readonly session: Session,
    private readonly onChange: () => void,
    private readonly open: (inform: Inform, reference: ServiceReference) => Informers,
  ) {
    session.signal.addEventListener("abort", () => this.#watching.abort());
  }

  /** Returns whether that is a change. */
  follow(reference: ServiceReference | undefined): boolean {
    const followed = this.current?.reference;
    if ((reference && keyOf(reference)) === (followed && keyOf(followed)) || this.session.signal.aborted) return false;
    this.#watching.abort();
    this.#watching = new AbortController();
    const { signal } = this.#watching;
    setMaxListeners(0, signal);
    const inform = informing({ ...this.session, signal }, this.onChange);
    this.current = reference && { reference, informers: this.open(inform, reference) };
    this.onChange();
    return true;
  }
}

export function whole<T>(object: T): T {
  return object;
}
