import { availableParallelism } from "node:os";
import { noOptions, onlyOne, readArguments, readInteger } from "../../corefile/arguments.ts";
import type { Plugin } from "../../server/plugin.ts";

// In CoreDNS a socket costs nothing. Here each has a thread, with its own heap and its own copy of the cluster.
const MAX_DEFAULT_THREADS = 4;
const MAX_THREADS = 64;

export const multisocket: Plugin<number | undefined> = {
  name: "multisocket",
  parse(directives, block) {
    const [count] = readArguments(noOptions(onlyOne(directives)), { max: 1 });
    if (!count) return undefined;
    const threads = readInteger(count, { min: 1, max: 1024 });
    if (threads > MAX_THREADS) {
      const problem = `multisocket runs ${MAX_THREADS} threads at most, not ${threads}`;
      block.warn({ at: count, problem, suggestion: "ask for no more than the server has cores" });
    }
    return Math.min(threads, MAX_THREADS);
  },
  settings: (threads) => ({ threads: threads ?? Math.min(availableParallelism(), MAX_DEFAULT_THREADS) }),
};
