// The control frames of Frame Streams: four bytes of zero, a length, a type, and then fields.
import { toBuffer, uint32 } from "../../dns/bytes.ts";
import { InputError } from "../../text/input-error.ts";

export const CONTENT_TYPE = "protobuf:dnstap.Dnstap";

export enum Control {
  Accept = 1,
  Start = 2,
  Stop = 3,
  Ready = 4,
  Finish = 5,
}

const CONTENT_TYPE_FIELD = 1;
/** That of a frame, and that of a field: two 32-bit words. */
const HEADER_BYTES = 8;
const TYPE_BYTES = 4;
/** As in libfstrm. */
const MAX_CONTROL_BYTES = 512;

export interface ControlFrame {
  readonly type: number;
  readonly contentTypes: readonly string[];
}

export function encodeControl(type: Control, ...contentTypes: string[]): Buffer {
  const fields = contentTypes.map((text) => uint32(CONTENT_TYPE_FIELD) + uint32(text.length) + text);
  const body = uint32(type) + fields.join("");
  return toBuffer(uint32(0) + uint32(body.length) + body);
}

/** Reads what a collector sends, however it is cut into pieces. It keeps no more than one frame. */
export class ControlReader {
  private unread = Buffer.alloc(0);

  /** Gives the frames that `piece` completes. Throws an InputError at anything that is not a control frame. */
  *read(piece: Buffer): Generator<ControlFrame> {
    this.unread = Buffer.concat([this.unread, piece]);
    while (this.unread.length >= HEADER_BYTES) {
      const { unread } = this;
      const length = unread.readUInt32BE(4);
      if (unread.readUInt32BE(0) !== 0) throw new InputError("it does not speak Frame Streams");
      if (length < TYPE_BYTES || length > MAX_CONTROL_BYTES) {
        throw new InputError(`it sent a control frame of ${length} bytes`);
      }
      const end = HEADER_BYTES + length;
      if (unread.length < end) return;
      this.unread = unread.subarray(end);
      yield decodeControl(unread.subarray(HEADER_BYTES, end));
    }
  }
}

function decodeControl(body: Buffer): ControlFrame {
  const contentTypes: string[] = [];
  for (let at = TYPE_BYTES; at < body.length; ) {
    const start = at + HEADER_BYTES;
    const end = start <= body.length ? start + body.readUInt32BE(at + 4) : Infinity;
    if (end > body.length) throw new InputError("it sent a control frame that is cut short");
    if (body.readUInt32BE(at) === CONTENT_TYPE_FIELD) contentTypes.push(body.toString("latin1", start, end));
    at = end;
  }
  return { type: body.readUInt32BE(0), contentTypes };
}
