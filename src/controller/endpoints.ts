import type { HostPort } from "../corefile/arguments.ts";
import type { Logger } from "../log/logger.ts";
import { EXPOSITION_TYPE, exposition } from "../metrics/exposition.ts";
import { measureProcess } from "../metrics/process.ts";
import type { Registry } from "../metrics/registry.ts";
import { type HttpEndpoint, HttpEndpoints, type HttpRoute, ListenError } from "../server/http-endpoints.ts";
import { InputError } from "../text/input-error.ts";

/** No port is opened for one that is absent. The two may be the same. */
export interface EndpointAddresses {
  readonly healthAddress?: HostPort | undefined;
  readonly metricsAddress?: HostPort | undefined;
}

/** Serves `/healthz`, `/readyz` and `/metrics` until the returned function is called. */
export async function serveEndpoints(
  { healthAddress, metricsAddress }: EndpointAddresses,
  { log, metrics, isReady }: { readonly log: Logger; readonly metrics: Registry; isReady(): boolean },
): Promise<() => void> {
  const scrape = (): Iterable<string> => exposition([...metrics.read(), ...measureProcess()]);
  const headers = { "content-type": EXPOSITION_TYPE };
  const ok = { status: 200, body: "OK" };
  const routes: [HostPort | undefined, HttpRoute][] = [
    [healthAddress, { path: "/healthz", answer: () => ok }],
    [healthAddress, { path: "/readyz", answer: () => (isReady() ? ok : { status: 503, body: "starting" }) }],
    [metricsAddress, { path: "/metrics", answer: () => ({ status: 200, headers, body: scrape() }) }],
  ];
  const http = new HttpEndpoints(log, metrics.dropped("http_connections"));
  const open: HttpEndpoint[] = [];
  const close = (): void => {
    for (const endpoint of open) endpoint.withdraw();
  };
  try {
    for (const [address, route] of routes) if (address) open.push(await http.add(address, route));
  } catch (error) {
    close();
    throw error instanceof ListenError ? new InputError(error.message) : error;
  }
  return close;
}
