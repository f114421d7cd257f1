import { parseIp } from "../../dns/ip.ts";
import type { PodFacts } from "../cluster-state.ts";
import type { Pod } from "../resources.ts";

export function podFacts({
  metadata: { managedFields: _, resourceVersion: __, ...metadata },
  status = {},
}: Pod): PodFacts {
  const { phase, podIP = "", conditions = [], containerStatuses = [] } = status;
  const isReady = conditions.some(({ type, status }) => type === "Ready" && status === "True");
  const { terminated, waiting } = containerStatuses[0]?.state ?? {};
  const unscheduled = conditions.find(({ type, status }) => type === "PodScheduled" && status === "False");
  const { reason = "", message = "" } = (status.reason ? status : (terminated ?? waiting ?? unscheduled)) ?? {};
  // The message of a container that has failed is the end of its log, and its last line gives the cause.
  const lastLine = message.trim().split("\n").at(-1);
  return {
    metadata,
    phase,
    servingAddress: isReady && !metadata.deletionTimestamp ? parseIp(podIP) : undefined,
    explanation: (reason === "OOMKilled" ? "it ran out of memory" : lastLine) || reason,
  };
}
