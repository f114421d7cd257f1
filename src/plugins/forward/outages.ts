import { formatName, type LowerName } from "../../dns/name.ts";
import type { Metric, Registry } from "../../metrics/registry.ts";
import type { Gauge } from "../../metrics/series.ts";
import { isFailureCode } from "./failure-streak.ts";
import type { Forwarder } from "./forwarder.ts";
import { upstreamsAtZero, zoneOf } from "./metrics.ts";

interface Directive {
  readonly forwarder: Forwarder;
  readonly mayPassOn: boolean;
}

export interface ForwardingBlock {
  readonly zones: readonly LowerName[];
  readonly directives: readonly Directive[];
}

/** Names, at each scrape, the upstreams that are down and the directives that get no answers. */
export class Outages {
  /** Those that serve. */
  readonly blocks = new Set<ForwardingBlock>();
  readonly close: () => void;
  private readonly scraped = new WeakSet<ForwardingBlock>();
  private readonly gauges: Readonly<Record<"down" | "allDown" | "failing", Metric<Gauge>>>;

  constructor(private readonly metrics: Registry) {
    const gauge = (name: string, help: string): Metric<Gauge> =>
      metrics.gauge({ name: `portolan_forward_${name}`, help, labels: ["zone", "to"], summed: true });
    this.gauges = {
      down: gauge("upstream_down", "Threads that find an upstream down."),
      allDown: gauge("all_upstreams_down", "Threads that find every upstream of a forward directive down."),
      failing: gauge("zone_failing", "Threads in which all that a forward directive has lately sent has failed."),
    };
    const stopCollecting = metrics.onCollect(() => this.collect());
    this.close = () => {
      stopCollecting();
      this.clear();
    };
  }

  private collect(): void {
    this.clear();
    const showAtZero = upstreamsAtZero(this.metrics);
    for (const block of this.blocks) {
      const isNew = !this.scraped.has(block);
      if (isNew) this.scraped.add(block);
      for (const directive of block.directives) {
        const { rule, upstreams } = directive.forwarder;
        const zone = zoneOf(rule, block.zones);
        if (isNew) for (const { label } of upstreams) showAtZero(zone, label);
        this.report(directive, zone);
      }
    }
  }

  private report({ forwarder: { rule, upstreams }, mayPassOn }: Directive, zoneName: LowerName): void {
    const down = upstreams.filter((upstream) => upstream.isDown(rule.maxFails));
    const hasFallback = mayPassOn && rule.next.some(isFailureCode);
    const isFailing =
      !hasFallback && upstreams.every(({ metrics, health }) => metrics.streak.isFailing(health.recoveredAtMs));
    if (down.length === 0 && !isFailing) return;
    const [zone, all] = [formatName(zoneName), upstreams.map(({ label }) => label).join(" ")];
    for (const { label } of down) this.gauges.down.with(zone, label).set(1);
    if (down.length === upstreams.length) this.gauges.allDown.with(zone, all).set(1);
    if (isFailing) this.gauges.failing.with(zone, all).set(1);
  }

  private clear(): void {
    for (const gauge of Object.values(this.gauges)) gauge.clear();
  }
}
