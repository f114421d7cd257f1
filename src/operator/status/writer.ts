import { isDeepStrictEqual } from "node:util";
import type { Event } from "../../controller/events.ts";
import { getIfExists, ignoreConflict, type Session } from "../../controller/session.ts";
import { WorkQueue } from "../../controller/work-queue.ts";
import { DNS_NAME, OPERATOR } from "../names.ts";
import { DNSES, type Dns, type DnsStatus } from "../resources.ts";
import { newsOf } from "./index.ts";

/** Bounds the pace of a fight with another writer of the status. */
const REST_MS = 100;

/** Saves the newest status in the background, and shows it in the metrics. */
export class StatusWriter {
  readonly #queue: WorkQueue;
  #newest: { readonly dns: Dns; readonly status: DnsStatus } | undefined;
  /** A CRD from an earlier release drops the fields that it lacks, and writing them again would not help. */
  #saved: { readonly status: DnsStatus; readonly version: string | undefined } | undefined;

  constructor(
    private readonly session: Session,
    private readonly announce: (event: Event) => void,
  ) {
    this.#queue = new WorkQueue(session, { name: "status", restMs: REST_MS, work: () => this.#save() });
    const help = "1 for each condition of the DNS resource, as it stands.";
    const labels = ["type", "status", "reason"];
    const gauge = session.metrics.gauge({ name: "portolan_operator_condition", help, labels });
    session.metrics.onCollect(() => {
      gauge.clear();
      for (const { type, status, reason = "" } of this.#newest?.status.conditions ?? []) {
        gauge.with(type, status, reason).set(1);
      }
    });
  }

  write(dns: Dns, status: DnsStatus): void {
    this.#newest = { dns, status };
    if (!this.#isSaved(dns, status)) this.#queue.add(DNS_NAME);
  }

  #isSaved(dns: Dns, status: DnsStatus): boolean {
    const version = dns.metadata.resourceVersion;
    return isDeepStrictEqual(status, dns.status) || isDeepStrictEqual(this.#saved, { status, version });
  }

  async #save(): Promise<void> {
    const { client, log, signal } = this.session;
    const current = await getIfExists<Dns>(this.session, DNSES, { name: DNS_NAME });
    if (!this.#newest) return;
    const { dns, status } = this.#newest;
    const { resourceVersion } = dns.metadata;
    // If the watch is behind, a later pass judges the newer object.
    if (current?.metadata.resourceVersion !== resourceVersion || this.#isSaved(dns, status)) return;
    const patch = { metadata: { resourceVersion }, status };
    await client
      .patch(DNSES, { name: DNS_NAME, subresource: "status" }, patch, { fieldManager: OPERATOR, signal })
      .then(({ metadata }) => {
        this.#saved = { status, version: metadata.resourceVersion };
        log.debug(`saved the status: ${status.conditions?.map(({ type, status }) => `${type}=${status}`).join(" ")}`);
        const news = newsOf(dns.status, status);
        if (news) this.announce(news);
      }, ignoreConflict);
  }
}
