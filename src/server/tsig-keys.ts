import type { TsigKey } from "../dns/tsig.ts";
import { capability } from "./capabilities.ts";

/**
 * The block's keys as they are now, for signing requests of our own. A secret that is tied to no algorithm is given
 * once for each, the most usual first.
 */
export const TSIG_KEYS = capability<() => readonly TsigKey[]>("TSIG keys");
