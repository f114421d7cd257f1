import { createRequire } from "node:module";
import { getSystemErrorMap } from "node:util";
import type { Ip } from "../dns/ip.ts";
import { messageOf } from "../text/printable.ts";

/** native/addon.c. The functions that open a socket return its descriptor, or a negated errno. */
export interface Addon {
  /** What `onBatch` puts in the outbox, promises included, is sent when it returns. */
  attach(
    inbox: Buffer,
    received: Buffer,
    outbox: Buffer,
    outgoing: Buffer,
    onBatch: () => void,
    onSendFailure: (socket: number, errno: number) => void,
  ): void;
  listenUdp(address: Ip, port: number, scope: number): number;
  /** With a variant other than 0, the memo's replies to queries of that variant leave without a call of `onBatch`. */
  setVariant(socket: number, variant: number): void;
  listenTcp(address: Ip, port: number, scope: number): number;
  /** Accepts on a socket from `listenTcp`, until `close`. Needs `attach`. The first `onConnection` serves them all. */
  acceptOn(listener: number, onConnection: (listener: number, socket: number) => void): number;
  /** 1 gives all of a shared port's new connections to its oldest socket, and 0 shares them out again. */
  steerToOldest(listener: number, isOn: number): void;
  /** The addresses of every interface, up or down, as pairs of its name and the address's bytes. */
  interfaceAddresses(): readonly (readonly [name: string, address: Ip])[];
  /** A socket from which this address can be reached, and which has no port yet. */
  openUdp(address: Ip, port: number, scope: number, source: Ip | undefined): number;
  /** Gives the socket a random port. Returns 0, or a negated errno. */
  connect(socket: number, address: Ip, port: number, scope: number): number;
  /** Returns 1 if the socket is as good as new, and 0 if it must be closed. */
  disconnect(socket: number): number;
  flush(): void;
  pause(socket: number): void;
  /** The datagrams that the kernel has dropped at a socket from `listenUdp` since the last call. */
  takeDropped(socket: number): number;
  /** The same for the replies that it would not send. */
  takeUnsent(socket: number): number;
  close(socket: number): void;
  /** How long this thread has waited in the addon, which does so for Node too while it has a socket. */
  sleptMs(): number;

  /** When this thread's heap reaches V8's limit, that rises to `bytes`, and later further. False if V8 cannot. */
  liftHeapLimit(bytes: number): boolean;
  /** Starts a full collection that runs between other work. False if V8 cannot. */
  startCollecting(): boolean;
  /** Has malloc give free memory back to the system, now and from now on. */
  releaseFreed(): void;

  /** `originMs` is the system's monotonic time when `performance.now()` was 0. */
  attachMemo(versions: Int32Array, tallies: Float64Array, recipe: Uint8Array, originMs: number): void;
  attachJournal(which: number, journal: Buffer, onRepeats: () => void): void;
  /** Writes the reply at `at`, and returns its length above the 16 bits of its place. Or else a `Sighting`. */
  recall(variant: number, query: Buffer, start: number, end: number, nowMs: number, reply: Buffer, at: number): number;
  /** Keeps the reply with the recipe as it is now. Returns its place, or -1. */
  remember(
    variant: number,
    query: Buffer,
    start: number,
    end: number,
    reply: Buffer,
    at: number,
    bytes: number,
  ): number;
}

export type LoadedAddon = { readonly addon: Addon } | { readonly addon?: undefined; readonly whyNot: string };

let loaded: LoadedAddon | undefined;

export function loadAddon(): LoadedAddon {
  loaded ??= tryToLoad();
  return loaded;
}

function tryToLoad(): LoadedAddon {
  if (!["", "0"].includes(process.env.PORTOLAN_NO_NATIVE ?? "")) return { whyNot: "PORTOLAN_NO_NATIVE is set" };
  try {
    return { addon: createRequire(import.meta.url)("#addon") };
  } catch (error) {
    return { whyNot: messageOf(error).split("\n")[0] as string };
  }
}

/** How long this thread has been at work. */
export function busyMs(): number {
  return performance.eventLoopUtilization().active - (loaded?.addon?.sleptMs() ?? 0);
}

/** An error like Node's own, from the addon's negated errno. */
export function systemError(errno: number, syscall: string): NodeJS.ErrnoException {
  const [code, description] = getSystemErrorMap().get(errno) ?? ["UNKNOWN", `error ${-errno}`];
  return Object.assign(new Error(`${syscall}: ${description}`), { errno, code, syscall });
}
