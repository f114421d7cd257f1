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

test("a request that drips in is cut off, though its connection is never idle", async () => {
  const { ports } = await serve("health 127.0.0.1:{$HEALTH_PORT}");
  const socket = connect(ports.HEALTH_PORT, "127.0.0.1").on("error", () => {});
  socket.write("GET /health HTTP/1.1\r\nX-Slow: ");
  const dripping = setInterval(() => socket.write("a"), 200);
  onTestFinished(() => clearInterval(dripping));
  await expect.poll(() => socket.resume().destroyed, { timeout: 20_000 }).toBe(true);
});
