// Reloads and API outages.
import { writeFileSync } from "node:fs";
import { stockCorefile } from "../lab/corefile.js";
import { address } from "../lab/objects.js";
import { sleepSeconds } from "../lab/time.js";

const OUTAGE_SECONDS = 15;

/** Each Corefile gives this question another answer, so a reload that does nothing shows as wrong answers. */
export const GENERATION = "generation.soak.test A";

export function createReloads(server, truth) {
  let generation = 0;
  truth.set(GENERATION, "NXDOMAIN");
  return () => {
    const ip = address(250, ++generation);
    const block = `soak.test:${server.port} {\n    hosts {\n        ${ip} generation.soak.test\n    }\n}\n`;
    return truth.change([[GENERATION, ip]], () => {
      writeFileSync(server.corefile, stockCorefile({ ...server, ttl: 20 + (generation % 10) }) + block);
      server.signal("SIGUSR1");
    });
  };
}

/** Returns a function that causes the next outage, of three kinds in turn. */
export function createOutages({ cluster, proxy, churn, truth }) {
  async function unreachable() {
    proxy.cut();
    await sleepSeconds(OUTAGE_SECONDS);
    await proxy.restore();
  }
  function expired() {
    proxy.expire();
    return unreachable();
  }
  const killed = () => churn.exclusively(() => cluster.stopApiServer().then(() => cluster.startApiServer()));

  const kinds = [unreachable, expired, killed];
  let outages = 0;
  return () => truth.excuse(kinds[outages++ % kinds.length]);
}
