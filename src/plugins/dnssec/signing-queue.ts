// A signature takes up to milliseconds, so it is made in Node's pool of threads while this one answers queries.
import { sign } from "node:crypto";
import { promisify } from "node:util";
import { type Bytes, toBuffer, toBytes } from "../../dns/bytes.ts";
import { SIGNATURE_FORM } from "./algorithms.ts";
import type { KeyPair } from "./key-pair.ts";

/** Half of the pool, which also looks up hosts and reads files. With 32, a flood starved all other queries of CPU. */
const MAX_RUNNING = 2;

const signInPool = promisify(sign);

/** Anyone can ask for names that do not exist, and each needs a new NSEC. Those wait apart, and hold up no other set. */
export type Backlog = "denials" | "records";

export class SigningQueue {
  private readonly backlogs: Record<Backlog, (() => void)[]> = { denials: [], records: [] };
  private lastBacklog: Backlog = "denials";
  private running = 0;

  async sign(backlog: Backlog, { digest, privateKey }: KeyPair, data: Bytes): Promise<Bytes> {
    if (this.running < MAX_RUNNING) this.running++;
    else await new Promise<void>((start) => this.backlogs[backlog].push(start));
    try {
      return toBytes(await signInPool(digest, toBuffer(data), { key: privateKey, ...SIGNATURE_FORM }));
    } finally {
      this.handOn();
    }
  }

  /** The backlogs take turns. */
  private handOn(): void {
    const other = this.lastBacklog === "denials" ? "records" : "denials";
    if (this.backlogs[other].length > 0) this.lastBacklog = other;
    const start = this.backlogs[this.lastBacklog].shift();
    if (start) start();
    else this.running--;
  }
}
