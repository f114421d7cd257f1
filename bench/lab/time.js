import { setTimeout as sleep } from "node:timers/promises";

export const round = (value, decimals = 0) => Number(value.toFixed(decimals));

export const median = (values, by = (value) => value) => values.toSorted((a, b) => by(a) - by(b))[values.length >> 1];

export const sleepSeconds = (seconds) => sleep(Math.max(0, seconds * 1000));

export function stopwatch() {
  const began = performance.now();
  return () => round((performance.now() - began) / 1000, 3);
}

/** The seconds until `holds` does. */
export async function secondsUntil(what, holds, { limitSeconds = 120, everyMs = 20 } = {}) {
  const elapsed = stopwatch();
  while (!(await holds())) {
    if (elapsed() > limitSeconds) throw new Error(`waited ${limitSeconds} s in vain until ${what}`);
    await sleep(everyMs);
  }
  return elapsed();
}

/** Runs `probe` again and again until `work` is done. Returns the result of `work` and the probe's times in ms. */
export async function probeDuring(work, probe, everyMs) {
  let isDone = false;
  async function probeAll() {
    const times = [];
    do {
      const began = performance.now();
      await probe();
      times.push(round(performance.now() - began, 1));
      await sleep(everyMs);
    } while (!isDone);
    return times;
  }
  const finish = () => {
    isDone = true;
  };
  return Promise.all([work.finally(finish), probeAll()]);
}
