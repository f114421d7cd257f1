// A real Prometheus with the shipped rules, at the chart's scrape interval.
import { renameSync } from "node:fs";
import { join } from "node:path";
import { httpGet } from "../lab/client.js";
import { CORES, Daemon } from "../lab/processes.js";
import { findProgram } from "../lab/programs.js";
import { nextPort, PROJECT, scratch, writeScratch } from "../lab/workspace.js";
import { colourOf, expand, TILES } from "./dashboard.js";

export class Prometheus {
  #port = nextPort();
  #targetsFile = scratch(`targets-${this.#port}.json`);

  constructor(lab, servers) {
    const name = `prometheus-${this.#port}`;
    this.discover(servers);
    const config = {
      global: { scrape_interval: "30s", evaluation_interval: "15s" },
      rule_files: [join(PROJECT, "deploy/monitoring/alerts.yaml")],
      scrape_configs: [{ job_name: "dns", file_sd_configs: [{ files: [this.#targetsFile], refresh_interval: "5s" }] }],
    };
    const flags = [
      `--config.file=${writeScratch(`${name}.yml`, JSON.stringify(config))}`,
      `--storage.tsdb.path=${scratch(name)}`,
      `--web.listen-address=127.0.0.1:${this.#port}`,
    ];
    const daemon = new Daemon(name, [findProgram("prometheus"), ...flags], { cores: CORES.all });
    lab.defer(() => daemon.stop());
  }

  /** Makes these servers the targets. */
  discover(servers) {
    const text = JSON.stringify([{ targets: servers.map(instanceOf) }]);
    renameSync(writeScratch(`targets-${this.#port}.new`, text), this.#targetsFile);
  }

  /** The titles of the tiles that have this colour. */
  async tiles(colour) {
    const titles = [];
    for (const tile of TILES) {
      const { result } = await this.#get(`query?query=${encodeURIComponent(expand(tile.targets[0].expr))}`);
      if (colourOf(tile, Number(result[0]?.value[1])) === colour) titles.push(tile.title);
    }
    return titles;
  }

  async firing() {
    const { alerts } = await this.#get("alerts");
    return alerts.filter(({ state }) => state === "firing");
  }

  async #get(path) {
    return JSON.parse(await httpGet(this.#port, `/api/v1/${path}`)).data;
  }
}

export const instanceOf = ({ metricsPort }) => `127.0.0.1:${metricsPort}`;
