import { noArguments, noOptions, onlyOne } from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import { LOSS_OBSERVER } from "../../server/listeners/losses.ts";
import type { Plugin } from "../../server/plugin.ts";
import { quote } from "../../text/printable.ts";

const REASONS = { queries: "query", replies: "response" };

/** Every UDP listener has one writer, and drops what it has no room for. This counts that under CoreDNS's name. */
export const shed: Plugin<void> = {
  name: "shed",
  isRepeatable: true,
  parse(directives, block) {
    const directive = noOptions(onlyOne(directives));
    noArguments(directive);
    const other = block.keys.find(({ scheme }) => scheme !== "dns");
    if (other) {
      const problem = `shed is only for plain DNS, and its block serves ${quote(other.token.text)}`;
      throw new ConfigError(directive.name, problem, "give that key a block of its own, or remove shed");
    }
  },
  create(_, { metrics, block, onServing, provide }) {
    const dropped = metrics.counter({
      name: "coredns_shed_dropped_total",
      help: "UDP queries that were dropped before they were read, and responses that could not be sent.",
      labels: ["server", "reason"],
    });
    onServing(() => {
      for (const { label } of block.listenAddresses) {
        for (const reason of Object.values(REASONS)) dropped.showAtZero(label, reason);
      }
    });
    provide(LOSS_OBSERVER, (server, what, count) => dropped.with(server, REASONS[what]).add(count));
    // As in CoreDNS it is in the chain, and so in `coredns_plugin_enabled`.
    return (next) => next;
  },
};
