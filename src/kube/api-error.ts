import { printable } from "../text/printable.ts";

export type ApiFault =
  | "unreachable"
  | "credentials"
  | "unauthorized"
  | "forbidden"
  | "not-found"
  | "conflict"
  | "expired"
  | "version-too-large"
  | "throttled"
  | "invalid"
  | "malformed"
  | "failed";

/** A request to the API server that did not succeed. The message says what was tried and why it failed. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  /** How long the server has asked to be left alone. */
  retryAfterMs = 0;

  constructor(
    readonly fault: ApiFault,
    action: string,
    readonly problem: string,
    options?: ErrorOptions,
  ) {
    super(printable(`cannot ${action}: ${problem}`), options);
  }
}

export function isFault(error: unknown, ...faults: readonly ApiFault[]): boolean {
  return error instanceof ApiError && faults.includes(error.fault);
}

/** Zero unless the server has asked for a wait. */
export function retryAfterMsOf(error: unknown): number {
  return error instanceof ApiError ? error.retryAfterMs : 0;
}

/** How the API server explains a failure, in the body of a response or in a watch's ERROR event. */
export interface Status {
  readonly code?: number;
  readonly message?: string;
  readonly details?: {
    readonly retryAfterSeconds?: number;
    readonly causes?: readonly { readonly reason?: string }[];
  };
}

const MAX_MESSAGE_CHARACTERS = 1000;
/** A proxy's mistaken "come back tomorrow" must not freeze the cluster's records. */
const MAX_RETRY_AFTER_MS = 120_000;

type Explanation = { readonly fault: ApiFault; readonly meaning: string };

const BY_CODE: Readonly<Record<number, Explanation>> = {
  401: { fault: "unauthorized", meaning: "the API server does not accept the credentials" },
  403: { fault: "forbidden", meaning: "permission is missing" },
  404: { fault: "not-found", meaning: "not found" },
  409: { fault: "conflict", meaning: "conflict" },
  410: { fault: "expired", meaning: "the resource version has expired" },
  422: { fault: "invalid", meaning: "the object is invalid" },
  429: { fault: "throttled", meaning: "the API server is too busy" },
};
const TOO_LARGE: Explanation = { fault: "version-too-large", meaning: "the API server is behind our data" };
const OTHER: Explanation = { fault: "failed", meaning: "the API server refused" };

/** For a 403, the server's own message names the user, the verb and the resource to grant. */
export function refusal(action: string, status: Status, retryAfterHeader = ""): ApiError {
  const { code = 500, details } = status;
  const detail = String(status.message ?? "")
    .trim()
    .slice(0, MAX_MESSAGE_CHARACTERS);
  // Servers before 1.17 give no cause, only these words.
  const isTooLarge =
    (Array.isArray(details?.causes) && details.causes.some((cause) => cause?.reason === "ResourceVersionTooLarge")) ||
    detail.includes("Too large resource version");
  const { fault, meaning } = isTooLarge ? TOO_LARGE : (BY_CODE[code] ?? OTHER);
  const error = new ApiError(fault, action, `${meaning} (${code})${detail && `: ${detail}`}`);
  if (code === 429 || code >= 500) {
    const askedMs = Math.max(0, delayOf(retryAfterHeader), Number(details?.retryAfterSeconds) * 1000 || 0);
    error.retryAfterMs = Math.min(askedMs, MAX_RETRY_AFTER_MS);
  }
  return error;
}

/** Retry-After is a number of seconds, or a date (RFC 9110 §10.2.3). */
function delayOf(header: string): number {
  return (/[a-z]/i.test(header) ? Date.parse(header) - Date.now() : Number(header) * 1000) || 0;
}
