// Under `multisocket` the main thread alone follows the cluster, and each further thread keeps a copy of its index.
import { threadId } from "node:worker_threads";
import { ThreadChannel } from "../scheduling/thread-channel.ts";
import { eachInTurns } from "../scheduling/turns.ts";
import { type Change, ClusterIndex } from "./cluster-index.ts";
import { type ClusterSource, untilState } from "./source.ts";

type ReplicaMessage =
  | { readonly type: "join"; readonly replica: number }
  | { readonly type: "change"; readonly change: Change }
  /** These replicas have now been sent every entry. The change is the state of the index. */
  | { readonly type: "joined"; readonly change: Change; readonly replicas: number[] };

/** Serves the replicas of this name, until the returned function is called. Without any, it costs nothing. */
export function publish(index: ClusterIndex, name: string): () => void {
  let unsubscribe: (() => void) | undefined;
  const waiting: number[] = [];

  const send = (change: Change): void => channel.send({ type: "change", change });
  const channel = new ThreadChannel<ReplicaMessage>(`cluster ${name}`, (message) => {
    if (message.type !== "join") return;
    unsubscribe ??= index.onChange(send);
    if (waiting.push(message.replica) === 1) void sendEverything();
  });

  /** Entries and changes share one ordered channel, so a replica ends up right however they interleave. */
  async function sendEverything(): Promise<void> {
    while (waiting.length > 0) {
      const { length } = waiting;
      await eachInTurns(index.entries(), (entry) => send({ type: "put", entry }));
      const change: Change = { type: "state", state: index.state };
      for (const serial of index.serials()) send(serial);
      channel.send({ type: "joined", change, replicas: waiting.splice(0, length) });
    }
  }

  return () => {
    unsubscribe?.();
    channel.close();
  };
}

/** A copy of the index that has been published under this name. */
export function replicaSource(name: string): ClusterSource & { untilJoined(signal: AbortSignal): Promise<void> } {
  const index = new ClusterIndex(true);
  let hasJoined = false;
  const channel = new ThreadChannel<ReplicaMessage>(`cluster ${name}`, (message) => {
    if (message.type === "join") return;
    hasJoined ||= message.type === "joined" && message.replicas.includes(threadId);
    // A copy that still lacks entries must not call itself complete.
    if (hasJoined || message.change.type !== "state") index.apply(message.change);
  });
  channel.send({ type: "join", replica: threadId });
  return {
    index,
    confirmedAtMs: () => performance.now(),
    awaited: () => "the main thread's copy of the cluster",
    untilJoined: (signal) => untilState(index, () => index.state !== "starting", signal),
    close: () => channel.close(),
  };
}
