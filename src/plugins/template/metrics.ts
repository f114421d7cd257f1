import { CLASSES, RecordClass, RecordType, TYPES } from "../../dns/codes.ts";
import { formatName } from "../../dns/name.ts";
import type { Metric, Registry } from "../../metrics/registry.ts";
import type { Counter } from "../../metrics/series.ts";
import { perRoute } from "../../server/handler.ts";
import type { Match } from "./data.ts";
import type { RecordTemplate } from "./options.ts";

const LABELS = ["server", "zone", "view", "class", "type"];

export class TemplateMetrics {
  private readonly matches: Metric<Counter>;
  private readonly failures: Readonly<Record<"template" | "rr", Metric<Counter>>>;
  private readonly matchesOf = perRoute(() => new Map<string, Map<number, Counter>>());

  constructor(registry: Registry) {
    const define = (name: string, help: string, ...labels: string[]): Metric<Counter> =>
      registry.counter({ name: `coredns_template_${name}_total`, help, labels: [...LABELS, ...labels] });
    this.matches = define("matches", "Queries that a template matched.");
    this.failures = {
      template: define("template_failures", "Templates that could not be rendered.", "section", "template"),
      rr: define("rr_failures", "Templates that rendered to no valid record.", "section", "template"),
    };
  }

  countMatch(match: Match): void {
    const byZone = this.matchesOf(match.query);
    const counters = byZone.get(match.zone) ?? new Map<number, Counter>();
    const key = (known(match.queryClass, RecordClass) << 16) | known(match.type, RecordType);
    let counter = counters.get(key);
    if (!counter) {
      counter = this.matches.with(...labelsOf(match));
      byZone.set(match.zone, counters.set(key, counter));
    }
    counter.add();
  }

  countFailure(kind: "template" | "rr", match: Match, { section, source }: RecordTemplate): void {
    this.failures[kind].with(...labelsOf(match), section, source).add();
  }
}

/** A client can choose among 65,536 types and classes, so those without a name share one series. */
function known(code: number, names: object): number {
  return code in names ? code : 0;
}

function labelsOf({ query, zone, queryClass, type }: Match): string[] {
  const { server, view } = query.trace.route;
  const className = known(queryClass, RecordClass) ? CLASSES.format(queryClass) : "other";
  return [server, formatName(zone), view, className, known(type, RecordType) ? TYPES.format(type) : "other"];
}
