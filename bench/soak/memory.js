import { median } from "../lab/time.js";

/** A shorter run is still warming up when it ends. */
export const MIN_MINUTES = 6;
const TOLERANCE = 0.05;

/** Compares the last third of the samples with the middle third. Medians pass over the collector's saw teeth. */
export function judgeMemory(samples) {
  const third = Math.floor(samples.length / 3);
  const [middle, last] = [median(samples.slice(third, -third)), median(samples.slice(-third))];
  return { middle, last, isLevel: last <= middle * (1 + TOLERANCE) };
}
