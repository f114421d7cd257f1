import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { Server } from "../server/server.ts";
import { HEARTBEAT_MS } from "./protocol.ts";
import type { TailFilter } from "./tail.ts";
import { inEveryThread } from "./thread-calls.ts";

const TAKE_MS = 100;

let lastId = 0;

/** Takes lines from the threads only while the reader keeps up, so a slow one makes nothing grow here. */
export async function streamTail(
  server: Server,
  filter: TailFilter,
  response: ServerResponse,
  signal: AbortSignal,
): Promise<void> {
  const id = ++lastId;
  let quietMs = HEARTBEAT_MS;
  try {
    for (;;) {
      const lines = (await inEveryThread(server, "takeTail", id, filter)).join("");
      if (lines !== "" || quietMs >= HEARTBEAT_MS) {
        quietMs = 0;
        if (!response.write(lines || "\n")) await once(response, "drain", { signal });
      }
      await sleep(TAKE_MS, undefined, { signal });
      quietMs += TAKE_MS;
    }
  } finally {
    await inEveryThread(server, "endTail", id);
  }
}
