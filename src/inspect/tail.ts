import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { ExchangeLine, TailLine, TailRequest } from "../admin/protocol.ts";
import { keyOf } from "../kube/resources.ts";
import { askAll } from "./ask-all.ts";
import type { Inspection } from "./inspection.ts";
import { type Replica, ReplicaError } from "./replica.ts";

export interface TailedExchange extends ExchangeLine {
  readonly replica: string;
  /** `NAMESPACE/NAME`. Empty if the client is no Pod that we know. */
  readonly pod: string;
}

export interface TailReader {
  /** Until it resolves, that replica's stream is not read. */
  read(exchange: TailedExchange): void | Promise<void>;
  lost(count: number): void;
  /** At first, and again when replicas join or `--pod` comes to mean other addresses. */
  listening(replicas: number, failing: number): void;
  /** A replica is told of once, until it has joined again. */
  failed(failures: readonly ReplicaError[]): void;
}

const LOOK_AGAIN_MS = 10_000;
/** Lets a burst of changes pass, as in a rollout. */
const SETTLE_MS = 50;
/** After the last stream has ended, so that a server that ends each one is not asked in a tight loop. */
const REJOIN_MS = 250;
/** Its last queries may reach us after the news that a Pod is gone. */
const LINGER_MS = 5000;
const MAX_LINE_CHARACTERS = 2 ** 20;

/** One stream of exchanges from all replicas, while those and the chosen Pods come and go. */
export class Tail {
  readonly #streams = new Map<string, AbortController>();
  /** Those whose failure has been told of. */
  readonly #failing = new Set<string>();
  readonly #events = new EventEmitter();
  #request: TailRequest = {};

  constructor(
    private readonly inspection: Inspection,
    private readonly filter: TailRequest,
    private readonly reader: TailReader,
  ) {}

  /** Resolves when the signal aborts, or no replica is left to listen to. */
  async run(signal: AbortSignal): Promise<void> {
    await Promise.race([once(signal, "abort"), this.#follow(signal)]);
  }

  async #follow(signal: AbortSignal): Promise<void> {
    let replicas: readonly Replica[] = [];
    let lookAt = 0;
    let isDue = false;
    const wake = (): void => {
      isDue = true;
      this.#events.emit("wake");
    };
    this.#events.on("no-streams", wake);
    this.inspection.clients?.directory.events.on("change", wake);
    while (!signal.aborted) {
      isDue = false;
      const hasNewClients = this.#choose(await this.inspection.addresses());
      const isTimeToLook = Date.now() >= lookAt || (this.#streams.size === 0 && !hasNewClients);
      if (isTimeToLook) {
        replicas = await this.inspection.replicas();
        lookAt = Date.now() + LOOK_AGAIN_MS;
      }
      if (isTimeToLook || hasNewClients) await this.#join(replicas);
      if (this.#streams.size === 0) return;
      const timer = setTimeout(wake, lookAt - Date.now()).unref();
      if (!isDue) await once(this.#events, "wake", { signal }).catch(() => {});
      clearTimeout(timer);
      await sleep(this.#streams.size > 0 ? SETTLE_MS : REJOIN_MS);
    }
  }

  /** The server filters, so other addresses take new streams. Returns whether they do. */
  #choose(clients: readonly string[] | undefined): boolean {
    const isSame = clients?.join() === this.#request.clients?.join();
    this.#request = { ...this.filter, clients };
    if (isSame) return false;
    for (const stream of this.#streams.values()) stream.abort();
    this.#streams.clear();
    return true;
  }

  async #join(replicas: readonly Replica[]): Promise<void> {
    const absent = replicas.filter(({ name }) => !this.#streams.has(name));
    const { answers, failures } = await askAll(absent, (replica) => this.#open(replica), {
      isQuiet: this.#streams.size > 0,
    });
    this.#report(failures);
    if (answers.length > 0) this.reader.listening(this.#streams.size, failures.length);
  }

  /** Reading begins at once, so that a replica that is slow to join holds up no other. */
  async #open(replica: Replica): Promise<void> {
    const { name } = replica;
    const stream = new AbortController();
    const body = await replica.stream("tail", this.#request, stream.signal);
    this.#streams.set(name, stream);
    this.#failing.delete(name);
    void this.#read(name, body).catch((error) => {
      if (error?.name === "AbortError" || stream.signal.aborted) return;
      if (!(error instanceof ReplicaError)) throw error;
      this.#streams.delete(name);
      this.#report([new ReplicaError(name, `no longer listening: ${error.problem}`)]);
      if (this.#streams.size === 0) this.#events.emit("no-streams");
    });
  }

  async #read(replica: string, body: AsyncIterable<Buffer>): Promise<never> {
    const { clients } = this.inspection;
    for await (const line of linesOf(replica, body)) {
      if ("lost" in line) this.reader.lost(line.lost);
      else {
        await clients?.directory.awaitReport(line.client);
        const pod = clients?.podAt(line.client, Date.now() - LINGER_MS);
        await this.reader.read({ ...line, replica, pod: pod ? keyOf(pod) : "" });
      }
    }
    throw new ReplicaError(replica, "it ended the stream");
  }

  #report(failures: readonly ReplicaError[]): void {
    this.reader.failed(failures.filter(({ replica }) => !this.#failing.has(replica)));
    for (const { replica } of failures) this.#failing.add(replica);
  }
}

async function* linesOf(replica: string, body: AsyncIterable<Buffer>): AsyncIterable<TailLine> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of body) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = lines.pop() ?? "";
    if (rest.length > MAX_LINE_CHARACTERS) throw new ReplicaError(replica, "it sent a line without an end");
    for (const line of lines) if (line !== "") yield parseLine(replica, line);
  }
}

function parseLine(replica: string, line: string): TailLine {
  try {
    return { ...JSON.parse(line) };
  } catch (cause) {
    throw new ReplicaError(replica, "it sent a line that is not JSON", { cause });
  }
}
