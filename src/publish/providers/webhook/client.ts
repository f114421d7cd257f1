// The webhook's requests over HTTP. Redirects are not followed, and nothing is tried again.

import { once } from "node:events";
import type { Agent, IncomingMessage } from "node:http";
import { describeSystemError } from "../../../files/read.ts";
import { readPast } from "../../../net/bounded-read.ts";
import { nodeHttp, nodeHttps } from "../../../net/http.ts";
import { formatDuration } from "../../../text/duration.ts";
import { formatCount } from "../../../text/numbers.ts";
import { quote } from "../../../text/printable.ts";
import type { WebhookSettings } from "../../settings.ts";

const MEDIA_TYPE = "application/external.dns.webhook+json;version=1";
const EXCERPT_BYTES = 512;

export interface Call<Result> {
  readonly method: "GET" | "POST";
  /** Below the webhook's URL. Empty for that itself. */
  readonly path: string;
  readonly body?: unknown;
  /** Takes the reply's JSON, and throws if its shape is wrong. Without it, the reply must be 204. */
  read?(json: unknown): Result | Promise<Result>;
}

export class StatusError extends Error {
  override readonly name = "StatusError";

  constructor(
    readonly status: number,
    expected: number,
    excerpt: string,
  ) {
    super(`it answered ${status} instead of ${expected}${excerpt && `: ${quote(excerpt)}`}`);
  }
}

export class WebhookClient {
  /** Without the password or the query that the URL may have. */
  readonly #address: string;
  readonly #http: Pick<typeof import("node:http"), "Agent" | "request">;
  readonly #agent: Agent;

  constructor(
    private readonly settings: WebhookSettings,
    private readonly signal: AbortSignal,
  ) {
    const { origin, pathname, protocol } = settings.url;
    this.#address = origin + pathname.replace(/\/$/, "");
    this.#http = protocol === "https:" ? nodeHttps() : nodeHttp();
    // A write that met a kept connection as it closed could not be told from one that was lost half-way.
    this.#agent = new this.#http.Agent({ keepAlive: false });
  }

  /** The error names the request. Its cause is a StatusError, the system's error, or the reply's fault. */
  async call<Result = void>(call: Call<Result>): Promise<Result> {
    try {
      const text = await this.#exchange(call);
      return (await call.read?.(parseJson(text))) as Result;
    } catch (error) {
      const cause = error instanceof AggregateError ? mostTelling(error.errors) : error;
      throw new Error(`${call.method} ${this.#address}/${call.path} failed: ${describeSystemError(cause)}`, { cause });
    }
  }

  close(): void {
    this.#agent.destroy();
  }

  async #exchange(call: Call<unknown>): Promise<string> {
    const { method, path, body } = call;
    const { timeoutMs } = this.settings;
    const url = new URL(this.settings.url);
    if (path) url.pathname = `${url.pathname.replace(/\/$/, "")}/${path}`;
    const headers = { Accept: MEDIA_TYPE, ...(method === "POST" && { "Content-Type": MEDIA_TYPE }) };
    const request = this.#http.request(url, { method, headers, agent: this.#agent, signal: this.signal });
    // After the response has begun, reading it fails as well.
    request.on("error", () => {});
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      request.destroy();
    }, timeoutMs);
    try {
      const [response] = await once(request.end(JSON.stringify(body)), "response");
      return await this.#receive(response, call);
    } catch (error) {
      throw isLate ? new Error(`no whole reply came within ${formatDuration(timeoutMs)}`) : error;
    } finally {
      clearTimeout(timer);
      request.destroy();
    }
  }

  async #receive(response: IncomingMessage, { path, read }: Call<unknown>): Promise<string> {
    const { statusCode = 0, headers } = response;
    const expected = read ? 200 : 204;
    if (statusCode !== expected) {
      const start = await readPast(EXCERPT_BYTES, response).catch(() => "");
      throw new StatusError(statusCode, expected, start.toString().trim().replace(/\s+/g, " "));
    }
    if (!read) return "";
    const type = headers["content-type"] ?? "";
    const bareType = type
      .toLowerCase()
      .replace(/[\s"]/g, "")
      .replace(/;charset=[^;]*/, "");
    // Like ExternalDNS, we look at the type only when we negotiate. Sidecars give all sorts after that.
    if (path === "" && bareType !== MEDIA_TYPE) {
      throw new Error(`the reply's content type is ${quote(type)} instead of ${MEDIA_TYPE}`);
    }
    const { maxBodyBytes } = this.settings;
    const bytes = Number(headers["content-length"]) > maxBodyBytes ? undefined : await readPast(maxBodyBytes, response);
    if (bytes && bytes.length <= maxBodyBytes) return bytes.toString();
    throw new Error(`the reply is over the ${formatCount(maxBodyBytes)} bytes of --webhook-provider-max-body-size`);
  }
}

/** `localhost` fails once for each of its addresses, and a Pod may lack one of them. */
function mostTelling(errors: readonly NodeJS.ErrnoException[]): unknown {
  return errors.find(({ code }) => code === "ECONNREFUSED") ?? errors[0];
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(text.trim() === "" ? "the reply is empty" : `the reply is not JSON: ${quote(text)}`);
  }
}
