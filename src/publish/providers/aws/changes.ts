// The actions that make a change in Route 53, and how many of them a request holds.
import type { Change as Action, ResourceRecordSet } from "@aws-sdk/client-route-53";
import { titleOf } from "../../record-set.ts";
import type { AwsSettings } from "../../settings.ts";
import { type Change, type Limit, type NameChanges, Refusal } from "../provider.ts";
import { storedRecord, toRecord } from "./records.ts";
import { foreignRoutingOf, haveSamePolicy } from "./routing.ts";

export function actionsOfBatch(batch: readonly NameChanges[], zoneId: string): Action[] {
  const changes = batch.flatMap(({ changes }) => changes);
  for (const { before } of changes) {
    const routing = before && foreignRoutingOf(storedRecord(before, zoneId));
    if (routing) throw new Refusal(`${titleOf(before)} has been given ${routing}, so it is left as it is`);
  }
  const actions = changes.flatMap((change) => actionsOf(change, zoneId));
  return actions.sort((a, b) => rankOf(a) - rankOf(b));
}

/** What is deleted may be in the way of a creation, and an alias may lead to a set of the same batch. */
function rankOf({ Action, ResourceRecordSet }: Action): number {
  return Action === "DELETE" ? 0 : ResourceRecordSet?.AliasTarget ? 2 : 1;
}

function actionsOf({ before, after }: Change, zoneId: string): Action[] {
  const stored = before && storedRecord(before, zoneId);
  const wanted = after && toRecord(after, zoneId);
  if (stored && wanted && !stored.AliasTarget === !wanted.AliasTarget && haveSamePolicy(stored, wanted)) {
    return [{ Action: "UPSERT", ResourceRecordSet: wanted }];
  }
  const actions: Action[] = [];
  if (stored) actions.push({ Action: "DELETE", ResourceRecordSet: stored });
  if (wanted) actions.push({ Action: "CREATE", ResourceRecordSet: wanted });
  return actions;
}

export function batchLimits({ batchChanges, batchValues, batchBytes }: AwsSettings, zoneId: string): Limit[] {
  const total = (measure: (record: ResourceRecordSet) => number) => (change: Change) =>
    actionsOf(change, zoneId).reduce(
      (sum, { Action, ResourceRecordSet }) =>
        sum + (Action === "UPSERT" ? 2 : 1) * measure(ResourceRecordSet as ResourceRecordSet),
      0,
    );
  return [
    { max: batchChanges, sizeOf: (change) => actionsOf(change, zoneId).length },
    { max: batchValues, sizeOf: total(countValues) },
    { max: batchBytes, sizeOf: total(countBytes) },
  ];
}

/** Route 53 counts an alias as one. */
function countValues({ AliasTarget, ResourceRecords = [] }: ResourceRecordSet): number {
  return AliasTarget ? 1 : ResourceRecords.length;
}

function countBytes({ ResourceRecords = [] }: ResourceRecordSet): number {
  return ResourceRecords.reduce((sum, { Value = "" }) => sum + Buffer.byteLength(Value), 0);
}
