import type { AdminCalls, AdminStreams } from "../admin/protocol.ts";
import { InputError } from "../text/input-error.ts";
import { printable } from "../text/printable.ts";

/** A running server, as its admin port shows it. Methods reject with a ReplicaError, or with the signal's reason. */
export interface Replica {
  /** Its Pod's name, or the address given to `--admin`. */
  readonly name: string;
  call<Route extends keyof AdminCalls>(
    route: Route,
    request: AdminCalls[Route]["request"],
  ): Promise<AdminCalls[Route]["reply"]>;
  /** Resolves when the reply begins. The server is held back for as long as the body is not read. */
  stream<Route extends keyof AdminStreams>(
    route: Route,
    request: AdminStreams[Route],
    signal?: AbortSignal,
  ): Promise<AsyncIterable<Buffer>>;
}

/** The message is one line: the replica's name and the problem. */
export class ReplicaError extends InputError {
  constructor(
    readonly replica: string,
    readonly problem: string,
    options?: ErrorOptions,
  ) {
    super(printable(`${replica}: ${problem}`), options);
  }
}
