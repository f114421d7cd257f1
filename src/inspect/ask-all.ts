import { Limiter } from "../kube/limiter.ts";
import { listNames } from "../text/list-names.ts";
import { type Replica, ReplicaError } from "./replica.ts";

export interface Answer<Value> {
  readonly replica: Replica;
  readonly value: Value;
}

/** Both lists are in the order of the replicas. */
export interface Answers<Value> {
  readonly answers: readonly Answer<Value>[];
  readonly failures: readonly ReplicaError[];
}

/** Each is a stream through the API server and a kubelet, which have other work. */
const MAX_AT_ONCE = 12;

/** Asks a few at a time. If that takes several rounds, a terminal is shown how far it has come. */
export async function askAll<Value>(
  replicas: readonly Replica[],
  ask: (replica: Replica) => Promise<Value>,
  { isQuiet = false }: { readonly isQuiet?: boolean } = {},
): Promise<Answers<Value>> {
  const limiter = new Limiter({ maxInFlight: MAX_AT_ONCE });
  const showsProgress = !isQuiet && process.stderr.isTTY && replicas.length > MAX_AT_ONCE;
  let asked = 0;
  const outcomes = await Promise.all(
    replicas.map(async (replica) => {
      await limiter.enter(undefined);
      try {
        return { replica, value: await ask(replica) };
      } catch (error) {
        if (error instanceof ReplicaError) return error;
        throw error;
      } finally {
        limiter.leave();
        const progress = ++asked < replicas.length ? `Asked ${asked} of ${replicas.length} replicas` : "";
        if (showsProgress) process.stderr.write(`\r${progress}\x1b[K`);
      }
    }),
  );
  return {
    answers: outcomes.flatMap((outcome) => (outcome instanceof ReplicaError ? [] : outcome)),
    failures: outcomes.filter((outcome) => outcome instanceof ReplicaError),
  };
}

/** A line for each problem, with the replicas that have it. One missing right would otherwise fill the screen. */
export function describeFailures(failures: readonly ReplicaError[]): string[] {
  return [...new Set(failures.map(({ problem }) => problem))].map((problem) => {
    const names = failures.filter((failure) => failure.problem === problem).map(({ replica }) => replica);
    return new ReplicaError(listNames(names), problem).message;
  });
}
