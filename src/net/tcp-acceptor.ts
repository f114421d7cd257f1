import { createServer, type Server, type Socket } from "node:net";
import type { HostPort } from "../corefile/arguments.ts";
import { loadAddon } from "./addon.ts";
import { isEveryAddress, parseLocalAddress } from "./local-address.ts";
import { listenTcp, peerOf } from "./tcp.ts";

/** A small high-water mark keeps Node from reading far ahead of a connection that is paused. */
const STREAM_OPTIONS = { allowHalfOpen: true, noDelay: true, highWaterMark: 1024 } as const;

export interface Acceptor extends HostPort {
  accept(socket: Socket): void;
  onError(error: Error): void;
}

/** Without the addon: every acceptor, and its socket if it has one of its own. */
const unshared = new Map<Acceptor, Server | undefined>();

/**
 * Accepts until the returned function is called. A port may be taken on every address and on some at once.
 * Without the addon the system forbids that, so there one wildcard socket accepts for all.
 */
export async function acceptTcp(acceptor: Acceptor): Promise<() => void> {
  if (loadAddon().addon) {
    const server = createServer(STREAM_OPTIONS, acceptor.accept);
    await listen(server, acceptor);
    return () => server.close();
  }
  const stop = (): void => {
    unshared.get(acceptor)?.close();
    unshared.delete(acceptor);
    // Not at once: the others may be about to stop too.
    queueMicrotask(() => rearrange(acceptor.port).catch(acceptor.onError));
  };
  unshared.set(acceptor, undefined);
  try {
    await rearrange(acceptor.port);
  } catch (error) {
    stop();
    throw error;
  }
  return stop;
}

async function rearrange(port: number): Promise<void> {
  const all = onPort(port);
  const wildcard = all.find(({ host }) => isEveryAddress(host));
  const listening = wildcard ? [wildcard] : all;
  for (const acceptor of all.filter((each) => !listening.includes(each))) {
    unshared.get(acceptor)?.close();
    unshared.set(acceptor, undefined);
  }
  const opening = listening.filter((each) => !unshared.get(each));
  await Promise.all(
    opening.map((acceptor) => {
      const server = createServer(STREAM_OPTIONS, (socket) => (boundTo(socket, port) ?? acceptor).accept(socket));
      unshared.set(acceptor, server);
      return listen(server, acceptor);
    }),
  );
}

function onPort(port: number): Acceptor[] {
  return [...unshared.keys()].filter((acceptor) => acceptor.port === port);
}

function boundTo(socket: Socket, port: number): Acceptor | undefined {
  const asked = peerOf(socket)?.localAddress;
  return asked && onPort(port).find(({ host }) => parseLocalAddress(host)?.ip === asked);
}

async function listen(server: Server, acceptor: Acceptor): Promise<void> {
  await listenTcp(server, acceptor);
  server.on("error", acceptor.onError);
}
