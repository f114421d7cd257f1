import { deepStrictEqual } from "node:assert";
import { CONTENT_TYPE, Control, ControlReader, encodeControl } from "../../src/plugins/dnstap/control-frames.ts";
import { InputError } from "../../src/text/input-error.ts";

export const seeds = () => [
  encodeControl(Control.Accept),
  encodeControl(Control.Accept, "other", CONTENT_TYPE),
  Buffer.concat([encodeControl(Control.Accept, CONTENT_TYPE), encodeControl(Control.Finish)]),
];

function outcomeOf(pieces) {
  const reader = new ControlReader();
  const frames = [];
  try {
    for (const piece of pieces) for (const frame of reader.read(piece)) frames.push(frame);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { frames, problem: error.message };
  }
  return { frames };
}

/** A collector's bytes give frames or an InputError, and the same however they are cut. */
export function run(input) {
  const cut = (input.at(-1) ?? 0) % (input.length + 1);
  deepStrictEqual(outcomeOf([input.subarray(0, cut), input.subarray(cut)]), outcomeOf([input]));
}
