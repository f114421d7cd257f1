import { JsonScanner } from "../text/json-scanner.ts";
import { MIB } from "../text/numbers.ts";

/** etcd stores at most 1.5 MiB an object by default, and JSON is a few times larger than what is stored. */
export const MAX_ITEM_BYTES = 16 * MIB;
const MAX_ENVELOPE_BYTES = 64 * 1024;

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;

/**
 * Cuts a stream of bytes into the JSON texts of its objects, so that no more than one is ever held or parsed.
 * A list is `{…,"items":[{…},{…}]}`, and a watch is `{…}\n{…}\n`. Checking each text is left to JSON.parse.
 */
export class JsonSplitter {
  private readonly outsideItems: number[] = [];
  private amongItems: boolean;
  private readonly item = new JsonScanner();
  /** This and the next are of the envelope. */
  private inString = false;
  private escaped = false;
  private pieces: Buffer[] = [];
  private heldBytes = 0;

  constructor(form: "list" | "watch") {
    this.amongItems = form === "watch";
  }

  /** Yields the items that end in this chunk. Throws a SyntaxError past a limit of size. */
  *split(chunk: Buffer): Generator<string> {
    for (let start = 0; start < chunk.length; ) {
      if (this.item.depth === 0) start = this.findItem(chunk, start);
      if (start === chunk.length) return;
      const end = this.item.scan(chunk, start, chunk.length);
      this.heldBytes += end - start;
      if (this.heldBytes > MAX_ITEM_BYTES) throw new SyntaxError(`an object is over ${MAX_ITEM_BYTES / MIB} MiB`);
      if (this.item.depth > 0) this.pieces.push(chunk.subarray(start));
      else yield this.take(chunk, start, end);
      start = end;
    }
  }

  /** A list without its items. */
  envelope(): string {
    return Buffer.from(this.outsideItems).toString();
  }

  private take(chunk: Buffer, start: number, end: number): string {
    this.heldBytes = 0;
    if (this.pieces.length === 0) return chunk.toString("utf8", start, end);
    const whole = Buffer.concat([...this.pieces, chunk.subarray(start, end)]);
    this.pieces = [];
    return whole.toString();
  }

  /** `items` is the only array in the envelope of a list. */
  private findItem(chunk: Buffer, from: number): number {
    for (let at = from; at < chunk.length; at++) {
      const byte = chunk[at] as number;
      if (this.amongItems) {
        if (byte === OPEN_OBJECT) return at;
        if (byte !== CLOSE_ARRAY) continue;
        this.amongItems = false;
      } else if (this.escaped) this.escaped = false;
      else if (byte === BACKSLASH) this.escaped = true;
      else if (byte === QUOTE) this.inString = !this.inString;
      else if (byte === OPEN_ARRAY && !this.inString) this.amongItems = true;
      if (this.outsideItems.push(byte) > MAX_ENVELOPE_BYTES) throw new SyntaxError("it is not a list of objects");
    }
    return chunk.length;
  }
}
