// Node's resolve hook for users' plugins, in both of its forms. On Node 20 this file runs in a thread of its own.
import { readFileSync } from "node:fs";
import { createRequire, type ResolveFnOutput, type ResolveHookContext } from "node:module";
import { pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";

type Next<Result> = (specifier: string, context: ResolveHookContext) => Result;

const LIBRARY = ["portolan", "portolan/testing"];
const NOT_FOUND = ["ERR_MODULE_NOT_FOUND", "MODULE_NOT_FOUND"];

export async function resolve(
  specifier: string,
  context: ResolveHookContext,
  next: Next<Promise<ResolveFnOutput>>,
): Promise<ResolveFnOutput> {
  try {
    return withFormat(await next(specifier, context), context);
  } catch (error) {
    return { url: pathToFileURL(libraryFile(specifier, error)).href, shortCircuit: true };
  }
}

export function resolveSync(
  specifier: string,
  context: ResolveHookContext,
  next: Next<ResolveFnOutput>,
): ResolveFnOutput {
  try {
    return withFormat(next(specifier, context), context);
  } catch (error) {
    return { url: pathToFileURL(libraryFile(specifier, error)).href, shortCircuit: true };
  }
}

/** Our own copy, for a plugin that has none. Throws `error` again if anything else went wrong. */
export function libraryFile(specifier: string, error: unknown): string {
  if (!LIBRARY.includes(specifier) || !NOT_FOUND.includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  // A package may name itself.
  return createRequire(import.meta.url).resolve(specifier);
}

/** Node takes a `.js` file for CommonJS if a package.json somewhere above says so, and before 20.19 if there is none. */
function withFormat(resolved: ResolveFnOutput, { conditions }: ResolveHookContext): ResolveFnOutput {
  const { url, format } = resolved;
  const isLoose = url.startsWith("file:") && url.endsWith(".js") && !url.includes("/node_modules/");
  if (!isLoose || format === "module" || ![...conditions].includes("import")) return resolved;
  return isCommonJs(readFileSync(new URL(url), "utf8")) ? resolved : { ...resolved, format: "module" };
}

function isCommonJs(source: string): boolean {
  try {
    compileFunction(source, ["exports", "require", "module", "__filename", "__dirname"]);
    return true;
  } catch {
    return false;
  }
}
