// Which entries outlive a reload: those that the new configuration would have fetched in the same way.
import { createHash, type Hash } from "node:crypto";
import { fingerprintInSteps } from "../../corefile/fingerprint.ts";
import type { Directive } from "../../corefile/syntax.ts";
import type { LowerName } from "../../dns/name.ts";
import { runInTurns, type Steps } from "../../scheduling/turns.ts";
import { UPSTREAM_CHOICE } from "../../server/capabilities.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { Query } from "../../server/query.ts";
import type { CacheEntry } from "./entry.ts";
import type { CacheOptions } from "./options.ts";

/** What is written in these has no bearing on any answer that is stored. */
const UNRELATED = new Set(["tls", "transfer", "loop", "view"]);
/** These pass a query on under its own name. A user's plugin may not, and then any `forward` may have answered. */
const KEEP_THE_NAME = new Set([
  ...UNRELATED,
  ...["header", "dnssec", "minimal", "template", "hosts", "k8s_external", "kubernetes"],
  ...["file", "auto", "secondary", "etcd", "forward", "whoami"],
]);

let lastLoad = 0;

/** Tells apart the entries of one store by the `forward` directives that their names reach. */
export class Origins {
  /** Any block may have answered an internal lookup, so an entry that needed one lasts only for this load. */
  private readonly thisLoad = `load ${++lastLoad}`;
  private readonly choiceFor: (name: LowerName) => string;

  /** Only once every plugin has been created. */
  constructor(context: BuiltInContext) {
    this.choiceFor = context.find(UPSTREAM_CHOICE)[0] ?? (() => "");
  }

  of({ name, trace }: Query): string {
    return trace.lookups > 0 ? this.thisLoad : this.choiceFor(name);
  }

  isCurrent({ name, origin }: CacheEntry): boolean {
    return origin === this.choiceFor(name) || origin === this.thisLoad;
  }
}

/** All else that a block's entries depend on. A change to it leaves none of them. */
export async function storeKey(options: CacheOptions, context: BuiltInContext): Promise<string> {
  const { zones, listenAddresses, view, later } = context.block;
  const block = [zones, listenAddresses.map(({ label }) => label), view, context.resolvePath("")];
  const storing = [options.zones, options.success, options.denial, options.servfailMs];
  const hash = createHash("sha256").update(JSON.stringify([block, storing]));
  const goesByName = later.every(({ name, isFromUser }) => KEEP_THE_NAME.has(name) && !isFromUser);
  // Options that are added before the cache are in no entry's key, and yet an upstream may answer by them.
  const rewrites = { name: "rewrite", directives: context.block.directivesOf("rewrite") };
  for (const { name, directives } of rewrites.directives.some(editsOptions) ? [rewrites, ...later] : later) {
    if (UNRELATED.has(name) || (name === "forward" && goesByName)) continue;
    await runInTurns(addTo(hash, directives), context.signal);
  }
  return hash.digest("base64");
}

function* addTo(hash: Hash, directives: readonly Directive[]): Steps {
  for (const directive of directives) {
    hash.update(yield* fingerprintInSteps(directive));
    yield;
  }
}

/** The rule's field is its first or second word, and may stand inside braces. */
function editsOptions({ args, options }: Directive): boolean {
  const words = [...args, ...options.flatMap((line) => [line.name, ...line.args])];
  return words.slice(0, 2).some(({ text }) => text.toLowerCase() === "edns0");
}
