import type { ServerResponse } from "node:http";
import type { Writable } from "node:stream";
import { isTurnOver, nextTurn } from "../scheduling/turns.ts";

const CHUNK_LENGTH = 16 * 1024;
/** Metrics repeat themselves within a few lines, so 50 KiB for each scraper does nearly as well as zlib's usual 256. */
const GZIP_OPTIONS = { level: 1, windowBits: 13, memLevel: 5 };

export interface HttpAnswer {
  readonly status: number;
  /** A large one comes in pieces, which are asked for as the client reads, and compressed if it wishes. */
  readonly body: string | Iterable<string>;
  /** Plain text unless given. */
  readonly headers?: Readonly<Record<string, string>>;
}

export async function respond(response: ServerResponse, { status, body, headers }: HttpAnswer): Promise<void> {
  // Nothing caches these answers, and the first date that V8 formats loads 0.9 MiB of time zones.
  response.sendDate = false;
  const head = { "content-type": "text/plain; charset=utf-8", ...headers };
  if (typeof body === "string") return void response.writeHead(status, head).end(body);
  if (!acceptsGzip(response.req.headers["accept-encoding"]))
    return writeInTurns(body, response.writeHead(status, head));

  const [{ createGzip }, { pipeline }] = await Promise.all([import("node:zlib"), import("node:stream")]);
  const gzip = createGzip(GZIP_OPTIONS);
  // Its only error is a client that has left, and then it destroys both streams.
  pipeline(gzip, response.writeHead(status, { ...head, "content-encoding": "gzip" }), () => {});
  return writeInTurns(body, gzip);
}

/** RFC 9110 §12.5.3: a weight of 0 forbids a coding, and `*` stands for those that are not named. */
function acceptsGzip(header = ""): boolean {
  const weights = new Map(
    header.split(",").map((entry) => {
      const [coding, weight = "q=1"] = entry.replace(/\s/g, "").toLowerCase().split(";");
      return [coding, Number(weight.slice("q=".length))];
    }),
  );
  return (weights.get("gzip") ?? weights.get("*") ?? 0) > 0;
}

async function writeInTurns(pieces: Iterable<string>, output: Writable): Promise<void> {
  let chunk = "";
  for (const piece of pieces) {
    chunk += piece;
    if (chunk.length >= CHUNK_LENGTH) {
      const hasRoom = output.write(Buffer.from(chunk));
      chunk = "";
      if (!hasRoom) await drainedOrClosed(output);
    }
    if (isTurnOver()) await nextTurn();
    if (output.destroyed) return;
  }
  output.end(chunk);
}

function drainedOrClosed(output: Writable): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      output.off("drain", done).off("close", done);
      resolve();
    };
    output.on("drain", done).on("close", done);
  });
}
