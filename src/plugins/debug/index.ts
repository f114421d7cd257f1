import { noArguments, noOptions } from "../../corefile/arguments.ts";
import { readEach } from "../../corefile/config-error.ts";
import type { Plugin } from "../../server/plugin.ts";

export const debug: Plugin = {
  name: "debug",
  parse: (directives) => readEach(directives, (directive) => noArguments(noOptions(directive))),
  settings: () => ({ debug: true }),
};
