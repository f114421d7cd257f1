import { randomBytes } from "node:crypto";
import { addAbortSignal, type Duplex } from "node:stream";
import { isFault } from "../api-error.ts";
import type { KubeClient } from "../client.ts";
import { keyOf, type ObjectReference, PODS, pathOf } from "../resources.ts";
import { spdyForwarding } from "./spdy.ts";
import { webSocketTunnel } from "./websocket.ts";

const PROTOCOL = "portforward.k8s.io";

/**
 * A connection to a port on the Pod's loopback, which ends when the signal aborts. If the node cannot connect, the
 * stream fails with the node's own words.
 */
export async function forwardPort(
  client: KubeClient,
  pod: ObjectReference,
  port: number,
  signal: AbortSignal,
): Promise<Duplex> {
  const path = pathOf(PODS, { namespace: pod.namespace, name: pod.name, subresource: "portforward" });
  const upgrade = (method: string, headers: Record<string, string>): Promise<Duplex> => {
    const action = `forward a port to Pod ${keyOf(pod)}`;
    return client.upgrade({
      action,
      method,
      path,
      headers: { Accept: "*/*", Connection: "Upgrade", ...headers },
      signal,
    });
  };
  let connection: Duplex;
  try {
    // This takes the verb `create`, which is what roles grant. A WebSocket begins with a GET, and so takes `get`.
    connection = await upgrade("POST", { Upgrade: "SPDY/3.1", "X-Stream-Protocol-Version": PROTOCOL });
  } catch (refusal) {
    if (!isFault(refusal, "forbidden", "failed", "malformed")) throw refusal;
    // Some gateways pass only WebSockets. From 1.31 on, the API server takes SPDY inside one.
    connection = await upgrade("GET", {
      Upgrade: "websocket",
      "Sec-WebSocket-Version": "13",
      "Sec-WebSocket-Key": randomBytes(16).toString("base64"),
      "Sec-WebSocket-Protocol": `SPDY/3.1+${PROTOCOL}`,
    }).then(webSocketTunnel, () => Promise.reject(refusal));
  }
  return addAbortSignal(signal, spdyForwarding(connection, port));
}
