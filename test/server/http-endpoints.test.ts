import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { serve } from "../support/serve.ts";

test("two ways to write every address are one port", async () => {
  const { get } = await serve("health :{$HTTP_PORT}\nready 0.0.0.0:{$HTTP_PORT}\nprometheus [::]:{$HTTP_PORT}");
  for (const path of Array(5).fill(["/health", "/ready", "/metrics"]).flat())
    expect((await get("HTTP_PORT", path)).status).toBe(200);
});

test("idle connections do not keep the liveness probe out", async () => {
  const { get, ports } = await serve("health 127.0.0.1:{$HEALTH_PORT}");
  const sockets = Array.from({ length: 300 }, () => connect(ports.HEALTH_PORT, "127.0.0.1").on("error", () => {}));
  onTestFinished(() => sockets.map((socket) => socket.destroy()));
  await Promise.all(sockets.map((socket) => once(socket, "connect")));
  expect((await get("HEALTH_PORT", "/health")).status).toBe(200);
});
