// What both ends of DNS over HTTPS (RFC 8484) agree on.
import type { Readable } from "node:stream";
import { MAX_MESSAGE_BYTES } from "../dns/message.ts";

export const DOH_PATH = "/dns-query";
export const DOH_MEDIA_TYPE = "application/dns-message";

/** Gives undefined, and reads no further, as soon as the body is longer than a message can be. */
export async function readDnsBody(body: Readable, onPiece?: (piece: Buffer) => void): Promise<Buffer | undefined> {
  const pieces: Buffer[] = [];
  let bytes = 0;
  for await (const piece of body.iterator({ destroyOnReturn: false })) {
    bytes += piece.length;
    if (bytes > MAX_MESSAGE_BYTES) return undefined;
    onPiece?.(piece);
    pieces.push(piece);
  }
  return Buffer.concat(pieces);
}
