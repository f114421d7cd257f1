/** Reads to the end, or until it has more than the limit. So a result that is longer may be incomplete. */
export async function readPast(limitBytes: number, stream: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<Buffer> {
  const pieces: Buffer[] = [];
  let bytes = 0;
  for await (const piece of stream) {
    pieces.push(piece);
    bytes += piece.length;
    if (bytes > limitBytes) break;
  }
  return Buffer.concat(pieces);
}
