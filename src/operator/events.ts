import { randomBytes } from "node:crypto";
import { messageOf } from "../text/printable.ts";
import { OPERATOR } from "./names.ts";
import { DNSES, type Dns, type DnsStatus, EVENTS } from "./resources.ts";
import type { Session } from "./session.ts";
import { conditionOf, timestamp } from "./status.ts";

export interface Announcement {
  readonly type: "Normal" | "Warning";
  readonly reason: string;
  readonly message: string;
}

/** What a change of status is worth announcing, if anything. */
export function newsOf(before: DnsStatus | undefined, after: DnsStatus): Announcement | undefined {
  const [was, is] = [before, after].map((status) => conditionOf(status, "Degraded"));
  if (is?.status === "True") {
    return is.reason === was?.reason ? undefined : { type: "Warning", reason: is.reason, message: is.message };
  }
  if (was?.status !== "True") return undefined;
  return { type: "Normal", reason: "Recovered", message: `${was.reason} has cleared.` };
}

/** Logs, and records an Event. An Event that cannot be recorded is not worth holding anything up for. */
export function announce({ client, log, signal }: Session, dns: Dns, announcement: Announcement): void {
  const { type, reason, message } = announcement;
  if (type === "Warning") log.warning(`${reason}: ${message}`);
  else log.info(message);
  const { name, uid } = dns.metadata;
  const now = timestamp();
  const event = {
    // The Events of a cluster-scoped object belong in this namespace.
    metadata: { name: `${name}.${randomBytes(8).toString("hex")}`, namespace: "default" },
    involvedObject: { apiVersion: DNSES.apiVersion, kind: DNSES.kind, name, uid },
    source: { component: OPERATOR },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
    ...announcement,
  };
  client.create(EVENTS, event, { signal }).catch((error) => signal.aborted || log.warning(messageOf(error)));
}
