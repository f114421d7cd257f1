import {
  type HostPort,
  onlyOne,
  readArguments,
  readHostPort,
  readInteger,
  readOptions,
} from "../../corefile/arguments.ts";
import type { Plugin } from "../../server/plugin.ts";
import { ROUTES } from "./routes.ts";

export const pprof: Plugin<HostPort> = {
  name: "pprof",
  parse(directives, block) {
    const directive = onlyOne(directives);
    const [address] = readArguments(directive, { max: 1 });
    readOptions(directive, {
      block(option) {
        const [rate] = readArguments(option, { max: 1 });
        if (rate) readInteger(rate, { min: -Number.MAX_SAFE_INTEGER, max: Number.MAX_SAFE_INTEGER });
        const problem = "block has no effect, since only Go has a profile of blocking";
        block.warn({ at: option.name, problem, suggestion: "remove it" });
      },
    });
    return address ? readHostPort(address) : { host: "localhost", port: 6053 };
  },
  async create(address, context) {
    for (const route of ROUTES) await context.serveHttp(address, route);
    return undefined;
  },
};
