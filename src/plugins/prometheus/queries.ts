import { RCODES, Rcode, RecordType, TYPES } from "../../dns/codes.ts";
import { formatName, type LowerName } from "../../dns/name.ts";
import type { Metric, Registry } from "../../metrics/registry.ts";
import { type Counter, type Histogram, QUERY_SECONDS_BUCKETS } from "../../metrics/series.ts";
import type { BlockContext } from "../../server/context.ts";
import { type Middleware, observe, perRoute } from "../../server/handler.ts";
import type { Outcome, Transfer } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import type { Route } from "../../server/route.ts";
import { afterTransfer, transferBytes } from "../../server/transfer.ts";

/** 8291 is CoreDNS's slip for 8191, and dashboards know it. */
const SIZE_BUCKETS = [0, 100, 200, 300, 400, 511, 1023, 2047, 4095, 8291, 16_000, 32_000, 48_000, 64_000];

/** A client can choose among 65,536 types, so only these get a series of their own. */
const TYPE_LABELS =
  "other A AAAA ANY AXFR CNAME DNSKEY DS HTTPS IXFR MX NS NSEC NSEC3 PTR RRSIG SOA SRV SVCB TXT".split(" ");
const TYPE_SLOTS = Uint8Array.from({ length: RecordType.ANY + 1 }, (_, type) =>
  Math.max(0, TYPE_LABELS.indexOf(TYPES.format(type))),
);

/** These only pass replies on, so no reply is counted under their names. */
const BYSTANDERS = new Set(["errors", "log", "dnstap", "loadbalance", "loop"]);
/** Each has several series, so `showAtZero` has no room for more. */
const MAX_ROUTES_AT_ZERO = 2000;

type QueryMetrics = ReturnType<typeof defineMetrics>;

/** `findZone` knows zones that are not in the Corefile. One that is longer than the block's own takes its place. */
export function countQueries(registry: Registry, findZone?: (name: LowerName) => LowerName | undefined): Middleware {
  const metrics = defineMetrics(registry);
  const seriesOf = perRoute((route) => new RouteSeries(metrics, route));
  if (!findZone) return observe((query, outcome) => seriesOf(query).count(query, outcome));

  const seriesByZone = perRoute(() => new Map<LowerName, RouteSeries>());
  return observe((query, outcome) => {
    const { route } = query.trace;
    const zone = findZone(query.name);
    if (!zone || zone.length <= (route.zone?.length ?? 0)) return seriesOf(query).count(query, outcome);
    const known = seriesByZone(query);
    if (!known.has(zone)) known.set(zone, new RouteSeries(metrics, { ...route, zone }));
    known.get(zone)?.count(query, outcome);
  });
}

/** The counts that alerts and panels take the rate of, for each zone at each of its listeners. */
export function showQueriesAtZero(registry: Registry, blocks: readonly BlockContext[]): void {
  const { requests, responses, seconds } = defineMetrics(registry);
  let routes = 0;
  for (const { keys, listenAddresses, view, chain } of blocks) {
    const answerers = chain.slice(chain.indexOf("prometheus") + 1).filter((plugin) => !BYSTANDERS.has(plugin));
    for (const { scheme, port, zone } of keys) {
      for (const { label } of listenAddresses.filter((at) => at.scheme === scheme && at.port === port)) {
        if (++routes > MAX_ROUTES_AT_ZERO) return;
        const route = [label, formatName(zone), view];
        seconds.showAtZero(...route);
        for (const type of ["A", "AAAA"]) requests.showAtZero(...route, scheme === "dns" ? "udp" : "tcp", "1", type);
        for (const rcode of ["SERVFAIL", "REFUSED"]) responses.showAtZero(...route, rcode, "");
        for (const rcode of ["NOERROR", "NXDOMAIN", "SERVFAIL", "REFUSED"]) {
          for (const plugin of answerers) responses.showAtZero(...route, rcode, plugin);
        }
      }
    }
  }
}

function defineMetrics(registry: Registry) {
  const define = (name: string, help: string, ...labels: string[]) => ({
    name: `coredns_dns_${name}`,
    help,
    labels: ["server", "zone", "view", ...labels],
  });
  const sizes = (name: string, help: string): Metric<Histogram> =>
    registry.histogram({ ...define(name, help, "proto"), buckets: SIZE_BUCKETS });
  return {
    requests: registry.counter(define("requests_total", "Queries received.", "proto", "family", "type")),
    dnssecRequests: registry.counter(define("do_requests_total", "Queries with the DO bit set.")),
    responses: registry.counter(define("responses_total", "Replies, by code and plugin.", "rcode", "plugin")),
    seconds: registry.histogram({
      ...define("request_duration_seconds", "Time from a query's arrival to its reply."),
      buckets: QUERY_SECONDS_BUCKETS,
    }),
    requestBytes: sizes("request_size_bytes", "Sizes of queries."),
    responseBytes: sizes("response_size_bytes", "Sizes of replies, before compression and truncation."),
  };
}

interface TransportSeries {
  readonly requestBytes: Histogram;
  readonly responseBytes: Histogram;
  /** By type slot, then family. */
  readonly requests: (Counter | undefined)[];
}

/** The series of one route, each found by its labels on first use and by a small integer from then on. */
class RouteSeries {
  private readonly labels: readonly string[];
  private readonly seconds: Histogram;
  private readonly dnssecRequests: Counter;
  private readonly udp: TransportSeries;
  private readonly tcp: TransportSeries;
  /** By rcode. Few plugins give any one code, so a list is quicker than a Map. */
  private readonly responses: ({ readonly plugin: string; readonly counter: Counter }[] | undefined)[] = [];

  constructor(
    private readonly metrics: QueryMetrics,
    { server, zone, view }: Route,
  ) {
    this.labels = [server, zone === undefined ? "dropped" : formatName(zone), view];
    this.seconds = metrics.seconds.with(...this.labels);
    this.dnssecRequests = metrics.dnssecRequests.with(...this.labels);
    this.udp = this.transportSeries("udp");
    this.tcp = this.transportSeries("tcp");
  }

  count(query: Query, outcome: Outcome): void {
    const { trace } = query;
    const transport = query.transport === "udp" ? this.udp : this.tcp;
    this.requestCounter(transport, query).add();
    transport.requestBytes.observe(query.bytes);
    if (query.dnssecOk) this.dnssecRequests.add();
    this.seconds.time(trace.receivedAtMs);

    if (outcome.kind === "reply") {
      this.responseCounter(outcome.rcode, trace.plugin).add();
      transport.responseBytes.observe(outcome.bytes(query.name));
    } else if (outcome.kind === "failure") {
      this.responseCounter(outcome.rcode, "").add();
      transport.responseBytes.observe(0);
    } else if (outcome.kind === "transfer") {
      this.responseCounter(Rcode.NOERROR, trace.plugin).add();
      observeTransfer(transport, query, outcome);
    }
  }

  private transportSeries(proto: string): TransportSeries {
    return {
      requestBytes: this.metrics.requestBytes.with(...this.labels, proto),
      responseBytes: this.metrics.responseBytes.with(...this.labels, proto),
      requests: Array.from({ length: TYPE_LABELS.length * 2 }),
    };
  }

  private requestCounter({ requests }: TransportSeries, { type, transport, isOverIpv4 }: Query): Counter {
    const typeSlot = TYPE_SLOTS[type] ?? 0;
    const family = isOverIpv4 ? 1 : 2;
    const slot = typeSlot * 2 + family - 1;
    requests[slot] ??= this.metrics.requests.with(...this.labels, transport, `${family}`, `${TYPE_LABELS[typeSlot]}`);
    return requests[slot];
  }

  private responseCounter(rcode: number, plugin: string): Counter {
    this.responses[rcode] ??= [];
    const known = this.responses[rcode];
    for (const entry of known) if (entry.plugin === plugin) return entry.counter;
    const name = rcode in Rcode ? RCODES.format(rcode) : `RCODE${rcode}`;
    const counter = this.metrics.responses.with(...this.labels, name, plugin);
    known.push({ plugin, counter });
    return counter;
  }
}

function observeTransfer({ responseBytes }: TransportSeries, { name }: Query, transfer: Transfer): void {
  afterTransfer(transfer, () => responseBytes.observe(transferBytes(transfer, name)));
}
