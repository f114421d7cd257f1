import { existsSync } from "node:fs";
import { noOptions, oneArgument } from "../../corefile/arguments.ts";
import { readEach } from "../../corefile/config-error.ts";
import type { Plugin } from "../../server/plugin.ts";

export const root: Plugin<string> = {
  name: "root",
  parse: (directives) => readEach(directives, (directive) => oneArgument(noOptions(directive)).text).at(-1) as string,
  settings: (path) => ({ root: path }),
  create(path, context) {
    // Not an error, because the folder may be a volume that is filled later.
    if (context.role !== "worker" && !existsSync(context.resolvePath("."))) {
      context.log.warning(`Root path does not exist: ${path}`);
    }
    return undefined;
  },
};
