import { type LowerName, ROOT } from "../dns/name.ts";
import { eachInTurns } from "../scheduling/turns.ts";
import { complaintsOf } from "./config-error.ts";
import { readZone, type ServerKey } from "./keys.ts";
import type { Complaint, Line, Token } from "./syntax.ts";

/** What a plugin's `parse` knows of the block that holds its directives. */
export interface BlockInfo {
  readonly keys: readonly ServerKey[];
  readonly zones: readonly LowerName[];
  /** @internal For a `parse` that takes turns: aborted when the load is given up. */
  readonly signal?: AbortSignal;
  /** @internal For `portolan check`: told of each word that is taken for a zone. */
  readonly onZone?: ((word: Token, zones: readonly LowerName[]) => void) | undefined;
  warn(complaint: Complaint): void;
}

/** A plugin's `ZONES…` arguments. With none, it gets `fallback`: by default the block's zones. */
export function readZones(
  tokens: readonly Token[],
  block: BlockInfo,
  fallback: readonly LowerName[] = block.zones,
): readonly LowerName[] {
  if (tokens.length === 0) return fallback;
  return tokens.flatMap((token) => {
    try {
      const zones = readZone(token);
      block.onZone?.(token, zones);
      return zones;
    } catch (error) {
      // CoreDNS drops these without a word, so a Corefile in use may hold one.
      for (const complaint of complaintsOf(error)) block.warn(complaint);
      return [];
    }
  });
}

/** `readZones` for a line that may be long. */
export async function readZonesInTurns(
  tokens: readonly Token[],
  block: BlockInfo,
  fallback: readonly LowerName[] = block.zones,
): Promise<readonly LowerName[]> {
  if (tokens.length === 0) return fallback;
  const zones: LowerName[] = [];
  await eachInTurns(tokens, (token) => zones.push(...readZones([token], block)), block.signal);
  return zones;
}

/** `fallthrough [ZONES…]`, which without zones covers every name. */
export function readFallthrough({ args }: Line, block: BlockInfo): readonly LowerName[] {
  return readZones(args, block, [ROOT]);
}
