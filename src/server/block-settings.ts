import type { Scheme, ServerKey } from "../corefile/keys.ts";
import { joinHostPort } from "../text/host-port.ts";

/** What a few plugins say of their whole block, or of its listeners. */
export interface BlockSettings {
  /** Where to listen in place of every address, as text. */
  readonly addresses?: readonly string[];
  /** The base of relative paths. */
  readonly root?: string;
  /** The name of the block's view. Blocks with one may share a zone. */
  readonly view?: string;
  /** How many threads serve the block's listeners. */
  readonly threads?: number;
  readonly timeouts?: Partial<Timeouts>;
  /** For each `https://` listener. Infinity for no limit. */
  readonly maxHttpsConnections?: number;
  /** Lets classes other than IN reach the block's listeners. */
  readonly anyClass?: boolean;
  /** Lowers the UDP size that clients offer. */
  readonly maxUdpBytes?: number;
  readonly debug?: boolean;
  /** Adds the stack to the line that reports a plugin's throw. */
  readonly stackTraces?: boolean;
}

export interface Timeouts {
  /** The wait for a connection's first query. */
  readonly readMs: number;
  readonly writeMs: number;
  /** The wait for each later one. */
  readonly idleMs: number;
  readonly maxQueries: number;
}

/** One place where the server listens. */
export interface ListenAddress {
  readonly scheme: Scheme;
  /** Empty for every address. */
  readonly host: string;
  readonly port: number;
  /** As metrics name it: `dns://:53`. */
  readonly label: string;
}

export function listenAddressesOf({ scheme, port }: ServerKey, { addresses = [""] }: BlockSettings): ListenAddress[] {
  return addresses.map((host) => {
    const label = `${scheme}://${joinHostPort(host, port)}`;
    return { scheme, host, port, label };
  });
}
