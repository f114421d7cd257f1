import type { Followed } from "../../server/followed.ts";
import { messageOf } from "../../text/printable.ts";
import type { LoadedTls } from "../tls/files.ts";
import { ReplyRoom, Status, StatusError, TooLarge } from "./grpc-reply.ts";
import { type Call, Member, REDIAL_AFTER_MS } from "./member.ts";
import type { EtcdOptions } from "./options.ts";
import type { Warnings } from "./warnings.ts";

/** After this long the next endpoint is asked as well. */
const PATIENCE_MS = 500;
/** An outage that no failure has confirmed for this long may be over, so that every query is tried again. */
const OUTAGE_MS = 1000;

/** Puts each call to the member that answered last, and to the others in turn if it fails or is slow. */
export class Client {
  private readonly members: readonly Member[];
  private preferred = 0;
  private outage: { readonly problem: string; readonly seenAtMs: number; triedAtMs: number } | undefined;

  constructor(
    { endpoints, credentials }: Pick<EtcdOptions, "endpoints" | "credentials">,
    /** Each load follows the files anew, so the one that serves replaces this. */
    public tls: Followed<LoadedTls> | undefined,
    private readonly warnings: Warnings,
  ) {
    const settings = { credentials, room: new ReplyRoom(), secureContext: () => this.tls?.value.secureContext };
    this.members = endpoints.map((endpoint) => new Member(endpoint, settings));
  }

  /** Why a query is not worth trying. While no member can be reached, only one in each `REDIAL_AFTER_MS` is. */
  refusal(): string | undefined {
    const { outage } = this;
    const nowMs = performance.now();
    if (!outage || nowMs >= outage.seenAtMs + OUTAGE_MS) return undefined;
    if (nowMs < outage.triedAtMs + REDIAL_AFTER_MS) return outage.problem;
    outage.triedAtMs = nowMs;
    return undefined;
  }

  call<Value>(call: Call<Value>): Promise<Value> {
    const { members, preferred: first } = this;
    if (members.length === 0) return Promise.reject(new Error("no endpoint is usable"));
    const unasked = members.map((_, turn) => (first + turn) % members.length);
    let failures = 0;
    let timer: NodeJS.Timeout | undefined;
    // A large reply takes its time, and a second copy would only add to that.
    const watched = { ...call, onBegun: () => clearTimeout(timer) };
    return new Promise<Value>((resolve, reject) => {
      const askNext = async (): Promise<void> => {
        clearTimeout(timer);
        const index = unasked.shift();
        if (index === undefined) return;
        if (unasked.length > 0) timer = setTimeout(askNext, PATIENCE_MS);
        const member = members[index] as Member;
        try {
          resolve(await member.call(watched));
          this.outage = undefined;
          if (this.preferred === first) this.preferred = index;
        } catch (error) {
          if (isTooLargeOrDenied(error)) return reject(error);
          const problem = `${member.endpoint.label}: ${messageOf(error)}`;
          this.warnings.add(problem);
          if (++failures < members.length) return void askNext();
          if (members.every(({ isUnreachable }) => isUnreachable)) {
            const nowMs = performance.now();
            this.outage = { problem, seenAtMs: nowMs, triedAtMs: nowMs };
          }
          reject(new Error(problem, { cause: error }));
        }
      };
      askNext();
    }).finally(() => {
      unasked.length = 0;
      clearTimeout(timer);
    });
  }

  close(): void {
    for (const member of this.members) member.close();
  }
}

/** The fault lies with what was asked for, so no other member would do better. */
export function isTooLargeOrDenied(error: unknown): boolean {
  return error instanceof TooLarge || isDenied(error);
}

export function isDenied(error: unknown): boolean {
  return error instanceof StatusError && error.status === Status.PERMISSION_DENIED;
}
