import { createRequire } from "node:module";
import { getSystemErrorMap } from "node:util";
import type { Ip } from "../dns/ip.ts";
import { messageOf } from "../text/printable.ts";

/** native/addon.c. The functions that open a socket return its descriptor, or a negated errno. */
export interface Addon {
  attach(
    inbox: Buffer,
    inEnvelopes: Buffer,
    outbox: Buffer,
    outEnvelopes: Buffer,
    onBatch: (count: number) => void,
  ): void;
  listenUdp(address: Ip, port: number, scope: number): number;
  listenTcp(address: Ip, port: number, scope: number): number;
  connectUdp(address: Ip, port: number, scope: number, source: Ip | undefined): number;
  /** Sends the first `count` datagrams of the outbox, and returns how many of them failed. */
  send(count: number): number;
  pause(socket: number): void;
  close(socket: number): void;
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

/** An error like Node's own, from the addon's negated errno. */
export function systemError(errno: number, syscall: string): NodeJS.ErrnoException {
  const [code, description] = getSystemErrorMap().get(errno) ?? ["UNKNOWN", `error ${-errno}`];
  return Object.assign(new Error(`${syscall}: ${description}`), { errno, code, syscall });
}
