import { PREAMBLE_READER } from "../../server/listeners/preamble.ts";
import type { Plugin } from "../../server/plugin.ts";
import { type ProxyprotoOptions, parseOptions } from "./options.ts";
import { HeaderReader } from "./reader.ts";
import { RefusalLog } from "./refusal-log.ts";
import { Sessions } from "./sessions.ts";

export const proxyproto: Plugin<ProxyprotoOptions> = {
  name: "proxyproto",
  parse: parseOptions,
  async create(options, context) {
    // CoreDNS's line has no plugin's name in front.
    const refusals = await context.shared("refusals", () => new RefusalLog(context.server.log));
    for (const { label } of context.block.listenAddresses) {
      // A proxy does not send its header again after our reload.
      const sessions = await context.shared(`sessions ${label} ${!!options.tracking}`, () => new Sessions());
      context.provide(PREAMBLE_READER, { server: label, reader: new HeaderReader(options, sessions, refusals) });
    }
    return undefined;
  },
};
