// The top row's own expressions and thresholds, on made-up series. `npm run drill` does the same with real faults.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { colourOf, DASHBOARD, expand, TILES } from "../../bench/drill/dashboard.js";
import { describeWith, findProgram } from "../support/programs.ts";
import { scratchFolder } from "../support/scratch.ts";

const series = (name, instance = "a", labels = "") => `${name}{job="dns", instance="${instance}", ${labels}}`;
const replica = (instance, up, info = up) => ({
  [series("up", instance)]: up,
  [series("coredns_build_info", instance)]: info,
});

const WATCH = series("portolan_kubernetes_watch_failing", "a", 'resource="services"');
const dropped = (reason) => series("portolan_dropped_total", "a", `reason="${reason}"`);
const SERVFAIL = series("coredns_dns_responses_total", "a", 'rcode="SERVFAIL"');

/** A sample a minute. Each fault begins after minute 10, is looked at in minute 13, and is over by minute 20. */
const [STEADY, STATE, RISING] = ["1x20", "0x10 1x4 0x5", "0x10 600+600x4 3000x5"];
const HEALTHY = {
  ...replica("a", STEADY),
  ...replica("b", STEADY),
  [WATCH]: "0x20",
  [dropped("udp_receive")]: "0x20",
  [SERVFAIL]: "0x20",
  [series("portolan_kubernetes_data_age_seconds")]: "5x20",
  [series("portolan_corefile_refused")]: "0x20",
  [series("coredns_dns_request_duration_seconds_count")]: "0+6000x20",
};
const outage = (name) => ({ [series(`portolan_forward_${name}`, "a", 'zone="corp."')]: "_x11 1x4 stale" });

const CASES = [
  { what: "a dead replica", red: "Replicas missing", with: replica("b", "1x10 0x4 1x5", "1x10 stale _x4 1x5") },
  { what: "a scale-down, for a while", red: "Replicas missing", with: replica("b", "1x10 stale") },
  { what: "a rollout with a surge", with: { ...replica("b", "1x11 stale"), ...replica("c", "_x10 1x10") } },
  { what: "a dead target that is no DNS server", with: { [series("up", "other")]: "0x20" } },
  { what: "a failing watch", red: "API server lost", with: { [WATCH]: STATE } },
  { what: "a snapshot", red: "API server lost", with: { [series("portolan_kubernetes_serving_snapshot")]: STATE } },
  { what: "a zone without upstreams", red: "Zones failing", with: outage("all_upstreams_down") },
  { what: "a zone without answers", red: "Zones failing", with: outage("zone_failing") },
  { what: "dropped queries", red: "Queries dropped", with: { [dropped("udp_receive")]: RISING } },
  { what: "dropped log lines", with: { [dropped("log_lines")]: RISING } },
  { what: "a tenth of all queries failing", red: "SERVFAIL", with: { [SERVFAIL]: RISING } },
  { what: "a refused Corefile", red: "Corefile refused", with: { [series("portolan_corefile_refused")]: STATE } },
];

/** An expression that gives 1 if the tile has this colour, 0 if it has another, and nothing without a value. */
function hasColour(tile, colour) {
  const { steps } = tile.fieldConfig.defaults.thresholds;
  const at = steps.findIndex(({ color }) => color === colour);
  const value = `(${expand(tile.targets[0].expr)})`;
  return `(${value} >= bool ${steps[at].value}) * (${value} < bool ${steps[at + 1]?.value ?? "Inf"})`;
}

describeWith(["promtool"], "install Debian's prometheus package")("the dashboard", () => {
  function check(input, expressions) {
    const input_series = Object.entries(input).map(([series, values]) => ({ series, values }));
    const tests = [{ interval: "1m", input_series, promql_expr_test: expressions }];
    const { directory } = scratchFolder({ "test.yaml": JSON.stringify({ tests }) });
    const args = ["test", "rules", join(directory, "test.yaml")];
    expect(execFileSync(findProgram("promtool"), args, { encoding: "utf8" })).toContain("SUCCESS");
  }

  test.for(CASES)("makes $red red for $what, and is all green before and after", ({ red, with: fault }) => {
    const at = (eval_time, redTitle) =>
      TILES.map((tile) => ({
        expr: hasColour(tile, tile.title === redTitle ? "red" : "green"),
        eval_time,
        exp_samples: [{ labels: "{}", value: 1 }],
      }));
    expect(TILES.map(({ title }) => title)).toEqual(expect.arrayContaining(red ? [red] : []));
    check({ ...HEALTHY, ...fault }, [...at("10m"), ...at("13m", red), ...at("20m")]);
  });

  test("has no green tile without data", () => {
    const noValue = TILES.map(({ targets }) => ({ expr: expand(targets[0].expr), eval_time: "1m", exp_samples: [] }));
    check({ [series("up", "other")]: STEADY }, noValue);
    expect(TILES.map((tile) => colourOf(tile, undefined))).not.toContain("green");
  });

  test.for([
    { how: "as it is", target: "", shop: 'namespace="shop"' },
    { how: "once renamed", target: 'namespace="dns"', shop: 'namespace="dns", exported_namespace="shop"' },
  ])("shows a client's namespace $how", ({ target, shop }) => {
    const { targets } = DASHBOARD.panels.find(({ title }) => title === "Queries by client's namespace");
    const input = {
      [series("coredns_build_info", "a", target)]: STEADY,
      [series("portolan_client_queries_total", "a", shop)]: "0+120x5",
      [series("portolan_client_queries_total", "a", target)]: "0+60x5",
    };
    const exp_samples = [
      { labels: '{namespace="shop"}', value: 2 },
      { labels: '{namespace="(no known Pod)"}', value: 1 },
    ];
    check(input, [{ expr: expand(targets[0].expr), eval_time: "5m", exp_samples }]);
  });
});
