import { noArguments, oneArgument, readOptions } from "../../corefile/arguments.ts";
import { ConfigError, readEach } from "../../corefile/config-error.ts";
import { readClampedInteger } from "../../corefile/leniency.ts";
import type { Directive } from "../../corefile/syntax.ts";
import type { Plugin } from "../../server/plugin.ts";

export const https: Plugin<number | undefined> = {
  name: "https",
  parse(directives, block) {
    let maxConnections: number | undefined;
    readEach(directives, (directive) => {
      noArguments(directive);
      readOptions(directive, {
        max_connections(option) {
          if (maxConnections !== undefined) {
            throw new ConfigError(option.name, "max_connections is already set in this server block", "keep only one");
          }
          maxConnections = readClampedInteger(oneArgument(option), block, { min: 0 }) || Infinity;
        },
      });
    });
    if (block.keys.every(({ scheme }) => scheme !== "https")) {
      block.warn({
        at: (directives[0] as Directive).name,
        problem: "https does nothing in a block without an https:// key",
        suggestion: 'add a key such as "https://.", or remove it',
      });
    }
    return maxConnections;
  },
  settings: (maxConnections) => (maxConnections ? { maxHttpsConnections: maxConnections } : {}),
};
