import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { PluginEntry } from "../server/plugin.ts";
import { InputError } from "../text/input-error.ts";
import { messageOf, printable, quote } from "../text/printable.ts";
import { BUILT_IN_PLUGINS } from "./index.ts";

/** The built-in plugins, and in their places those of each module: a path or a package, as seen from `directory`. */
export async function withUserPlugins(modules: readonly string[], directory: string): Promise<readonly PluginEntry[]> {
  if (modules.length === 0) return BUILT_IN_PLUGINS;
  const { withUserPlugin } = await import("./user-plugin.ts");
  let entries = BUILT_IN_PLUGINS;
  for (const module of modules) {
    try {
      const exported = await importDefault(module, directory);
      for (const plugin of [exported].flat()) entries = withUserPlugin(entries, plugin);
    } catch (cause) {
      throw new InputError(`cannot load ${quote(module)}: ${printable(messageOf(cause))}`, { cause });
    }
  }
  return entries;
}

async function importDefault(module: string, directory: string): Promise<unknown> {
  const url = await locate(module, directory);
  (await import("./lend-library.ts")).lendLibrary(url);
  const { default: exported } = await import(url);
  // TypeScript's CommonJS output keeps the default export one level down.
  const value = exported?.__esModule ? exported.default : exported;
  if (value === undefined) throw new Error('it has no default export; end it with "export default" and the plugin');
  return value;
}

async function locate(module: string, directory: string): Promise<string> {
  const path = resolve(directory, module);
  const isPath = /^\.{0,2}\//.test(module) || (/\.[cm]?js$/.test(module) && existsSync(path));
  if (isPath && !existsSync(path)) throw new Error(`there is no file ${path}`);
  // Node's own import.meta.resolve can start only from this file, and require.resolve misses ESM-only packages.
  const { moduleResolve } = await import("import-meta-resolve");
  const specifier = isPath ? pathToFileURL(path).href : module;
  try {
    return moduleResolve(specifier, pathToFileURL(join(directory, "/")), new Set(["node", "import"])).href;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ERR_UNSUPPORTED_DIR_IMPORT") throw new Error("it is a folder; name the module's file");
    if (code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new Error(`there is no such file or installed package in ${directory}; install it there, or give a path`);
  }
}
