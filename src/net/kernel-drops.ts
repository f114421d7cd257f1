// What the kernel has dropped at `node:dgram` sockets. Node cannot ask a socket that, but Linux lists it in /proc.
import { readFileSync } from "node:fs";
import { endianness } from "node:os";
import type { Ip } from "../dns/ip.ts";

/** A row's local address and port, its inode, and last its drops, if there are any. */
const ROW_WITH_DROPS = /^ *\d+: (\w+:\w+)(?: +\S+){7} +(\d+) +\d+ +\w+ +([1-9]\d*) *$/gm;

interface Row {
  readonly local: string;
  readonly inode: string;
  readonly drops: number;
}

/** By inode, because two listeners may each have a socket on one address. */
const counted = new Map<string, number>();
/** Kept until the end of the tick, so that a scrape reads the tables once for all listeners. */
let rows: readonly Row[] | undefined;

/** The datagrams dropped at the sockets on these addresses that no call has returned yet. */
export function takeKernelDrops(addresses: readonly Ip[], port: number): number {
  const locals = new Set(addresses.map((address) => asInProc(address, port)));
  let total = 0;
  for (const { local, inode, drops } of readRows()) {
    if (!locals.has(local)) continue;
    total += (drops - (counted.get(inode) ?? 0)) >>> 0;
    counted.set(inode, drops);
  }
  return total;
}

function readRows(): readonly Row[] {
  if (rows) return rows;
  const tables = ["udp", "udp6"].map(readTable);
  rows = Array.from(tables.join("").matchAll(ROW_WITH_DROPS), ([, local = "", inode = "", drops]) => ({
    local,
    inode,
    drops: Number(drops),
  }));
  queueMicrotask(() => (rows = undefined));
  return rows;
}

function readTable(name: string): string {
  try {
    return readFileSync(`/proc/net/${name}`, "latin1");
  } catch {
    // Not Linux, no IPv6, or no descriptor left. In the last case a later scrape catches up.
    return "";
  }
}

/** The kernel prints an address as 32-bit words in the machine's byte order. */
function asInProc(address: Ip, port: number): string {
  const bytes = Buffer.from(address, "latin1");
  if (endianness() === "LE") bytes.swap32();
  return `${bytes.toString("hex")}:${port.toString(16).padStart(4, "0")}`.toUpperCase();
}
