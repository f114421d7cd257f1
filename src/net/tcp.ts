import { once } from "node:events";
import type { Server } from "node:net";
import type { HostPort } from "../corefile/arguments.ts";

export async function listenTcp(server: Server, { host, port }: HostPort): Promise<void> {
  await once(server.listen({ port, ...(host && { host }) }), "listening");
}
