import { createServer, type Server } from "node:net";
import { listenTcp } from "../../net/tcp.ts";
import { messageOf } from "../../text/printable.ts";
import { Connections } from "./connections.ts";
import type { Listener, ListenerServices, Site } from "./listener.ts";

/** A small high-water mark keeps Node from reading far ahead of a connection that is paused. */
export const STREAM_OPTIONS = { allowHalfOpen: true, noDelay: true, highWaterMark: 1024 } as const;

export function openTcp(site: Site, services: ListenerServices): Promise<Listener> {
  return serveStreams(createServer(STREAM_OPTIONS), "connection", site, services);
}

/** Serves DNS messages on each socket that `server` emits as `event`. */
export async function serveStreams(
  server: Server,
  event: string,
  site: Site,
  { log, metrics }: ListenerServices,
): Promise<Listener> {
  const connections = new Connections(site, metrics);
  server.on(event, (socket) => connections.accept(socket));
  await listenTcp(server, { host: site.endpoint.address, port: site.endpoint.port });
  server.on("error", (error) => log.error(`${site.endpoint.label} cannot accept a connection: ${messageOf(error)}`));
  return {
    switchTo(next) {
      connections.site = next;
    },
    close(drainMs) {
      server.close();
      return connections.close(drainMs);
    },
  };
}
