import { printable } from "../text/printable.ts";

export type ApiFault =
  | "unreachable"
  | "credentials"
  | "unauthorized"
  | "forbidden"
  | "not-found"
  | "conflict"
  | "expired"
  | "invalid"
  | "malformed"
  | "failed";

/** A request to the API server that did not succeed. The message says what was tried and why it failed. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  readonly fault: ApiFault;
  /** How long the server has asked to be left alone. */
  retryAfterMs = 0;

  constructor(fault: ApiFault, action: string, problem: string, options?: ErrorOptions) {
    super(printable(`cannot ${action}: ${problem}`), options);
    this.fault = fault;
  }
}

export function isFault(error: unknown, fault: ApiFault): boolean {
  return error instanceof ApiError && error.fault === fault;
}

const MAX_MESSAGE_CHARACTERS = 1000;
const FAULTS: Readonly<Record<number, { fault: ApiFault; meaning: string }>> = {
  401: { fault: "unauthorized", meaning: "the API server does not accept the credentials" },
  403: { fault: "forbidden", meaning: "permission is missing" },
  404: { fault: "not-found", meaning: "not found" },
  409: { fault: "conflict", meaning: "conflict" },
  410: { fault: "expired", meaning: "the resource version has expired" },
  422: { fault: "invalid", meaning: "the object is invalid" },
};

/** For a 403, the server's own `message` names the user, the verb and the resource to grant. */
export function refusal(action: string, code: number, message: string): ApiError {
  const { fault, meaning } = FAULTS[code] ?? { fault: "failed", meaning: "the API server refused" };
  const detail = message.trim().slice(0, MAX_MESSAGE_CHARACTERS);
  return new ApiError(fault, action, `${meaning} (${code})${detail && `: ${detail}`}`);
}
