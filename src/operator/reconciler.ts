import { isDeepStrictEqual } from "node:util";
import { formatIp, type Ip, parseIp } from "../dns/ip.ts";
import { CONFIG_MAPS, SERVICES } from "../kube/resources.ts";
import { type ClusterView, DEFAULT_SERVICE_CIDR, watchCluster } from "./cluster-view.ts";
import { announce, newsOf } from "./events.ts";
import { Keeper } from "./keeper.ts";
import { Lane } from "./lane.ts";
import * as manifests from "./manifests.ts";
import { DNS_NAME, OPERATOR, WORKLOAD_NAME } from "./names.ts";
import { foundInCluster, makePlan } from "./plan.ts";
import * as api from "./resources.ts";
import { getIfExists, ignoreConflict, pause, type Session } from "./session.ts";
import { type Configuration, reviewSpec } from "./spec/review.ts";
import type { SpecError } from "./spec/shape.ts";
import { StatusJudge } from "./status.ts";

export interface ReconcilerOptions {
  readonly image: string;
  /** Gets `spec.operatorLogLevel` as it stands, even if the spec is invalid. */
  onLogLevel(level: unknown): void;
}

/** Some conditions change by time alone. A pass reads only memory, so it is cheap. */
const TICK_MS = 1000;
/** Changes that come in a burst share a pass. */
const GATHER_MS = 10;

/** Brings the cluster in line with the `DNS` resource. A pass decides from the watches, and never waits for a write. */
export class Reconciler {
  readonly #session: Session;
  readonly #options: ReconcilerOptions;
  readonly #view: ClusterView;
  readonly #keepers: Readonly<Record<"account" | "role" | "binding" | "config" | "pods" | "service", Keeper>>;
  readonly #dnsLane: Lane;
  readonly #judge = new StatusJudge();
  #inForce: Configuration | undefined;
  #review: { readonly of: unknown; readonly result: Configuration | SpecError } | undefined;
  #wake = (): void => {};

  constructor(session: Session, options: ReconcilerOptions) {
    const wake = (): void => this.#wake();
    const view = watchCluster(session, wake);
    this.#session = session;
    this.#options = options;
    this.#view = view;
    this.#dnsLane = new Lane(session, wake);
    this.#keepers = {
      account: new Keeper(session, api.SERVICE_ACCOUNTS, view.serviceAccounts, wake),
      role: new Keeper(session, api.CLUSTER_ROLES, view.clusterRoles, wake),
      binding: new Keeper(session, api.CLUSTER_ROLE_BINDINGS, view.clusterRoleBindings, wake),
      config: new Keeper(session, CONFIG_MAPS, view.configMaps, wake),
      pods: new Keeper(session, api.DAEMON_SETS, view.daemonSets, wake),
      service: new Keeper(session, SERVICES, view.services, wake),
    };
  }

  /** Resolves when the session ends. */
  async run(): Promise<void> {
    const { signal } = this.#session;
    const ticker = setInterval(() => this.#wake(), TICK_MS).unref();
    signal.addEventListener("abort", () => this.#wake());
    while (!signal.aborted) {
      const woken = new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
      if (Object.values(this.#view).every(({ isSynced }) => isSynced)) await this.#pass();
      await woken;
      await pause(GATHER_MS, this.#session);
    }
    clearInterval(ticker);
  }

  async #pass(): Promise<void> {
    const view = this.#view;
    const dns = view.dnses.get(DNS_NAME);
    if (!dns) return this.#dnsLane.offer(() => this.#createDefault());
    this.#options.onLogLevel(dns.spec?.operatorLogLevel);
    const isUnmanaged = dns.spec?.managementState === "Unmanaged";

    const service = view.services.get(WORKLOAD_NAME);
    const daemonSet = view.daemonSets.get(WORKLOAD_NAME);
    const ownAddresses = [view.tenthAddresses.get(DEFAULT_SERVICE_CIDR), parseIp(service?.spec.clusterIP ?? "")].filter(
      (ip) => ip !== undefined,
    );
    const address = ownAddresses[0] && formatIp(ownAddresses[0]);
    const holder = address && view.addressHolders.get(address);
    const isTaken = address && holder && holder !== `${this.#session.namespace}/${WORKLOAD_NAME}`;

    const { configuration, troubles } = makePlan({
      reviewed: await this.#reviewed(dns, ownAddresses),
      inForce: this.#inForce ?? foundInCluster(view.configMaps.get(WORKLOAD_NAME), daemonSet),
      podsAvailable: daemonSet?.status?.numberAvailable ?? 0,
      nodes: () => view.nodes.all(),
      taken: isTaken ? { address, holder } : undefined,
    });
    if (!isUnmanaged) this.#inForce = configuration;
    const isWritten = this.#keepObjects(dns, isUnmanaged ? undefined : configuration, isTaken ? undefined : address);

    const failedWrites = Object.values(this.#keepers).flatMap(({ lane }) => lane.failure ?? []);
    const status = this.#judge.judge({ dns, service, daemonSet, isUnmanaged, isWritten, troubles, failedWrites });
    if (!isDeepStrictEqual(status, dns.status)) this.#dnsLane.offer(() => this.#saveStatus(dns, status));
  }

  async #reviewed(dns: api.Dns, ownAddresses: readonly Ip[]): Promise<Configuration | SpecError> {
    const { configMaps } = this.#view;
    const of = { spec: dns.spec, ownAddresses, bundles: configMaps.revision };
    if (!this.#review || !isDeepStrictEqual(this.#review.of, of)) {
      this.#session.log.debug(`reviewing generation ${dns.metadata.generation} of the spec`);
      const result = await reviewSpec(dns.spec, { ownAddresses, configMap: (name) => configMaps.get(name) });
      this.#review = { of, result };
    }
    return this.#review.result;
  }

  /** Returns whether every object is as wanted. Without a configuration all are let be; without an address, the Service. */
  #keepObjects(dns: api.Dns, configuration: Configuration | undefined, address: string | undefined): boolean {
    const { namespace } = this.#session;
    const { account, role, binding, config, pods, service } = this.#keepers;
    if (!configuration) return Object.values(this.#keepers).every((keeper) => keeper.keep(undefined, dns));
    return [
      account.keep(manifests.serviceAccount(namespace), dns),
      role.keep(manifests.clusterRole(), dns),
      binding.keep(manifests.clusterRoleBinding(namespace), dns),
      config.keep(manifests.configMap(namespace, configuration.files), dns),
      pods.keep(manifests.daemonSet(namespace, this.#options.image, configuration.placement), dns),
      service.keep(address ? manifests.service(namespace, address) : undefined, dns),
    ].every(Boolean);
  }

  async #createDefault(): Promise<void> {
    const { client, log, signal } = this.#session;
    const { apiVersion, kind } = api.DNSES;
    await client
      .create(api.DNSES, { apiVersion, kind, metadata: { name: DNS_NAME }, spec: {} }, { signal })
      .then(() => log.info(`Created DNS ${DNS_NAME}`), ignoreConflict);
  }

  async #saveStatus(dns: api.Dns, status: api.DnsStatus): Promise<void> {
    const { client, log, signal } = this.#session;
    const { name, resourceVersion } = dns.metadata;
    // If the watch is behind, a later pass judges the newer object.
    const current = await getIfExists<api.Dns>(this.#session, api.DNSES, { name });
    if (current?.metadata.resourceVersion !== resourceVersion) return;
    const patch = { metadata: { resourceVersion }, status };
    await client
      .patch(api.DNSES, { name, subresource: "status" }, patch, { fieldManager: OPERATOR, signal })
      .then(() => {
        log.debug(`saved the status: ${status.conditions?.map(({ type, status }) => `${type}=${status}`).join(" ")}`);
        const news = newsOf(dns.status, status);
        if (news) announce(this.#session, dns, news);
      }, ignoreConflict);
  }
}
