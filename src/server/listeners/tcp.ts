import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { peerOf } from "../../net/tcp.ts";
import { acceptTcp } from "../../net/tcp-acceptor.ts";
import { messageOf } from "../../text/printable.ts";
import { Connections } from "./connections.ts";
import type { Listener, ListenerConfig, ListenerServices } from "./listener.ts";
import { StreamPreambles } from "./stream-preambles.ts";
import type { Streams } from "./streams.ts";

// Closing a socket resets the connections that the system has assigned to it but that are not yet accepted. So while
// threads leave a port, all new connections go to the main thread, and those that leave first accept what is theirs.
const STEERING_MS = 2000;
const LAST_CONNECTIONS_MS = 500;

export function openTcp(config: ListenerConfig, services: ListenerServices): Promise<Listener> {
  return serveStreams(new Connections(config, services.metrics), services);
}

export async function serveStreams(streams: Streams, { log, thread, metrics }: ListenerServices): Promise<Listener> {
  const { host, port, label } = streams.config.address;
  const turnedAway = metrics.dropped("tcp_descriptors");
  let preambles: StreamPreambles | undefined;
  const accept = (socket: Socket): void => {
    const peer = peerOf(socket);
    const { preambleReader } = streams.config;
    if (!peer) socket.destroy();
    else if (!preambleReader) streams.accept(socket, peer, 0);
    else {
      preambles ??= new StreamPreambles(streams, metrics);
      preambles.accept(socket, peer, preambleReader);
    }
  };
  const acceptance = await acceptTcp({
    host,
    port,
    isPlain: streams instanceof Connections,
    accept,
    onTurnedAway: () => turnedAway.add(),
    onError: (error) => log.error(`${label} cannot accept a connection: ${messageOf(error)}`),
  });
  let steering: NodeJS.Timeout | undefined;
  return {
    switchTo(next) {
      if (thread === 0 && next.threads < streams.config.threads) {
        acceptance.steerToOldest(true);
        clearTimeout(steering);
        steering = setTimeout(() => acceptance.steerToOldest(false), STEERING_MS).unref();
      }
      streams.config = next;
    },
    async leave() {
      await sleep(LAST_CONNECTIONS_MS);
      acceptance.stop();
      // No connection is closed for this: a query may be on its way on any of them.
      while (streams.size > 0 || preambles?.size) await sleep(LAST_CONNECTIONS_MS, undefined, { ref: false });
    },
    close(drainMs) {
      acceptance.stop();
      preambles?.close();
      return streams.close(drainMs);
    },
  };
}
