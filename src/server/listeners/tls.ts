import { Connections } from "./connections.ts";
import { Handshakes } from "./handshakes.ts";
import type { Listener, ListenerConfig, ListenerServices } from "./listener.ts";
import { serveStreams } from "./tcp.ts";

/** Fewer than over plain TCP, because each holds some tens of KiB. */
const MAX_CONNECTIONS = 1024;

/** DNS over TLS (RFC 7858): after the handshake, a connection is like any other. */
export function openTls(config: ListenerConfig, services: ListenerServices): Promise<Listener> {
  const { metrics } = services;
  return serveStreams(
    new Handshakes(new Connections(config, metrics, MAX_CONNECTIONS), metrics, dotIfOffered),
    services,
  );
}

/** A zone transfer needs `dot` (RFC 9103 §7.1). Node would turn away a client that offers only other protocols. */
function dotIfOffered(hello: Buffer | undefined): string[] | undefined {
  return hello?.includes("\x03dot") ? ["dot"] : undefined;
}
