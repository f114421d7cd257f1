// `npm run drill`: causes each fault in faults.js, side by side, under a real Prometheus with the shipped rules.
// The fault's alert must fire and name it, and its tile of the shipped dashboard must turn red. Once it is mended, no
// alert may fire and every tile must be green. It takes about ten minutes, most of it the alerts' own waits.
import { Cluster } from "../lab/cluster.js";
import { isolate } from "../lab/isolate.js";
import { round, secondsUntil, sleepSeconds } from "../lab/time.js";
import { openWorkspace } from "../lab/workspace.js";
import { exitAfter, printTable, progress } from "../output.js";
import { TILES } from "./dashboard.js";
import { FAULTS } from "./faults.js";
import { openSite } from "./site.js";

const SERVICES = 20;
/** A vanished replica is found by comparing with the minutes before. */
const HEALTHY_SECONDS = 240;
const WAIT = { limitSeconds: 420, everyMs: 3000 };

async function drill(name, { alert, tile, cause }, site) {
  const { prometheus } = site;
  async function timeUntil(what, holds) {
    const seconds = round(await secondsUntil(what, holds, WAIT));
    progress(`${name}: ${what} after ${seconds} s`);
    return seconds;
  }
  const isAllGreen = async () => (await prometheus.tiles("green")).length === TILES.length;
  const isQuiet = async () => (await prometheus.firing()).length === 0;
  const isRed = async () => (await prometheus.tiles("red")).includes(tile);

  await sleepSeconds(HEALTHY_SECONDS);
  if (!(await isAllGreen()) || !(await isQuiet())) throw new Error("all was not well before the fault");
  const { labels, mend } = await cause(site);
  const wanted = Object.entries({ alertname: alert, ...labels });
  const isFiring = async () =>
    (await prometheus.firing()).some((each) => wanted.every(([label, value]) => each.labels[label] === value));
  const [red, fires] = await Promise.all([timeUntil(`"${tile}" is red`, isRed), timeUntil(`${alert} fires`, isFiring)]);
  if (!(await isRed())) throw new Error(`"${tile}" did not stay red`);

  await mend();
  const [green, clears] = await Promise.all([
    timeUntil("every tile is green", isAllGreen),
    timeUntil("no alert fires", isQuiet),
  ]);
  return { red, fires, green, clears };
}

async function main() {
  await isolate(["prometheus"]);
  openWorkspace();
  progress("starting the API server, and two replicas and a Prometheus for each fault");
  const cluster = await Cluster.start();
  await cluster.growTo(SERVICES);
  const drills = [];
  for (const [name, fault] of Object.entries(FAULTS)) {
    const site = await openSite(cluster);
    const drilled = drill(name, fault, site).catch((error) => progress(`${name}: failed: ${error.message}`));
    drills.push(drilled.then((times) => [name, times]).finally(() => site.lab.close()));
  }
  const passed = (await Promise.all(drills)).filter(([, times]) => times);
  printTable("seconds until", Object.fromEntries(passed));
  progress(`${passed.length} of ${drills.length} passed`);
  return passed.length === drills.length;
}

await exitAfter(main);
