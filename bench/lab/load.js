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
  const flags = ["-O2", "-Wall", "-o", scratch(name), source, "-lm"];
  if (!existsSync(scratch(name))) execFileSync(findProgram("cc"), flags);
  return scratch(name);
}

const generate = (name, ...args) => spawnOn(CORES.load, [compiled(name), ...args]);

/** Where each server's last round ended. The next goes on from there, or it would begin with cached names. */
const positions = new WeakMap();

async function runRound(generator, server, queries, seconds, ...args) {
  const start = positions.get(server) ?? 0;
  const cpuBefore = server.cpuSeconds();
  const run = JSON.parse(await outputOf(generate(generator, server.port, queries, seconds, start, ...args)));
  const cpuSeconds = server.cpuSeconds() - cpuBefore;
  if (run.answers === 0) throw new Error(`${server.name} answered nothing`);
  positions.set(server, run.nextQuery);
  return {
    answers: run.answers,
    perCpuSecond: round(run.answers / cpuSeconds),
    perSecond: round(run.answers / run.seconds),
    ...("p50Ms" in run && { p50Ms: run.p50Ms, p99Ms: run.p99Ms }),
    nxdomainShare: round(run.nxdomain / run.answers, 3),
    lost: run.lost,
    failed: run.failed,
  };
}

/** As many queries as the server will answer, over UDP. */
export const flood = (server, queries, seconds) => runRound("flood", server, queries, seconds);

/** The same over TCP. */
export const stream = (server, queries, seconds) => runRound("stream", server, queries, seconds);

/** A load of `rate` queries a second, in pairs at random moments. Its rounds also give latencies. */
export const pairs = (rate) => (server, queries, seconds) => runRound("pairs", server, queries, seconds, rate);

/**
 * Warms the servers up, then loads them in turn, round after round, so that a slow spell of the machine hits all.
 * Each gets the figures of its median round, and the lost and failed queries of all rounds.
 */
export async function race(servers, queries, { seconds, rounds }, load = flood) {
  const entrants = Object.entries(servers).map(([label, server]) => ({ label, server, runs: [] }));
  for (const { server } of entrants) await load(server, queries, seconds / 2);
  for (let i = 0; i < rounds; i++) {
    for (const { server, runs } of entrants) runs.push(await load(server, queries, seconds));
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

/** Adds to each row its multiple of the answers per CPU-second of each peer that took part: `xCoreDNS` and so on. */
export function againstPeers(rows) {
  const peers = ["CoreDNS", "Knot", "Unbound"].filter((peer) => peer in rows);
  const multiples = (row) =>
    Object.fromEntries(peers.map((peer) => [`x${peer}`, round(row.perCpuSecond / rows[peer].perCpuSecond, 2)]));
  return Object.fromEntries(Object.entries(rows).map(([label, row]) => [label, { ...row, ...multiples(row) }]));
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
  const answersWith = (rcode) => Number(new RegExp(`${rcode} (\\d+)`).exec(output)?.[1] ?? 0);
  return {
    perCpuSecond: round(figure("completed") / (server.cpuSeconds() - cpuBefore)),
    perSecond: round(figure("per second")),
    lost: figure("lost"),
    failed: figure("completed") - answersWith("NOERROR") - answersWith("NXDOMAIN"),
  };
}
