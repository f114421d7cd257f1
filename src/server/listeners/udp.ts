import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import type { UdpListener } from "../../net/datagrams.ts";
import { udp } from "../../net/udp.ts";
import { serve } from "../serve.ts";
import { serveAfterPreamble } from "./datagram-preambles.ts";
import { InFlight } from "./in-flight.ts";
import type { Listener, ListenerConfig, ListenerServices } from "./listener.ts";

/** Time to read the queries that had reached a socket when it was paused. */
const LAST_QUERIES_MS = 10;

export async function openUdp(first: ListenerConfig, { metrics }: ListenerServices): Promise<Listener> {
  const { address } = first;
  const inFlight = new InFlight();
  const lost = { queries: metrics.dropped("udp_receive"), replies: metrics.dropped("udp_send") };
  let config = first;
  const socket: UdpListener = await udp().listen(address.host, address.port, {
    onQuery(packet) {
      const reader = config.preambleReader;
      const pending = reader ? serveAfterPreamble(reader, config, packet, socket) : serve(config, packet, socket);
      if (!pending) return;
      inFlight.enter();
      pending.then(inFlight.leave);
    },
    onLost(what, count) {
      lost[what].add(count);
      config.observeLosses?.(address.label, what, count);
    },
  });
  const switchTo = (next: ListenerConfig): void => {
    // Losses belong to the load under which they happened.
    if (config.observeLosses !== next.observeLosses) socket.reportLosses();
    config = next;
    const seesAll = next.check || next.preambleReader?.needsEveryDatagram;
    socket.answerRepeats?.(seesAll ? undefined : next.memo?.udpVariants);
  };
  switchTo(first);
  const stopCollecting = metrics.onCollect(() => socket.reportLosses());
  let closed: Promise<void> | undefined;
  const drainAndClose = async (drainMs: number): Promise<void> => {
    socket.pause();
    await sleep(LAST_QUERIES_MS);
    await inFlight.drain(drainMs);
    stopCollecting();
    socket.close();
    // node:dgram frees the port at the end of the turn.
    await setImmediate();
  };
  const close = (drainMs: number): Promise<void> => (closed ??= drainAndClose(drainMs));
  return { switchTo, leave: close, close };
}
