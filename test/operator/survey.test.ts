import { randomInt } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { parseIp } from "../../src/dns/ip.ts";
import { LineLogger } from "../../src/log/logger.ts";
import { Registry } from "../../src/metrics/registry.ts";
import { METRICS_PORT } from "../../src/operator/names.ts";
import { Survey } from "../../src/operator/survey.ts";

const METRICS = 'portolan_corefile_info{sha256="older"} 1\n';

/** Surveys a Pod that is behind, and hangs up on its first scrapes. Resolves to the first result that is whole. */
async function surveyAfter(hangUps) {
  const podIP = `127.54.${randomInt(256)}.1`;
  let scrapes = 0;
  const pod = createServer(({ socket }, response) => (++scrapes > hangUps ? response.end(METRICS) : socket.destroy()));
  await once(pod.listen(METRICS_PORT, podIP), "listening");
  const term = new AbortController();
  onTestFinished(() => {
    term.abort();
    pod.close();
  });

  const session = { log: new LineLogger(() => {}), metrics: new Registry(), signal: term.signal };
  const pods = [{ metadata: { uid: "a" }, servingAddress: parseIp(podIP) }];
  const workloads = [{ pods, configMap: { data: { Corefile: "newer" } } }];
  return new Promise((resolve) => {
    function look() {
      const result = survey.of(workloads);
      if (!result.isPartial) resolve({ ...result, scrapes });
    }
    const survey = new Survey(session, () => setImmediate(look));
    look();
  });
}

test("a Pod whose first scrape fails is not taken for good news", async () => {
  expect(await surveyAfter(1)).toMatchObject({ scrapes: 2, asked: 1, behind: 1 });
});

test("a Pod that cannot be asked is left out after three tries", async () => {
  expect(await surveyAfter(Infinity)).toMatchObject({ scrapes: 3, asked: 0, behind: 0 });
});
