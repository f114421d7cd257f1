import { LimitedWarnings } from "../../log/limited-warnings.ts";
import { PREAMBLE_READER } from "../../server/listeners/preamble.ts";
import type { Plugin } from "../../server/plugin.ts";
import { type ProxyprotoOptions, parseOptions } from "./options.ts";
import { HeaderReader } from "./reader.ts";
import { Sessions } from "./sessions.ts";

/** Anyone can send a bad header, and must not be able to fill the log. */
const LINES_AT_ONCE = 20;
const LINES_A_SECOND = 1;

export const proxyproto: Plugin<ProxyprotoOptions> = {
  name: "proxyproto",
  parse: parseOptions,
  async create(options, context) {
    // CoreDNS's line has no plugin's name in front.
    const { log } = context.server;
    const refusals = await context.shared("refusals", () => new LimitedWarnings(log, LINES_AT_ONCE, LINES_A_SECOND));
    for (const { label } of context.block.listenAddresses) {
      // A proxy does not send its header again after our reload.
      const sessions = await context.shared(`sessions ${label} ${!!options.tracking}`, () => new Sessions());
      context.provide(PREAMBLE_READER, { server: label, reader: new HeaderReader(options, sessions, refusals) });
    }
    return undefined;
  },
};
