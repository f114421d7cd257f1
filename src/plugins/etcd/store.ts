import type { Bytes } from "../../dns/bytes.ts";
import type { Logger } from "../../log/logger.ts";
import { runInTurns } from "../../scheduling/turns.ts";
import { withinTime } from "../../scheduling/waiting.ts";
import type { Followed } from "../../server/followed.ts";
import { quote } from "../../text/printable.ts";
import type { LoadedTls } from "../tls/files.ts";
import { Client, isDenied, isTooLargeOrDenied } from "./client.ts";
import { TIMEOUT_MS } from "./connection.ts";
import { partsBelow } from "./keys.ts";
import { Leases } from "./leases.ts";
import { type KeyValue, RANGE, rangeRequest, readRange } from "./messages.ts";
import type { EtcdOptions } from "./options.ts";
import { parseService, type Service } from "./service.ts";
import { Warnings } from "./warnings.ts";

const MAX_WAITING = 1000;
const MAX_KEYS = 20_000;
const MAX_KEYS_AT_FIRST = 128;
/** How long queries gather behind a read of the same key that has not ended. */
const GATHER_MS = 50;
const GATHER_LARGE_MS = 2000;

/** A key, and the service that it holds. */
export interface Entry extends Service {
  readonly key: Bytes;
  /** The parts of its key below the one that was read. None for that one itself, and an empty one for `KEY/`. */
  readonly path: readonly Bytes[];
  readonly lease: Bytes;
}

export interface BadEntry extends Pick<Entry, "key" | "path"> {
  readonly problem: string;
}

/** A key and all those below it, in etcd's order. */
export interface Subtree {
  readonly entries: readonly Entry[];
  readonly bad: readonly BadEntry[];
}

const NO_KEYS: Subtree = { entries: [], bad: [] };

/** What one thread has of one etcd cluster. It keeps no records: each query is answered by a read that began after it. */
export class Store {
  readonly client: Client;
  readonly leases: Leases;
  private readonly warnings: Warnings;
  private readonly running = new Map<Bytes, Promise<Subtree>>();
  private readonly gathering = new Map<Bytes, Promise<Subtree>>();
  /** The running ones that the first request did not finish. */
  private readonly large = new Set<Bytes>();
  private waiting = 0;

  constructor(options: EtcdOptions, tls: Followed<LoadedTls> | undefined, log: Logger) {
    this.warnings = new Warnings(log);
    this.client = new Client(options, tls, this.warnings);
    this.leases = new Leases(this.client);
  }

  /** Starts a query's `work`, or says why not. In an outage most queries are refused, so that throws nothing. */
  admit<Value>(work: () => Promise<Value>): Promise<Value> | string {
    if (this.waiting >= MAX_WAITING) return `${MAX_WAITING} queries are waiting for etcd already`;
    const refusal = this.client.refusal();
    if (refusal) return refusal;
    this.waiting++;
    return work().finally(() => this.waiting--);
  }

  /** A read that is under way may have missed a change, so those who come after it share the next one. */
  read(key: Bytes): Promise<Subtree> {
    const shared = this.gathering.get(key);
    if (shared) return shared;
    const running = this.running.get(key);
    const read = withinTime(TIMEOUT_MS, "the read", running ? this.startAfter(running, key) : this.start(key));
    if (running) this.gathering.set(key, read);
    return read;
  }

  close(): void {
    this.client.close();
  }

  /** A slow read is not waited for, or two of them would add up. A large one is: two at once would both be slower. */
  private async startAfter(running: Promise<Subtree>, key: Bytes): Promise<Subtree> {
    await withinTime(GATHER_MS, "the last read", running).catch(() => {});
    if (this.large.has(key)) await withinTime(GATHER_LARGE_MS, "the last read", running).catch(() => {});
    this.gathering.delete(key);
    return this.start(key);
  }

  private start(key: Bytes): Promise<Subtree> {
    const read = this.fetch(key).finally(() => {
      if (this.running.get(key) !== read) return;
      this.running.delete(key);
      this.large.delete(key);
    });
    this.running.set(key, read);
    return read;
  }

  /**
   * "0" follows "/", so one range holds a key and those below it, but also neighbours such as KEY-2. If those are in the
   * way, two exact ranges follow. A transaction would always do with one request, but etcd 3.4 refuses it when full.
   */
  private async fetch(key: Bytes): Promise<Subtree> {
    const end = `${key}0`;
    const whole = await this.range(key, key, end, MAX_KEYS_AT_FIRST).catch((error) => {
      if (!isTooLargeOrDenied(error)) throw error;
    });
    if (whole) return whole;
    if (this.running.has(key)) this.large.add(key);
    const [own = NO_KEYS, below] = await Promise.all([
      this.range(key, key, `${key}\0`, 1).catch((error) => {
        // A role is commonly granted the keys below a zone's, and not that one itself.
        if (!isDenied(error)) throw error;
      }),
      this.range(key, `${key}/`, end, MAX_KEYS),
    ]);
    if (!below) throw new Error(`more than ${MAX_KEYS} keys lie below ${quote(key)}`);
    return { entries: own.entries.concat(below.entries), bad: own.bad.concat(below.bad) };
  }

  /** What the range has of the subtree at `top`. Undefined if it has more than `limit` keys. */
  private range(top: Bytes, start: Bytes, end: Bytes, limit: number): Promise<Subtree | undefined> {
    const read = async (reply: Buffer): Promise<Subtree | undefined> => {
      const entries: Entry[] = [];
      const bad: BadEntry[] = [];
      const take = ({ key, value, lease }: KeyValue): void => {
        if (key !== top && !key.startsWith(`${top}/`)) return;
        // CoreDNS's manual puts a zone's address at "ZONE/", and further ones beside it.
        const path = key === `${top}/` ? [""] : partsBelow(top, key);
        const service = parseService(value);
        if (typeof service !== "string") return void entries.push({ key, path, lease, ...service });
        const problem = `the value of ${quote(key)} cannot be used: ${service}`;
        this.warnings.add(problem);
        bad.push({ key, path, problem });
      };
      return (await runInTurns(readRange(reply, limit, take))) ? { entries, bad } : undefined;
    };
    // etcd takes no empty key, which the root has under "path /".
    const request = rangeRequest(start || "\0", end, limit);
    return this.client.call({ method: RANGE, request, read });
  }
}
