import { createServer, type Socket } from "node:net";
import { listenTcp } from "../../net/tcp.ts";
import { messageOf } from "../../text/printable.ts";
import { Connections } from "./connections.ts";
import type { Listener, ListenerServices, Site } from "./listener.ts";

/** A small high-water mark keeps Node from reading far ahead of a connection that is paused. */
const STREAM_OPTIONS = { allowHalfOpen: true, noDelay: true, highWaterMark: 1024 } as const;

/** What becomes of the sockets that a listener accepts. */
export interface Streams {
  site: Site;
  accept(socket: Socket): void;
  close(drainMs: number): Promise<void>;
}

export function openTcp(site: Site, services: ListenerServices): Promise<Listener> {
  return serveStreams(new Connections(site, services.metrics), services);
}

export async function serveStreams(streams: Streams, { log }: ListenerServices): Promise<Listener> {
  const { endpoint } = streams.site;
  const server = createServer(STREAM_OPTIONS, (socket) => streams.accept(socket));
  await listenTcp(server, { host: endpoint.address, port: endpoint.port });
  server.on("error", (error) => log.error(`${endpoint.label} cannot accept a connection: ${messageOf(error)}`));
  return {
    switchTo(next) {
      streams.site = next;
    },
    close(drainMs) {
      server.close();
      return streams.close(drainMs);
    },
  };
}
