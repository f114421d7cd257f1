import { once } from "node:events";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { startPortolan } from "../support/process.ts";
import { serveScripted } from "../support/scripted.ts";
import { memoryMiB } from "../support/stock.ts";

const METRICS = "prometheus 127.0.0.1:{$METRICS_PORT}";
const SERIES = 10_000;

/** Some 12 MB of text. */
function manySeries({ metrics }) {
  const buckets = Array.from({ length: 16 }, (_, at) => at);
  const histogram = metrics.histogram({ name: "wide_seconds", help: "Wide.", labels: ["zone"], buckets });
  for (let zone = 0; zone < 10_000; zone++) histogram.with(`zone-${zone}.corp.example.`).observe(1);
}

async function startScrape(port) {
  const socket = connect(port, "127.0.0.1").on("error", () => {});
  onTestFinished(() => socket.destroy());
  socket.write("GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n");
  await once(socket, "readable");
}

test("a large scrape is whole, and queries are answered while it is made", async () => {
  let seriesRead = 0;
  const onCreate = (context) => {
    const gauge = context.metrics.gauge({ name: "many", help: "Many.", labels: ["n"] });
    for (let n = 0; n < SERIES; n++) gauge.with(`${n}`).read = () => [seriesRead++];
  };
  const server = await serveScripted(`${METRICS}\nscripted`, { onCreate });
  const scrape = server.get("METRICS_PORT", "/metrics");
  const readAtAnswers = new Set();
  while (seriesRead < SERIES) readAtAnswers.add(await server.ask("a.test").then(() => seriesRead));
  expect([...readAtAnswers].filter((count) => count > 0 && count < SERIES)).not.toEqual([]);
  expect((await scrape).body.match(/^many\{/gm)).toHaveLength(SERIES);
});

test.for(["", "multisocket 2"])("twenty scrapers that have stopped reading hold no copies %s", async (more) => {
  const plugin = `export default { name: "wide", before: "cache", parse() {}, create: (_, context) => void (${manySeries})(context) };`;
  const options = { args: ["-load", "./wide.mjs"], files: { "wide.mjs": plugin }, env: { PORTOLAN_NO_NATIVE: "" } };
  const server = await startPortolan(`${METRICS}\nwide\n${more}`, options);
  expect(await server.metric("wide_seconds_count")).toBe(more ? 2 * SERIES : SERIES);
  // Until the heap has reached the size that scraping needs.
  for (let count = 0; count < 6; count++) await server.get("METRICS_PORT", "/metrics");
  const before = memoryMiB(server.child, "VmHWM");
  for (let count = 0; count < 20; count++) await startScrape(server.ports.METRICS_PORT);
  expect(memoryMiB(server.child, "VmHWM") - before).toBeLessThan(25);
});

test("a scrape is compressed only for a client that accepts gzip", async () => {
  const { ports } = await serveScripted(METRICS);
  const accepting = ["gzip", "br, GZip ; q=0.5", "*"];
  for (const header of [...accepting, "", "identity", "gzip;q=0", "*, gzip;q=0.000", "*;q=0", "gzipped"]) {
    const response = await fetch(`http://127.0.0.1:${ports.METRICS_PORT}/metrics`, {
      headers: { "accept-encoding": header },
    });
    expect(response.headers.get("content-encoding"), header).toBe(accepting.includes(header) ? "gzip" : null);
    expect(await response.text()).toMatch(/^process_start_time_seconds [\d.]+$/m);
  }
});

test("only so many series are shown at 0, and those of later zones still appear when they rise", async () => {
  const zones = Array.from({ length: 500 }, (_, at) => `z${at}.test.`);
  const server = await serveScripted(`${zones.join(" ")} {\n${METRICS}\nscripted\n}`);
  const count = (zone) => server.metric("coredns_dns_request_duration_seconds_count", { zone });
  expect([count("z0.test."), count("z499.test.")]).toEqual([0, undefined]);
  await server.ask("a.z499.test");
  expect([count("z499.test."), server.metric("portolan_dropped_total")]).toEqual([1, 0]);
});
