import type { Awaitable, Resource } from "./plugin.ts";

export interface Lease<Value> {
  readonly value: Value;
  release(): Promise<void>;
}

/** Things that two loads hold at once during a reload: each is opened for its first holder and closed after its last. */
export class SharedResources {
  private readonly held = new Map<string, { opened: Promise<Resource>; holders: number }>();

  async acquire<Value extends Resource>(key: string, open: () => Awaitable<Value>): Promise<Lease<Value>> {
    const entry = this.held.get(key) ?? { opened: (async () => open())(), holders: 0 };
    this.held.set(key, entry);
    entry.holders++;
    const wasLast = (): boolean => --entry.holders === 0 && this.held.delete(key);
    try {
      const value = (await entry.opened) as Value;
      return {
        value,
        async release() {
          if (wasLast()) await value.close?.();
        },
      };
    } catch (error) {
      wasLast();
      throw error;
    }
  }
}
