import type { OutgoingHttpHeaders } from "node:http";
import { Flag, Rcode, RecordType } from "../../dns/codes.ts";
import { decodeMessage, Malformed } from "../../dns/decode.ts";
import { encodeMessage } from "../../dns/encode.ts";
import type { Message } from "../../dns/message.ts";
import { DOH_MEDIA_TYPE, DOH_PATH } from "../../net/doh.ts";
import type { Peer } from "../../net/peer.ts";
import { respond } from "../respond.ts";
import type { Router } from "../router.ts";

const MAX_AGE_SECONDS = 3600;
/** For replies whose records say nothing of how long they hold. */
const BRIEF_AGE_SECONDS = 5;
const REFUSALS = { 400: "invalid request", 404: "not found", 500: "No response" };

export interface HttpAnswer {
  readonly status: number;
  readonly headers: OutgoingHttpHeaders;
  readonly body: Buffer;
}

export function refusal(status: keyof typeof REFUSALS): HttpAnswer {
  const headers = { "content-type": "text/plain; charset=utf-8" };
  return { status, headers, body: Buffer.from(`${REFUSALS[status]}\n`) };
}

/** The message in a URL's one `dns` parameter, if there is one. */
export function queryInUrl(url: string): Buffer | "elsewhere" | undefined {
  const [path = ""] = url.split("?", 1);
  if (path !== DOH_PATH) return "elsewhere";
  const [text = "", ...others] = new URLSearchParams(url.slice(path.length)).getAll("dns");
  return others.length === 0 && /^[\w-]+$/.test(text) ? Buffer.from(text, "base64url") : undefined;
}

export async function answerOverHttp(router: Router, packet: Buffer | undefined, client: Peer): Promise<HttpAnswer> {
  if (!packet || !isQuery(packet)) return refusal(400);
  let answer: HttpAnswer | undefined;
  await respond(router, packet, 0, packet.length, client, performance.now(), {
    send(reply) {
      const headers = { "content-type": DOH_MEDIA_TYPE, "cache-control": `max-age=${freshSeconds(reply)}` };
      answer = { status: 200, headers, body: encodeMessage(reply) };
    },
  });
  return answer ?? refusal(500);
}

function isQuery(packet: Buffer): boolean {
  const request = decodeMessage(packet);
  return !(request instanceof Malformed) && !(request.flags & Flag.QR);
}

/** No HTTP cache may keep a reply longer than a DNS cache would (RFC 8484 §5.1). */
function freshSeconds({ rcode, answer, authority, additional }: Message): number {
  const isError = rcode !== Rcode.NOERROR && rcode !== Rcode.NXDOMAIN;
  if (isError || (answer.length === 0 && !authority.some(({ type }) => type === RecordType.SOA))) {
    return BRIEF_AGE_SECONDS;
  }
  return [...answer, ...authority, ...additional].reduce((lowest, { ttl }) => Math.min(lowest, ttl), MAX_AGE_SECONDS);
}
