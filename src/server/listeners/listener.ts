import type { Scheme } from "../../corefile/keys.ts";
import type { Registry } from "../../metrics/registry.ts";
import type { Logger } from "../../text/logger.ts";
import type { TlsCredentials } from "../capabilities.ts";
import type { ReplyMemo } from "../memo/memo.ts";
import type { Endpoint, Timeouts } from "../plugin.ts";
import type { Router } from "../router.ts";

/** What one load serves at one endpoint. */
export interface Site {
  readonly endpoint: Endpoint;
  readonly router: Router;
  readonly timeouts: Timeouts;
  readonly tls: TlsCredentials | undefined;
}

/** Open sockets, which outlive the load that opened them. */
export interface Listener {
  /** Later queries go to `site`; those in flight finish where they are. */
  switchTo(site: Site): void;
  /** Takes no more queries, lets those in flight finish for at most `drainMs`, and closes. */
  close(drainMs: number): Promise<void>;
}

export interface ListenerServices {
  readonly log: Logger;
  readonly metrics: Registry;
  readonly memo: ReplyMemo;
}

export type OpenListener = (site: Site, services: ListenerServices) => Promise<Listener>;

/** TLS and HTTP/2 cost memory, so they are loaded only for a Corefile that uses them. */
export const LISTENERS: Readonly<Record<Scheme, () => Promise<readonly OpenListener[]>>> = {
  dns: async () => [(await import("./tcp.ts")).openTcp, (await import("./udp.ts")).openUdp],
  tls: async () => [(await import("./tls.ts")).openTls],
  https: async () => [(await import("./https.ts")).openHttps],
};
