// Which Namespaces each client may see.
import type { ClusterIndex } from "../../cluster/cluster-index.ts";
import { type Key, namespaceOf, type PodEntry } from "../../cluster/entries.ts";
import { itemAt, pack } from "../../cluster/packed.ts";
import { type Ip, inSubnet } from "../../dns/ip.ts";
import type { Query } from "../../server/query.ts";
import { type Recorder, ruleStep } from "../../server/trace-steps.ts";
import type { IsolationOptions } from "./isolation-options.ts";
import { markProvisional } from "./provisional.ts";

/** What a group of clients may see. */
export interface Visibility {
  /** Names the group, and says what it sees. */
  readonly group: string;
  includes(namespace: Key): boolean;
}

const EVERYTHING: Visibility = { group: "every Namespace", includes: () => true };

export class Isolation {
  private readonly shared: ReadonlySet<Key>;
  private readonly ofUnknown: Visibility;

  constructor(
    private readonly index: ClusterIndex,
    private readonly options: IsolationOptions,
  ) {
    const shared = new Set(options.shared.map((name) => pack([name])));
    this.shared = shared;
    this.ofUnknown = { group: "only the shared Namespaces, as it is no known Pod", includes: (key) => shared.has(key) };
  }

  readonly groupOf = (address: Ip): string => this.visibilityAt(address).group;

  /** Undefined if the client sees all. Without a query, it is what any client sees. */
  visibilityFor(query: Query | undefined): Visibility | undefined {
    if (!query) return this.ofUnknown;
    const visibility = this.visibilityAt(query.peer.address);
    // It may be a Pod of which the API server has yet to tell.
    if (visibility === this.ofUnknown) markProvisional(query);
    const { recorder } = query.trace;
    recorder?.note(ruleStep("isolate", this.options.at, `the client sees ${visibility.group}`));
    if (visibility === EVERYTHING) return undefined;
    return recorder ? this.traced(visibility, recorder) : visibility;
  }

  /** Notes the first Namespace that it hides. `explain` reads that step. */
  private traced({ group, includes }: Visibility, recorder: Recorder): Visibility {
    let isNoted = false;
    return {
      group,
      includes: (key) => {
        if (includes(key)) return true;
        if (!isNoted) recorder.note(ruleStep("isolate", this.options.at, `hides the Namespace ${itemAt(key, 0)}`));
        isNoted = true;
        return false;
      },
    };
  }

  /** Never a Pod that the client may not see, since its name and labels can end up in a reply. */
  clientPod(address: Ip): PodEntry | undefined {
    const visibility = this.visibilityAt(address);
    const pods = this.index.podsAt(address).filter(({ key }) => visibility.includes(namespaceOf(key)));
    return pods.find(({ addressUse }) => addressUse === "own") ?? pods[0];
  }

  private visibilityAt(address: Ip): Visibility {
    if (this.options.trusted.some((subnet) => inSubnet(address, subnet))) return EVERYTHING;
    // Pods on a Node's network do not count: anything on the Node may have sent the query, a node cache too.
    const pods = this.index.podsAt(address);
    const owners = pods.filter(({ addressUse }) => addressUse === "own");
    const senders = owners.length > 0 ? owners : pods.filter(({ addressUse }) => addressUse === "leaving");
    const [first, ...others] = senders.map(({ key }) => this.visibilityFrom(namespaceOf(key)));
    return first && others.every(({ group }) => group === first.group) ? first : this.ofUnknown;
  }

  private visibilityFrom(home: Key): Visibility {
    const { index, shared } = this;
    if (shared.has(home)) return EVERYTHING;
    const tenant = index.tenantOf(home);
    return tenant
      ? { group: `the Namespaces with ${tenant}`, includes: (key) => shared.has(key) || index.tenantOf(key) === tenant }
      : { group: `the Namespace ${itemAt(home, 0)}`, includes: (key) => key === home || shared.has(key) };
  }
}
