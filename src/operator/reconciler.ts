import { isDeepStrictEqual } from "node:util";
import { type Event, EventRecorder } from "../controller/events.ts";
import { ignoreConflict, type Session } from "../controller/session.ts";
import { Stopwatches } from "../controller/stopwatches.ts";
import { WorkQueue } from "../controller/work-queue.ts";
import { parseIp } from "../dns/ip.ts";
import { Applier } from "./applier.ts";
import type { ClusterState, HasLasted } from "./cluster-state.ts";
import type { Installation } from "./manifests.ts";
import { type Memory, recall } from "./memory.ts";
import { DNS_NAME, OPERATOR } from "./names.ts";
import { makePlan } from "./plan.ts";
import { DNSES, type Dns } from "./resources.ts";
import { type Candidate, reviewSpec } from "./spec/review.ts";
import { SpecError } from "./spec/shape.ts";
import { judgeStatus } from "./status/index.ts";
import { servingWorkloads } from "./status/observation.ts";
import { StatusWriter } from "./status/writer.ts";
import { Survey } from "./survey.ts";
import { ClusterView } from "./view/index.ts";

/** Brings the cluster in line with the `DNS` resource. A pass decides from the watches, and never waits for a write. */
export class Reconciler {
  readonly #view: ClusterView;
  readonly #applier: Applier;
  readonly #survey: Survey;
  readonly #status: StatusWriter;
  readonly #hasLasted: HasLasted;
  #memory: Memory | undefined;
  #review: { readonly of: unknown; readonly result: Candidate | SpecError } | undefined;

  /** `onLogLevel` gets `spec.operatorLogLevel` as it stands, even if the spec is invalid. */
  constructor(
    private readonly session: Session,
    private readonly installation: Installation,
    private readonly onLogLevel: (level: unknown) => void,
  ) {
    const queue = new WorkQueue(session, { name: "dns", work: () => this.#pass() });
    const wakeAfter = (ms?: number): void => queue.add(DNS_NAME, ms);
    const stopwatches = new Stopwatches(wakeAfter);
    const events = new EventRecorder(session, OPERATOR);
    const announce = (event: Event): void =>
      events.record(DNSES, this.#view.dns ?? { metadata: { name: DNS_NAME } }, event);
    this.#view = new ClusterView(session, installation.namespace, wakeAfter);
    this.#applier = new Applier(session, announce, wakeAfter);
    this.#survey = new Survey(session, wakeAfter);
    this.#status = new StatusWriter(session, announce);
    this.#hasLasted = stopwatches.hasLasted.bind(stopwatches);
  }

  async #pass(): Promise<void> {
    const view = this.#view;
    if (!view.isSynced) return;
    const { dns } = view;
    if (!dns) return this.#createDefault();
    this.onLogLevel(dns.spec?.operatorLogLevel);
    const state = view.state();
    const reviewed = await this.#reviewed(dns, state);

    const memory = this.#memory ?? recall(state, dns);
    // One Service is given back before the next is adopted.
    const wanted = reviewed instanceof SpecError ? state.adoption?.reference : reviewed.adopt;
    const changes = [view.adoption.follow(memory.adopted?.service ?? wanted), view.holder.follow(state.addressHolder)];
    if (changes.includes(true)) return;

    const { installation } = this;
    const hasLasted = this.#hasLasted;
    const planned = makePlan({ spec: dns.spec, reviewed, state, memory, installation, hasLasted });
    const isUnmanaged = dns.spec?.managementState === "Unmanaged";
    const plan = isUnmanaged ? { ...planned, memory, intents: [], isOnTrial: false } : planned;
    // It is recalled afresh after edits by hand, and once adopted Pods that could not be seen can be.
    const isUncertain = isUnmanaged || (!this.#memory && memory.adopted && state.adoption?.unreadable);
    this.#memory = isUncertain ? undefined : plan.memory;
    if (memory.adopted && !plan.memory.adopted) view.adoption.follow(wanted);

    const objects = this.#applier.pursue(plan.intents);
    const survey = this.#survey.of(servingWorkloads(state, plan.memory));
    this.#status.write(dns, judgeStatus({ dns, state, plan, isUnmanaged, objects, survey, hasLasted }));
  }

  async #reviewed(dns: Dns, { address, service, adoption }: ClusterState): Promise<Candidate | SpecError> {
    const view = this.#view;
    const addresses = [address, service?.spec.clusterIP, ...(adoption?.service?.spec.clusterIPs ?? [])];
    const ownAddresses = addresses.flatMap((text) => parseIp(text ?? "") ?? []);
    const of = { spec: dns.spec, ownAddresses, bundles: view.configMapRevision };
    if (!this.#review || !isDeepStrictEqual(this.#review.of, of)) {
      this.session.log.debug(`reviewing generation ${dns.metadata.generation} of the spec`);
      const result = await reviewSpec(dns.spec, { ownAddresses, configMap: (name) => view.configMap(name) });
      this.#review = { of, result };
    }
    return this.#review.result;
  }

  async #createDefault(): Promise<void> {
    const { client, log, signal } = this.session;
    const { apiVersion, kind } = DNSES;
    await client
      .create(DNSES, { apiVersion, kind, metadata: { name: DNS_NAME }, spec: {} }, { signal })
      .then(() => log.info(`Created DNS ${DNS_NAME}`), ignoreConflict);
  }
}
