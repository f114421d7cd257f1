import type { Logger } from "../../log/logger.ts";
import type { Registry } from "../../metrics/registry.ts";
import type { ListenAddress, Timeouts } from "../block-settings.ts";
import type { TlsCredentials } from "../capabilities.ts";
import type { MemoMode, Responder } from "../serve.ts";
import type { LossObserver } from "./losses.ts";
import type { PreambleReader } from "./preamble.ts";

/** What one load serves at one address. */
export interface ListenerConfig extends Responder {
  readonly address: ListenAddress;
  /** How many threads listen there, counted from the main one. */
  readonly threads: number;
  readonly timeouts: Timeouts;
  readonly tls: (() => TlsCredentials) | undefined;
  readonly maxHttpsConnections: number | undefined;
  readonly preambleReader: PreambleReader | undefined;
  readonly observeLosses: LossObserver | undefined;
}

/** Open sockets, which outlive the load that opened them. */
export interface Listener {
  /** Later queries go to `config`; those in flight finish where they are. */
  switchTo(config: ListenerConfig): void;
  /** Leaves new clients to the other threads, and resolves when its own have gone. `close` may cut that short. */
  leave(drainMs: number): Promise<void>;
  /** Takes no more queries, lets those in flight finish for at most `drainMs`, and closes. */
  close(drainMs: number): Promise<void>;
}

export interface ListenerServices {
  /** 0 for the main thread. */
  readonly thread: number;
  readonly log: Logger;
  readonly metrics: Registry;
  readonly memoMode: MemoMode;
}

export type OpenListener = (config: ListenerConfig, services: ListenerServices) => Promise<Listener>;
