import { setMaxListeners } from "node:events";
import { KubeClient, type RequestReport } from "../kube/client.ts";
import type { Credentials } from "../kube/credentials.ts";
import type { Logger } from "../log/logger.ts";
import { Registry } from "../metrics/registry.ts";
import { Election, type LeaseMetadata } from "./election.ts";
import { type EndpointAddresses, serveEndpoints } from "./endpoints.ts";
import type { Session } from "./session.ts";

export interface ControllerOptions extends EndpointAddresses {
  readonly credentials: Credentials;
  readonly log: Logger;
  readonly lease: LeaseMetadata;
  /** Asks for an orderly end. */
  readonly signal: AbortSignal;
  onRequest?(report: RequestReport): void;
}

/** Leaves time for another try before the leader must step down. */
const LEASE_TIMEOUT_MS = 4000;

/**
 * Stands by until it leads, and then calls `lead`, whose informers and queues end with the session.
 * Returns false if it ended because the Lease was lost.
 */
export async function runController(options: ControllerOptions, lead: (session: Session) => void): Promise<boolean> {
  const { credentials, log, lease, signal } = options;
  const metrics = new Registry();
  const isLeader = metrics.gauge({ name: "portolan_controller_leader", help: "1 while this process leads." }).with();
  const help = "Requests to the API server.";
  const requests = metrics.counter({ name: "portolan_controller_requests_total", help, labels: ["verb", "code"] });
  const onRequest = (report: RequestReport): void => {
    requests.with(report.verb, String(report.code)).add();
    options.onRequest?.(report);
  };
  credentials.log = log;
  const client = new KubeClient(credentials, { onRequest });
  const leaseTimeouts = { connectTimeoutMs: LEASE_TIMEOUT_MS, silenceTimeoutMs: LEASE_TIMEOUT_MS };
  const leaseClient = new KubeClient(credentials, { onRequest, ...leaseTimeouts });
  const election = new Election({ client: leaseClient, log, metrics, signal }, lease);
  const term = new AbortController();
  // Every watch and every write listens to it.
  setMaxListeners(0, term.signal);
  signal.addEventListener("abort", () => term.abort());
  const closeEndpoints = await serveEndpoints(options, { log, metrics, isReady: () => election.hasTakenPart });

  try {
    if (await election.win()) {
      isLeader.set(1);
      lead({ client, log, metrics, signal: term.signal });
      await election.hold(term);
    }
    if (signal.aborted) await election.resign();
    else log.error(`${term.signal.reason}; stopping`);
    return signal.aborted;
  } finally {
    term.abort();
    closeEndpoints();
    client.close();
    leaseClient.close();
  }
}
