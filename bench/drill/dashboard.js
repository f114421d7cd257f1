// Reads the shipped dashboard as Grafana would.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PROJECT } from "../lab/workspace.js";

export const DASHBOARD = JSON.parse(readFileSync(join(PROJECT, "deploy/monitoring/dashboard.json"), "utf8"));
export const TILES = DASHBOARD.panels.filter(({ gridPos }) => gridPos.y === 0);

/** With every variable at "All". The rate's interval is four times the tiles' own. */
const VARIABLES = { $job: "dns", $instance: ".+", $zone: ".+", $__rate_interval: "2m" };

export const expand = (expression) => expression.replace(/\$[a-z_]+/g, (name) => VARIABLES[name]);

/** That of the last step which the value reaches. Without a value it is the first step's. */
export function colourOf(tile, value) {
  const [base, ...steps] = tile.fieldConfig.defaults.thresholds.steps;
  return (steps.findLast((step) => value >= step.value) ?? base).color;
}
