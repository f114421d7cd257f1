import { type Answer, askAll, describeFailures } from "../inspect/ask-all.ts";
import { type Replica, ReplicaError } from "../inspect/replica.ts";
import { InputError } from "../text/input-error.ts";
import { counted } from "../text/numbers.ts";
import type { DnsService } from "./dns-service.ts";
import type { TracingServer } from "./lookup/traced-nameserver.ts";
import { describeClient, type Lookup, NO_CLIENT, type PendingLookup, type Walks } from "./route.ts";

/** Replicas mostly fail alike, as when all lack the port, so more tries would only cost time. */
const MAX_TRIES = 5;

export interface ReplicaChoice {
  readonly replicas: readonly Replica[];
  readonly asksEach: boolean;
  /** The Service that the Pod would reach them through. */
  readonly dns?: DnsService | undefined;
}

/** Asks through admin ports, and warns of those that fail. Throws an InputError if all do. */
export async function throughReplicas(
  pending: PendingLookup,
  { replicas: known, asksEach, dns }: ReplicaChoice,
  warnings: string[],
): Promise<Lookup> {
  const replicas = replicasBehind(dns, known);
  const ask = (replica: Replica): Promise<Walks> => runAt(replica, pending, portOf(replica, dns));
  const { answers, failures } = asksEach ? await askAll(replicas, ask) : await askInTurn(replicas, ask);
  const problems = describeFailures(failures);
  // Where they differ, it is the failure that needs explaining.
  const shown = answers.find(({ value }) => value.walk.result !== "found") ?? answers[0];
  if (!shown) throw new InputError(problems.join("; ") || "none of the DNS Pods found is behind the Pod's nameserver");
  warnings.push(...problems);
  const { client } = pending;
  const { name } = shown.replica;
  const whose = asksEach ? `${counted(answers.length, "replica")} (${name} is shown)` : name;
  const text = `through the admin port of ${whose}, ${describeClient(client)}; the network path was not tried`;
  const walks = answers.map(({ replica, value }) => ({ replica: replica.name, walk: value.walk }));
  const route = { via: "admin-port", text, replica: name, client } as const;
  const idleDnsService = dns?.endpoints?.every(({ isReady }) => !isReady) ? dns : undefined;
  return { ...shown.value, route, idleDnsService, ...(asksEach && { replicas: walks }) };
}

/** Those that a query to the Service could reach, the ready ones first. A cluster may have a second DNS beside them. */
function replicasBehind(dns: DnsService | undefined, replicas: readonly Replica[]): readonly Replica[] {
  const named = dns?.endpoints?.filter(({ pod }) => pod) ?? [];
  if (named.length === 0) return replicas;
  const pods = new Set(named.toSorted((a, b) => Number(b.isReady) - Number(a.isReady)).map(({ pod }) => pod));
  return [...pods].flatMap((pod) => replicas.find(({ name }) => name === pod) ?? []);
}

function portOf(replica: Replica, dns: DnsService | undefined): number | undefined {
  return dns?.endpoints?.find(({ pod }) => pod === replica.name)?.ports.get(dns.ports[0]?.name ?? "");
}

async function askInTurn(replicas: readonly Replica[], ask: (replica: Replica) => Promise<Walks>) {
  const answers: Answer<Walks>[] = [];
  const failures: ReplicaError[] = [];
  for (const replica of replicas.slice(0, MAX_TRIES)) {
    try {
      answers.push({ replica, value: await ask(replica) });
      break;
    } catch (error) {
      if (!(error instanceof ReplicaError)) throw error;
      failures.push(error);
    }
  }
  return { answers, failures };
}

/** Rejects if the admin port fails, which the resolver must not take for a failure of DNS. */
async function runAt(replica: Replica, pending: PendingLookup, port: number | undefined): Promise<Walks> {
  const failures: unknown[] = [];
  const server: TracingServer = async (query) => {
    if (failures.length > 0) return undefined;
    const request = { ...query, client: pending.client ?? NO_CLIENT, port };
    return replica.call("ask", request).catch((error) => void failures.push(error));
  };
  const walks = await pending.run(pending.serversWith(server, replica.name));
  if (failures.length > 0) throw failures[0];
  return walks;
}
