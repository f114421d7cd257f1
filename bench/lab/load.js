// Runs the load generators on their core.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { CORES, outputOf, serverCoreSeconds, spawnOn } from "./processes.js";
import { findProgram } from "./programs.js";
import { median, round, stopwatch } from "./time.js";
import { PROJECT, scratch } from "./workspace.js";

export function compiled(name) {
  const source = join(PROJECT, "bench/native", `${name}.c`);
  if (!existsSync(scratch(name))) execFileSync(findProgram("cc"), ["-O2", "-Wall", "-o", scratch(name), source]);
  return scratch(name);
}

const generate = (name, ...args) => spawnOn(CORES.load, [compiled(name), ...args]);

/** Where each server's last flood ended. The next goes on from there, or it would begin with cached names. */
const positions = new WeakMap();

/** As many queries as the server will answer. */
export async function flood(server, queries, seconds) {
  const cpuBefore = server.cpuSeconds();
  const run = JSON.parse(await outputOf(generate("flood", server.port, queries, seconds, positions.get(server) ?? 0)));
  const cpuSeconds = server.cpuSeconds() - cpuBefore;
  if (run.answers === 0) throw new Error(`${server.name} answered nothing`);
  positions.set(server, run.nextQuery);
  return {
    perCpuSecond: round(run.answers / cpuSeconds),
    perSecond: round(run.answers / run.seconds),
    nxdomainShare: round(run.nxdomain / run.answers, 3),
    lost: run.lost,
    failed: run.failed,
  };
}

/**
 * Warms the servers up, then floods them in turn, round after round, so that a slow spell of the machine hits all.
 * Each gets the rates of its median round, and the lost and failed queries of all rounds.
 */
export async function race(servers, queries, { seconds, rounds }) {
  const entrants = Object.entries(servers).map(([label, server]) => ({ label, server, runs: [] }));
  for (const { server } of entrants) await flood(server, queries, seconds / 2);
  for (let i = 0; i < rounds; i++) {
    for (const { server, runs } of entrants) runs.push(await flood(server, queries, seconds));
  }
  return Object.fromEntries(entrants.map(({ label, runs }) => [label, summarizeRounds(runs)]));
}

function summarizeRounds(runs) {
  const total = (field) => runs.reduce((sum, run) => sum + run[field], 0);
  const rates = runs.map((run) => run.perCpuSecond);
  const middle = median(runs, (run) => run.perCpuSecond);
  const spread = round((Math.max(...rates) - Math.min(...rates)) / middle.perCpuSecond, 2);
  return { ...middle, lost: total("lost"), failed: total("failed"), spread };
}

/** Adds to each row its multiple of the peer's answers per CPU-second. */
export function againstCoreDns(rows) {
  const multiple = (row) => round(row.perCpuSecond / rows.CoreDNS.perCpuSecond, 2);
  return Object.fromEntries(Object.entries(rows).map(([label, row]) => [label, { ...row, xCoreDNS: multiple(row) }]));
}

/**
 * The latency at a fixed rate for as long as `during` runs, together with the figures that it returns.
 * `disturbed` is the share of the server's core that others took. Unless it is near 0, the latencies mean little.
 */
export async function pace(server, queries, rate, during) {
  const child = generate("pace", server.port, queries, rate);
  await once(child.stdout, "readable");
  const othersSeconds = () => serverCoreSeconds() - server.cpuSeconds();
  const [elapsed, othersBefore] = [stopwatch(), othersSeconds()];
  const [output, figures] = await Promise.all([outputOf(child), during().finally(() => child.stdin.end())]);
  const disturbed = round(Math.max(0, othersSeconds() - othersBefore) / elapsed(), 2);
  return { ...JSON.parse(output), disturbed, ...figures };
}

/** Sends `count` distinct names below `suffix` at `rate`, whatever becomes of them. */
export async function storm(server, suffix, rate, count) {
  return JSON.parse(await outputOf(generate("storm", server.port, suffix, rate, count)));
}

export async function dnsperf(server, queries, seconds) {
  const flags = ["-s", "127.0.0.1", "-p", server.port, "-d", queries, "-l", seconds, "-c", 4, "-q", 128, "-t", 1];
  const cpuBefore = server.cpuSeconds();
  const output = await outputOf(spawnOn(CORES.load, [findProgram("dnsperf"), ...flags]));
  const figure = (name) => Number(new RegExp(`Queries ${name}:\\s*([\\d.]+)`).exec(output)[1]);
  return {
    perCpuSecond: round(figure("completed") / (server.cpuSeconds() - cpuBefore)),
    perSecond: round(figure("per second")),
    lost: figure("lost"),
  };
}
