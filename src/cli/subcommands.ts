import type { Command } from "commander";

export interface Subcommand {
  readonly name: string;
  readonly summary: string;
  /** Loaded only when asked for, so that the server pays for none of the others. */
  load(): Promise<{ command(): Command }>;
}

export const SUBCOMMANDS: readonly Subcommand[] = [];
