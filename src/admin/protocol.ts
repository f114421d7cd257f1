// What the commands and the admin port say to each other. A command may meet older and newer servers, so fields are
// only ever added. Each request is a POST of a JSON object to /v1/ROUTE. A refusal has a line of plain text as its body.
// Names are in lower case with the final dot, and escaped as in a zone file. Types and codes are mnemonics.
import type { TraceStep } from "../server/trace-steps.ts";

export const ADMIN_PORT = 8153;
export const ADMIN_PATH = "/v1/";
/** Requests and replies both carry it. A web page cannot send it, and another program on the port would not. */
export const ADMIN_HEADER = "portolan-admin";
/** In place of a code, for a query that was dropped. */
export const NO_REPLY = "NO_REPLY";
export const MAX_CENSUS_SECONDS = 15 * 60;
export const MAX_PROFILE_SECONDS = 300;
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
  /** Empty if none was asked, as for an answer from the cache. */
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

export interface ExchangeLine {
  /** When the query came, in RFC 3339. */
  readonly time: string;
  readonly client: string;
  readonly transport: "udp" | "tcp";
  readonly name: string;
  readonly type: string;
  readonly rcode: string;
  /** Whole records, as in a zone file. */
  readonly answers: readonly string[];
  readonly ms: number;
  /** These two are empty if there was none. */
  readonly plugin: string;
  readonly upstream: string;
}

/** `lost` counts the exchanges that matched, but came faster than the reader or the stream's limit allowed. */
export type TailLine = ExchangeLine | { readonly lost: number };

export interface CachedEntry {
  /** A `failure` is a cached SERVFAIL, or a question that `forward` remembers no upstream to have answered. */
  readonly kind: "answer" | "denial" | "failure";
  readonly type: string;
  readonly rcode: string;
  readonly answers: readonly string[];
  readonly ageSeconds: number;
  /** Below 0 once it has expired, when only `serve_stale` would use it. */
  readonly remainingSeconds: number;
  /** The upstream that gave it, or else the plugin. */
  readonly source: string;
  readonly dnssecOk: boolean;
  /** The server block, as in `.:53`, with its view in brackets if it has one. */
  readonly block: string;
  readonly thread: number;
}

export interface FlushRequest {
  readonly name: string;
  /** With the root, this empties everything. */
  readonly withSubdomains: boolean;
}

export type Flushed = Readonly<Record<CachedEntry["kind"], number>>;

export interface AskRequest {
  /** A DNS message, in base64. */
  readonly query: string;
  /** The address to answer it for. */
  readonly client: string;
  readonly transport: "udp" | "tcp";
  /** The port that the client's query would reach. By default 53, or else the first that serves plain DNS. */
  readonly port?: number | undefined;
}

export interface Asked {
  /** In base64. Absent if the query is dropped. */
  readonly reply?: string | undefined;
  readonly steps: readonly TraceStep[];
}

export interface ProfileRequest {
  readonly kind: "cpu" | "heap";
  readonly seconds: number;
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
