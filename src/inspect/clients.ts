import { ApiError, isFault } from "../kube/api-error.ts";
import type { KubeClient } from "../kube/client.ts";
import { keyOf } from "../kube/resources.ts";
import { InputError } from "../text/input-error.ts";
import { quote } from "../text/printable.ts";
import { closest } from "../text/suggest.ts";
import { followPods, listPods } from "./follow-pods.ts";
import type { Owner } from "./pod.ts";
import { type KnownPod, PodDirectory } from "./pod-directory.ts";
import { Workloads } from "./workloads.ts";

/** Whose an address is. With neither a Pod nor a node, we cannot tell. */
export interface Identity {
  readonly address: string;
  readonly pod?: { readonly namespace: string; readonly name: string; readonly workload: Owner };
  /** Pods with `hostNetwork` ask from their node's address too. */
  readonly node?: string | undefined;
}

export const WHOLE_NAMESPACE = "namespace";
type Choice = Owner | typeof WHOLE_NAMESPACE;

export interface ClientsOptions {
  /** The user's own: where `chosen` is, and where to look if they may not look everywhere. */
  readonly namespace: string;
  /** A Pod, a workload or all Pods there. Then no other client matters. */
  readonly chosen: Choice | undefined;
  /** Whether to go on following the cluster, until the signal aborts. */
  readonly follows: boolean;
  readonly signal: AbortSignal;
  warn(warning: string): void;
}

/** Turns addresses into Pods and workloads and back, as far as the user's rights go. */
export class Clients {
  readonly directory = new PodDirectory();
  readonly #workloads: Workloads;
  #seesAllPods = false;

  private constructor(
    private readonly client: KubeClient,
    private readonly options: ClientsOptions,
  ) {
    this.#workloads = new Workloads(client);
  }

  /** Fails only if the chosen Pod or workload cannot be found. */
  static async read(client: KubeClient, options: ClientsOptions): Promise<Clients> {
    const clients = new Clients(client, options);
    if (options.chosen) await clients.#readChosen(options.chosen);
    else await clients.#readAll();
    return clients;
  }

  /** A Pod that has ended since `sinceMs` still counts, unless another may have its address by now. */
  podAt(address: string, sinceMs: number): KnownPod | undefined {
    return this.directory.podAt(address, this.#seesAllPods || this.options.chosen ? sinceMs : Infinity);
  }

  async identify(address: string, sinceMs: number): Promise<Identity> {
    const pod = this.podAt(address, sinceMs);
    if (!pod) return { address, node: this.directory.nodeAt(address) };
    return { address, pod: { namespace: pod.namespace, name: pod.name, workload: await this.#workloads.of(pod) } };
  }

  /** Those of the chosen Pods that run now, in order. Undefined if none was chosen. */
  async chosenAddresses(): Promise<string[] | undefined> {
    const { chosen } = this.options;
    if (!chosen) return undefined;
    const running = (await this.#podsOf(chosen)).filter(({ endedAtMs }) => endedAtMs === Infinity);
    return [...new Set(running.flatMap(({ addresses }) => addresses))].sort();
  }

  /** Returns whether the user may. */
  async #read(namespace: string | undefined): Promise<boolean> {
    const scope = { namespace, signal: this.options.signal };
    try {
      const version = await listPods(this.client, this.directory, scope);
      if (this.options.follows) void followPods(this.client, this.directory, scope, version);
      return true;
    } catch (error) {
      if (isFault(error, "forbidden")) return false;
      throw error;
    }
  }

  async #readAll(): Promise<void> {
    const { namespace, warn } = this.options;
    try {
      this.#seesAllPods = await this.#read(undefined);
      if (this.#seesAllPods) return;
      if (await this.#read(namespace)) {
        warn(`clients outside namespace ${quote(namespace)} stay addresses: you may not list all Pods`);
      } else warn("clients stay addresses: you may not list Pods; -n shows one namespace");
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      warn(`clients stay addresses: ${error.message}`);
    }
  }

  async #readChosen(chosen: Choice): Promise<void> {
    const { namespace, follows, warn } = this.options;
    if (!(await this.#read(namespace))) {
      throw new InputError(`you may not list the Pods of namespace ${quote(namespace)}; use --client ADDRESS`);
    }
    const pods = await this.#podsOf(chosen);
    if (chosen === WHOLE_NAMESPACE) {
      if (pods.length === 0)
        throw new InputError(`namespace ${quote(namespace)} has no Pod with an address of its own`);
      return;
    }
    if (pods.length === 0) throw new InputError(await this.#describeAbsence(chosen));
    const what = `${chosen.kind} ${keyOf({ namespace, name: chosen.name })}`;
    const running = pods.filter(({ endedAtMs }) => endedAtMs === Infinity);
    if (running.length === 0) {
      const [address = "ADDRESS"] = pods.flatMap(({ addresses }) => addresses);
      throw new InputError(`${what} has finished, and its address may be another's; try --client ${address}`);
    }
    if (!follows && running.every(({ addresses }) => addresses.length === 0)) {
      throw new InputError(`${what} has no address yet`);
    }
    if (running.some(({ isOnHostNetwork }) => isOnHostNetwork)) {
      warn(`${what} uses hostNetwork, so its queries cannot be told from its node's`);
    }
  }

  async #podsOf(chosen: Choice): Promise<KnownPod[]> {
    const pods = this.directory.pods();
    // A node's address would bring in the queries of other namespaces.
    if (chosen === WHOLE_NAMESPACE) return pods.filter(({ isOnHostNetwork }) => !isOnHostNetwork);
    const { kind, name } = chosen;
    if (kind === "Pod") return pods.filter((pod) => pod.name === name);
    const isChosen = (owner: Owner | undefined): boolean => owner?.kind === kind && owner.name === name;
    const workloads = await Promise.all(pods.map((pod) => this.#workloads.of(pod)));
    return pods.filter((pod, at) => isChosen(pod.controller) || isChosen(workloads[at]));
  }

  async #describeAbsence({ kind, name }: Owner): Promise<string> {
    const pods = this.directory.pods();
    const workloads = await Promise.all(pods.map((pod) => this.#workloads.of(pod)));
    const known = [...pods.map((pod) => ({ kind: "Pod", name: pod.name })), ...workloads];
    const nearest = closest(name, [...new Set(known.map((one) => one.name))]);
    const guess = known.find((one) => one.name === nearest);
    const what = kind === "Pod" ? `Pod ${quote(name)}` : `Pod of a ${kind} ${quote(name)}`;
    const advice = guess ? `did you mean --pod ${podReference(guess)}?` : "-n names another";
    return `namespace ${quote(this.options.namespace)} has no ${what}; ${advice}`;
  }
}

/** As `--pod` takes it. */
export function podReference({ kind, name }: Owner): string {
  return kind === "Pod" ? name : `${kind.toLowerCase()}/${name}`;
}
