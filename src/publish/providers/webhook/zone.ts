import { groupBy } from "../../../collections/groups.ts";
import { isInDomain } from "../../names.ts";
import { isOwnership } from "../../plan/ownership-text.ts";
import type { RecordSet } from "../../record-set.ts";
import { type Change, type ListedZone, type NameChanges, Refusal } from "../provider.ts";
import type { WebhookApi } from "./api.ts";
import { StatusError } from "./client.ts";
import { joined, keyOf, listedSet, partsOf, toEndpoint } from "./endpoints.ts";
import type { NegotiatedFilter } from "./replies.ts";

/** These are about us or the request's form, so that no smaller batch would fare better. */
const IMPERSONAL_STATUSES = [401, 403, 404, 405, 406, 407, 408, 415, 429];

/** All that a webhook serves. It does not say what its zones are. */
export class WebhookZone implements ListedZone {
  readonly id = "webhook";
  readonly name = "";
  readonly mayFlattenCnames = true;
  readonly limits = [];
  /** The names that had an SOA in the last list. */
  #apexes: ReadonlySet<string> = new Set();
  /** The top-level domains that are zones themselves, such as `lan`, as the filter or an ownership record shows. */
  #topLevelZones: ReadonlySet<string> = new Set();

  constructor(
    private readonly api: WebhookApi,
    private readonly filter: NegotiatedFilter,
  ) {}

  serves(name: string): boolean {
    return this.filter.names.matches(name);
  }

  async list(): Promise<RecordSet[]> {
    const sets = Array.from(groupBy(await this.api.records(), keyOf).values(), listedSet);
    this.#apexes = new Set(sets.filter(({ type }) => type === "SOA").map(({ name }) => name));
    const parents = sets.filter(holdsOwnership).map(({ name }) => parentOf(name));
    this.#topLevelZones = new Set([...this.filter.names.domains, ...parents].filter(isTopLevel));
    // A pattern that matches a name need not match that of its ownership record.
    return sets.filter((set) => this.serves(set.name) || holdsOwnership(set));
  }

  /** A provider drops a record that is in none of its zones without a word, and would leave the set with no owner. */
  canHold(ownershipName: string, { name }: RecordSet): boolean {
    if (!this.filter.isPattern && !this.serves(ownershipName)) return false;
    const parent = parentOf(name);
    const isApex = this.#apexes.has(name) || (isTopLevel(parent) && !this.#topLevelZones.has(parent));
    return !isApex || isInDomain(ownershipName, name);
  }

  async write(batch: readonly NameChanges[]): Promise<void> {
    const changes = batch.flatMap(({ changes }) => changes);
    if (changes.length === 0) return;
    // A provider may stop half-way, and must leave no record without its owner then.
    const ownersFirst = changes.toSorted((one, other) => Number(other.isOwnership) - Number(one.isOwnership));
    const ownersLast = changes.toSorted((one, other) => Number(one.isOwnership) - Number(other.isOwnership));
    const updates = ownersFirst.filter(isUpdate);
    try {
      await this.api.applyChanges({
        create: ownersFirst.flatMap(({ before, after }) => (before ? [] : toEndpoint(after))),
        // The two lists pair by position, so a set that came in parts goes back as one.
        updateOld: updates.map(({ before }) => joined(partsOf(before))),
        updateNew: updates.map(({ after }) => toEndpoint(after)),
        delete: ownersLast.flatMap(({ before, after }) => (before && !after ? partsOf(before) : [])),
      });
    } catch (error) {
      throw error instanceof Error && mayBeOneNamesFault(error.cause) ? new Refusal(error.message, true) : error;
    }
  }
}

function holdsOwnership({ type, targets }: RecordSet): boolean {
  return type === "TXT" && targets.some(isOwnership);
}

function parentOf(name: string): string {
  return name.replace(/^[^.]*\.?/, "");
}

function isTopLevel(name: string): boolean {
  return !name.includes(".");
}

function isUpdate(change: Change): change is Change & Record<"before" | "after", RecordSet> {
  return change.before !== undefined && change.after !== undefined;
}

/** Sidecars answer 500 to whatever their cloud refuses. */
function mayBeOneNamesFault(error: unknown): boolean {
  if (!(error instanceof StatusError)) return false;
  return error.status >= 400 && error.status <= 500 && !IMPERSONAL_STATUSES.includes(error.status);
}
