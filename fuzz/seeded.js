// Makes a run depend on its seed alone. It is loaded first, since src/ draws the seeds of its hash tables as it loads.
import { createHash } from "node:crypto";
import { workerData } from "node:worker_threads";
import fc from "fast-check";

const { seed } = workerData;
// Marsaglia's xorshift. The hash sets neighbouring seeds apart, and the state may not be 0.
let state = createHash("sha256").update(`${seed}`).digest().readInt32BE() || 1;
Math.random = () => {
  state ^= state << 13;
  state ^= state >>> 17;
  state ^= state << 5;
  return (state >>> 0) / 2 ** 32;
};
fc.configureGlobal({ seed });

// Long work pauses by this clock, and would take other branches on a busier machine.
let readings = 0;
performance.now = () => readings++ / 50;
