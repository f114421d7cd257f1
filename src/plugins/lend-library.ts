import { readFileSync } from "node:fs";
import Module from "node:module";
import { moduleResolve } from "import-meta-resolve";
import { holdYoungGenerations } from "../memory/heap-growth.ts";
import { libraryFile, resolveSync } from "./module-hooks.ts";

/** What Node's types of release 20 leave out. */
interface Loader {
  /** Since Node 22.15. */
  registerHooks?(hooks: { resolve: typeof resolveSync }): void;
  _resolveFilename(specifier: string, ...rest: unknown[]): string;
}

let isLent = false;

/** Lets the module at `url`, and any later one in this thread, import "portolan" with nothing installed beside it. */
export function lendLibrary(url: string): void {
  if (isLent || !mayNeedHooks(url)) return;
  isLent = true;
  const loader = Module as unknown as Loader;
  if (loader.registerHooks) loader.registerHooks({ resolve: resolveSync });
  else registerOlderHooks(loader);
}

/** Where hooks cost a thread, a plugin that has its own copy, or imports only from Node, is spared it. */
function mayNeedHooks(url: string): boolean {
  if ("registerHooks" in Module) return true;
  if (!url.startsWith("file:") || hasOwnCopy(url)) return false;
  const mayImport = /\b(from|import)\s*["'](?!node:)|\b(import|require)\s*\((?!["']node:)|createRequire/;
  return url.endsWith(".js") || mayImport.test(readFileSync(new URL(url), "utf8"));
}

function hasOwnCopy(url: string): boolean {
  try {
    return Boolean(moduleResolve("portolan", new URL(url), new Set(["node", "import"])));
  } catch {
    return false;
  }
}

/** Those of Node 20.6 run in a thread of their own, and do not see `require`. */
function registerOlderHooks(loader: Loader): void {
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
