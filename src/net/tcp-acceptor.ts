import { createServer, type Server, Socket } from "node:net";
import type { HostPort } from "../corefile/arguments.ts";
import { type Addon, loadAddon, systemError } from "../native/addon.ts";
import { isEveryAddress, parseLocalAddress } from "./local-address.ts";
import { PlainSocket } from "./plain-socket.ts";
import { listenTcp, openSocket, peerOf } from "./tcp.ts";
import { udp } from "./udp.ts";

/** A small high-water mark keeps Node from reading far ahead of a connection that is paused. */
const STREAM_OPTIONS = { allowHalfOpen: true, noDelay: true, highWaterMark: 1024 } as const;

export interface Acceptor extends HostPort {
  /** Whether it can take a PlainSocket, which TLS cannot wrap. */
  readonly isPlain: boolean;
  accept(socket: Socket): void;
  /** A connection was closed at once, as the process has no descriptor left for it. */
  onTurnedAway(): void;
  onError(error: Error): void;
}

export interface Acceptance {
  /** Gives every new connection to the oldest of the sockets that share the port, or shares them out again. */
  steerToOldest(isOn: boolean): void;
  stop(): void;
}

/** By the listening socket's descriptor. */
const inAddon = new Map<number, Acceptor>();
/** Without the addon: every acceptor, and its socket if it has one of its own. */
const unshared = new Map<Acceptor, Server | undefined>();

/**
 * Accepts until it is stopped. A port may be taken on every address and on some at once.
 * Without the addon the system forbids that, so there one wildcard socket accepts for all.
 */
export async function acceptTcp(acceptor: Acceptor): Promise<Acceptance> {
  const { addon } = loadAddon();
  const listener = addon && openSocket(addon, acceptor.host, acceptor.port);
  if (addon && listener !== undefined) return acceptInAddon(addon, listener, acceptor);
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
  return { stop, steerToOldest() {} };
}

/** A PlainSocket is made from a descriptor, and Node's server gives none. */
function acceptInAddon(addon: Addon, listener: number, acceptor: Acceptor): Acceptance {
  // The addon waits for all of its sockets at once, and needs its batches for that.
  udp();
  const watched = listener < 0 ? listener : addon.acceptOn(listener, onConnection);
  if (watched < 0) throw systemError(watched, "bind");
  inAddon.set(listener, acceptor);
  // Once it is closed, its number may be another socket's.
  const isOpen = (): boolean => inAddon.get(listener) === acceptor;
  return {
    steerToOldest: (isOn) => isOpen() && addon.steerToOldest(listener, Number(isOn)),
    stop: () => isOpen() && inAddon.delete(listener) && addon.close(listener),
  };
}

function onConnection(listener: number, fd: number): void {
  const acceptor = inAddon.get(listener) as Acceptor;
  if (fd < 0) {
    // Clients can use up the descriptors, and must not fill the log too.
    const error = systemError(fd, "accept");
    if (error.code === "EMFILE" || error.code === "ENFILE") acceptor.onTurnedAway();
    else acceptor.onError(error);
    return;
  }
  acceptor.accept(acceptor.isPlain ? new PlainSocket(fd, STREAM_OPTIONS) : new Socket({ ...STREAM_OPTIONS, fd }));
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
