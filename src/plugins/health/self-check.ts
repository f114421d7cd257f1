import { once } from "node:events";
import { connect } from "node:net";
import { performance } from "node:perf_hooks";
import type { HostPort } from "../../corefile/arguments.ts";
import { withinTime } from "../../scheduling/waiting.ts";
import type { BuiltInContext } from "../../server/context.ts";
import { formatDuration } from "../../text/duration.ts";
import { joinHostPort } from "../../text/host-port.ts";
import { firstError, messageOf } from "../../text/printable.ts";

const INTERVAL_MS = 1000;
const SLOW_MS = 1000;
const TIMEOUT_MS = 3000;
/** A request runs cold code, and one each second was three quarters of the CPU that a server uses at rest. */
const CHECKS_PER_REQUEST = 30;

/**
 * Shows in metrics how long a probe would wait for `/health`. That is how long the thread is busy with other things,
 * so each check is timed from when it was due. Now and then, and while it fails, it also goes through the port.
 */
export function checkOwnHealth({ host, port }: HostPort, context: BuiltInContext): void {
  const { log, metrics, signal } = context;
  const seconds = metrics
    .histogram({
      name: "coredns_health_request_duration_seconds",
      help: "Time that the server took to answer its own health check.",
      buckets: [0.00025, 0.0025, 0.025, 0.25, 2.5],
    })
    .with();
  const failures = metrics
    .counter({ name: "coredns_health_request_failures_total", help: "The server's own health checks that failed." })
    .with();
  const target = host === "" || host === "localhost" ? "127.0.0.1" : host;
  const subject = `Local health request to "http://${joinHostPort(target, port)}/health"`;
  let dueAtMs = 0;
  let checksUntilRequest = 0;

  const finish = (problem?: string): void => {
    // The port may close under a check that is on its way.
    if (signal.aborted) return;
    const tookMs = Math.max(0, performance.now() - dueAtMs);
    dueAtMs = performance.now() + INTERVAL_MS;
    seconds.observe(tookMs / 1000);
    if (problem !== undefined) {
      checksUntilRequest = 0;
      failures.add();
      log.warning(`${subject} failed: ${problem}`);
    } else if (tookMs > SLOW_MS) log.warning(`${subject} took more than 1s: ${formatDuration(tookMs)}`);
  };
  context.onServing(() => (dueAtMs = performance.now() + INTERVAL_MS));
  context.every(INTERVAL_MS, () => {
    if (--checksUntilRequest > 0) return finish();
    checksUntilRequest = CHECKS_PER_REQUEST;
    return request({ host: target, port }).then(
      () => finish(),
      (error) => finish(messageOf(firstError(error))),
    );
  });
}

/** Any answer will do, so this needs no HTTP client. */
async function request(address: HostPort): Promise<void> {
  const socket = connect(address).unref();
  socket.write("HEAD /health HTTP/1.0\r\n\r\n");
  socket.on("end", () => socket.destroy(new Error("the connection was closed"))).on("error", () => {});
  await withinTime(TIMEOUT_MS, "the answer", once(socket, "data")).finally(() => socket.destroy());
}
