import { readFileSync } from "node:fs";
import { endianness } from "node:os";

/**
 * Which IPv4 address a client on this machine asked, going by where its socket is connected. All of 127.0.0.0/8 is
 * local though no interface lists it, and `node:dgram` does not tell a datagram's destination.
 */
export function addressAskedBy(clientPort: number, serverPort: number): string | undefined {
  const hex = (port: number): string => port.toString(16).toUpperCase().padStart(4, "0");
  try {
    const row = new RegExp(`: \\w{8}:${hex(clientPort)} (\\w{8}):${hex(serverPort)} `).exec(
      readFileSync("/proc/net/udp", "latin1"),
    );
    if (!row?.[1]) return undefined;
    const bytes = Buffer.from(row[1], "hex");
    return (endianness() === "LE" ? bytes.reverse() : bytes).join(".");
  } catch {
    return undefined;
  }
}
