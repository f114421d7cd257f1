import type { OutgoingHttpHeaders } from "node:http";
import { readUint32 } from "../../dns/bytes.ts";
import { Flag, Rcode, RecordType } from "../../dns/codes.ts";
import { decodeMessage, Malformed } from "../../dns/decode.ts";
import { DOH_MEDIA_TYPE, DOH_PATH } from "../../net/doh.ts";
import { CollectingOutlet, packetOf } from "../../net/packet.ts";
import type { Peer } from "../../net/peer.ts";
import { type Responder, serve } from "../serve.ts";

const MAX_AGE_SECONDS = 3600;
/** For replies whose records say nothing of how long they hold. */
const BRIEF_AGE_SECONDS = 5;
const REFUSALS = { 400: "invalid request", 404: "not found", 500: "No response" };

export interface DohAnswer {
  readonly status: number;
  readonly headers: OutgoingHttpHeaders;
  readonly body: Buffer;
}

export function refusal(status: keyof typeof REFUSALS): DohAnswer {
  const headers = { "content-type": "text/plain; charset=utf-8" };
  return { status, headers, body: Buffer.from(`${REFUSALS[status]}\n`) };
}

/** The message in a URL's one `dns` parameter, if there is one. `elsewhere` if the path is not that of DoH. */
export function queryInUrl(url: string): Buffer | "elsewhere" | undefined {
  const [path = ""] = url.split("?", 1);
  if (path !== DOH_PATH) return "elsewhere";
  const [text = "", ...others] = new URLSearchParams(url.slice(path.length)).getAll("dns");
  return others.length === 0 && /^[\w-]+$/.test(text) ? Buffer.from(text, "base64url") : undefined;
}

export async function answerOverHttp(
  responder: Responder,
  query: Buffer | undefined,
  client: Peer,
): Promise<DohAnswer> {
  if (!query || !isQuery(query)) return refusal(400);
  const outlet = new CollectingOutlet();
  await serve(responder, packetOf(query, client), outlet);
  const [body] = outlet.replies;
  if (!body) return refusal(500);
  const headers = { "content-type": DOH_MEDIA_TYPE, "cache-control": `max-age=${freshSeconds(body)}` };
  return { status: 200, headers, body };
}

function isQuery(packet: Buffer): boolean {
  const request = decodeMessage(packet);
  return !(request instanceof Malformed) && !(request.flags & Flag.QR);
}

/** No HTTP cache may keep a reply longer than a DNS cache would (RFC 8484 §5.1). */
function freshSeconds(body: Buffer): number {
  const reply = decodeMessage(body);
  if (reply instanceof Malformed) return 0;
  const { rcode, answer, authority, additional } = reply;
  const soas = authority.filter(({ type }) => type === RecordType.SOA);
  const isError = rcode !== Rcode.NOERROR && rcode !== Rcode.NXDOMAIN;
  const ceiling = isError || answer.length + soas.length === 0 ? BRIEF_AGE_SECONDS : MAX_AGE_SECONDS;
  const ttls = [...answer, ...authority, ...additional].map(({ ttl }) => ttl);
  // A denial also ends with its SOA's MINIMUM (RFC 2308 §5).
  return Math.min(ceiling, ...ttls, ...soas.map(({ data }) => readUint32(data, data.length - 4)));
}
