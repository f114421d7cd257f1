// What the commands and the admin port say to each other. A command may meet older and newer servers, so fields are
// only ever added. Each request is a POST of a JSON object to /v1/ROUTE. A refusal has a line of plain text as its body.
// Names are in lower case with the final dot, and escaped as in a zone file. Types and codes are mnemonics.
import type { ProfileRequest } from "../profile/request.ts";
import type { Asked, AskRequest } from "../server/ask.ts";
import type { ExchangeLine } from "../server/exchange-line.ts";
import type { Flushed, StoredAnswer } from "../server/stored-answers.ts";

export { NO_REPLY } from "../server/trace-steps.ts";
export type { Asked, AskRequest, ExchangeLine, Flushed };

export const ADMIN_PORT = 8153;
export const ADMIN_PATH = "/v1/";
/** Requests and replies both carry it. A web page cannot send it, and another program on the port would not. */
export const ADMIN_HEADER = "portolan-admin";
export const MAX_CENSUS_SECONDS = 15 * 60;
/** A stream that has nothing to tell sends an empty line this often. */
export const HEARTBEAT_MS = 2000;

export interface CensusRequest {
  readonly seconds: number;
  /** Only these addresses. */
  readonly clients?: readonly string[] | undefined;
}

/** Rows may repeat, and then add up. */
export interface CensusRow {
  readonly rcode: string;
  /** The one that was asked, or whose failure is repeated. Empty for an answer from the cache. */
  readonly upstream: string;
  /** Those that were counted under this key. Use it for one name. */
  readonly queries: number;
  /** The same plus a share of the rare keys that had to make room. Use it for sums, such as a workload's. */
  readonly estimate: number;
}

/** Four views of the same queries. */
export interface Census {
  /** How far back they go, which may be a little more than was asked, or less after a start. */
  readonly seconds: number;
  /** Their estimates add up to the total. */
  readonly outcomes: readonly CensusRow[];
  readonly clients: readonly (CensusRow & { readonly client: string })[];
  /** The name is empty for a message without a question. */
  readonly names: readonly (CensusRow & { readonly name: string })[];
  readonly clientNames: readonly (CensusRow & { readonly client: string; readonly name: string })[];
}

export interface TailRequest {
  readonly clients?: readonly string[] | undefined;
  /** This name and all below it. */
  readonly name?: string | undefined;
  readonly rcode?: string | undefined;
  readonly slowerMs?: number | undefined;
}

/** At least `lost` exchanges matched, but came too fast. A server does not look at them for a reader that has stopped. */
export type TailLine = ExchangeLine | { readonly lost: number };

export interface CachedEntry extends StoredAnswer {
  readonly thread: number;
}

export interface FlushRequest {
  readonly name: string;
  /** With the root, this empties everything. */
  readonly withSubdomains: boolean;
}

/** The routes that answer with one JSON object. */
export interface AdminCalls {
  readonly census: { readonly request: CensusRequest; readonly reply: Census };
  readonly cache: { readonly request: { readonly name: string }; readonly reply: { entries: readonly CachedEntry[] } };
  readonly flush: { readonly request: FlushRequest; readonly reply: Flushed };
  readonly ask: { readonly request: AskRequest; readonly reply: Asked };
}

/** `tail` sends its head once every thread listens, and then a `TailLine` on each line. `profile` sends a pprof file. */
export interface AdminStreams {
  readonly tail: TailRequest;
  readonly profile: ProfileRequest;
}
