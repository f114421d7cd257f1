import Module from "node:module";
import { holdYoungGenerations } from "../memory/heap-growth.ts";
import { libraryFile, resolveSync } from "./module-hooks.ts";

/** What Node's types of release 20 leave out. */
interface Loader {
  /** Since Node 22.15. */
  registerHooks?(hooks: { resolve: typeof resolveSync }): void;
  _resolveFilename(specifier: string, ...rest: unknown[]): string;
}

let isLent = false;

/** From now on a module in this thread can import "portolan" with nothing installed beside it. */
export function lendLibrary(): void {
  if (isLent) return;
  isLent = true;
  const loader = Module as unknown as Loader;
  if (loader.registerHooks) {
    loader.registerHooks({ resolve: resolveSync });
    return;
  }
  // The older hooks, since Node 20.6, cost a thread and do not see `require`.
  Module.register?.("#module-hooks", import.meta.url);
  // Node 20 resets the growth factor whenever it makes a heap.
  holdYoungGenerations();
  const resolveFilename = loader._resolveFilename.bind(loader);
  loader._resolveFilename = (specifier, ...rest) => {
    try {
      return resolveFilename(specifier, ...rest);
    } catch (error) {
      return libraryFile(specifier, error);
    }
  };
}
