import type { Capability } from "./capabilities.ts";
import { composeChain, type Link } from "./chain.ts";
import type { Handler } from "./handler.ts";
import type { PlannedBlock } from "./plan.ts";

/** A server block in one load: its plugins as they are created, and what they offer one another. */
export class Block {
  readonly links: Link[] = [];
  private readonly provided = new Map<Capability<unknown>, unknown[]>();
  private composed: Handler | undefined = undefined;

  constructor(readonly planned: PlannedBlock) {}

  /** Not to be read until every plugin of the load has been created. */
  get handler(): Handler {
    this.composed ??= composeChain(this.links);
    return this.composed;
  }

  provide<Value>(capability: Capability<Value>, value: Value): void {
    this.provided.set(capability, [...this.find(capability), value]);
  }

  find<Value>(capability: Capability<Value>): readonly Value[] {
    return (this.provided.get(capability) ?? []) as Value[];
  }
}
