// Endpoints as Node's sockets take them.
import { once } from "node:events";
import { lstatSync, rmSync } from "node:fs";
import { connect, type Server, type Socket } from "node:net";
import { isEveryAddress } from "../../net/local-address.ts";
import { InputError } from "../../text/input-error.ts";
import type { Endpoint } from "./options.ts";

/** Node would cut a longer one short, and so use another socket. */
const MAX_PATH_BYTES = 107;

export function connectTo(endpoint: Endpoint): Socket {
  if (endpoint.scheme === "unix") return connect({ path: checked(endpoint.path) });
  return connect({ host: endpoint.host || "localhost", port: endpoint.port });
}

export async function listenAt(server: Server, endpoint: Endpoint): Promise<void> {
  if (endpoint.scheme === "unix") {
    await removeIfStale(checked(endpoint.path));
    server.listen({ path: endpoint.path });
  } else server.listen({ port: endpoint.port, ...(!isEveryAddress(endpoint.host) && { host: endpoint.host }) });
  await once(server, "listening");
}

function checked(path: string): string {
  if (Buffer.byteLength(path) <= MAX_PATH_BYTES) return path;
  throw new InputError(`the path of a socket may have only ${MAX_PATH_BYTES} bytes`);
}

/** A process that was killed leaves its socket behind, in a volume that outlives the container. */
async function removeIfStale(path: string): Promise<void> {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSocket()) return;
  const probe = connect({ path });
  try {
    await once(probe, "connect");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ECONNREFUSED") rmSync(path, { force: true });
  } finally {
    probe.destroy();
  }
}
