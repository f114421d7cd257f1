// An upstream's connections and its health outlive loads, each under a key that holds only what it depends on.
import type { SecureContext } from "node:tls";
import { DnsClient, type PoolLimits } from "../../client/client.ts";
import type { Transport } from "../../client/connection.ts";
import { overTcp } from "../../client/tcp.ts";
import type { TlsSettings } from "../../client/tls.ts";
import { overUdp } from "../../client/udp.ts";
import { formatSocketAddress } from "../../dns/ip.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { FollowedTls } from "../tls/files.ts";
import { FailureStreak } from "./failure-streak.ts";
import { type CheckRate, Health } from "./health.ts";
import { failedCheckCounter, reuseCounters, UpstreamMetrics, zoneOf } from "./metrics.ts";
import type { ForwardRule } from "./options.ts";
import { Upstream } from "./upstream.ts";
import type { UpstreamAddress } from "./upstream-addresses.ts";

/** The part of an upstream that directives share. */
type Link = Pick<Upstream, "label" | "udp" | "stream" | "transfers" | "health">;
type StreamClients = Pick<Upstream, "stream" | "transfers">;

/** Opens the upstreams of one block, each once however many directives name it. */
export class UpstreamOpener {
  private readonly opened = new Map<string, Link>();
  private readonly streaks = new Map<ForwardRule, FailureStreak>();

  constructor(
    private readonly context: BuiltInContext,
    private readonly checkRate: CheckRate,
  ) {}

  /** `directiveKey` is the same for a directive in every load. */
  async open(
    to: UpstreamAddress,
    rule: ForwardRule,
    directiveKey: string,
    tls: FollowedTls | undefined,
  ): Promise<Upstream> {
    const { metrics, block } = this.context;
    const { label, udp, stream, transfers, health } = await this.link(to, rule, directiveKey, tls);
    const streak = this.streaks.get(rule) ?? new FailureStreak();
    this.streaks.set(rule, streak);
    const own = new UpstreamMetrics(metrics, zoneOf(rule, block.zones), label, streak);
    return new Upstream(to, label, udp, stream, transfers, health, own);
  }

  private async link(
    to: UpstreamAddress,
    rule: ForwardRule,
    directiveKey: string,
    tls: FollowedTls | undefined,
  ): Promise<Link> {
    const { context, checkRate } = this;
    const { sourceAddress: source, expireMs, maxAgeMs, maxIdleConnections, healthCheck } = rule;
    const label = formatSocketAddress(to);
    const isEncrypted = to.scheme !== "dns";
    const usesUdp = !isEncrypted && !rule.forceTcp;
    const security = isEncrypted && [to.serverName, tls?.key, to.scheme === "https" && rule.dohMethod];
    const path = JSON.stringify([to.scheme, label, source, security]);
    const limits: PoolLimits = { expireMs, maxAgeMs, maxIdleConnections };
    // Dials to an encrypted upstream are rationed, and the queries for a dead domain must not use up another's.
    const poolKey = JSON.stringify([path, limits, isEncrypted && directiveKey]);
    const healthKey = JSON.stringify([path, usesUdp, healthCheck]);
    const known = this.opened.get(poolKey + healthKey);
    if (known) return known;

    const { metrics } = context;
    const clientOver = (transport: Transport) =>
      new DnsClient(transport, limits, reuseCounters(metrics, label, transport.protocol));
    const udp = usesUdp ? await context.shared(`udp ${poolKey}`, () => clientOver(overUdp(to, source))) : undefined;
    const { stream, transfers } =
      isEncrypted && tls
        ? await this.openEncrypted(poolKey, to, rule, tls, clientOver)
        : forEverything(await context.shared(`tcp ${poolKey}`, () => clientOver(overTcp(to, source))));
    const health = await context.shared(
      `health ${healthKey}`,
      () => new Health(healthCheck, checkRate, failedCheckCounter(metrics, label)),
    );
    context.onServing((commit) => health.continueWith(udp ?? stream, commit));
    const link = { label, udp, stream, transfers, health };
    this.opened.set(poolKey + healthKey, link);
    return link;
  }

  /** TLS and HTTP are loaded only for an upstream that needs them. */
  private async openEncrypted(
    poolKey: string,
    to: UpstreamAddress,
    { sourceAddress: source, dohMethod }: ForwardRule,
    { followed }: FollowedTls,
    clientOver: (transport: Transport) => DnsClient,
  ): Promise<StreamClients> {
    const encrypted = await this.context.shared(`encrypted ${poolKey}`, async () => {
      const settings: TlsSettings = { secureContext: followed.value.secureContext, serverName: to.serverName, source };
      if (to.scheme === "https") {
        const { overHttps } = await import("../../client/https.ts");
        return new EncryptedClients(forEverything(clientOver(overHttps(to, settings, dohMethod))), settings);
      }
      const { overTls } = await import("../../client/tls.ts");
      // A transfer needs "dot" (RFC 9103 §7.1). Queries offer no protocol, as some proxies refuse that one.
      const stream = clientOver(overTls(to, settings));
      const transfers = clientOver(overTls(to, settings, ["dot"]));
      return new EncryptedClients({ stream, transfers }, settings);
    });
    followed.onPublished(({ secureContext }) => encrypted.use(secureContext));
    return encrypted.clients;
  }
}

function forEverything(client: DnsClient): StreamClients {
  return { stream: client, transfers: client };
}

/** Clients whose certificate and authorities may be replaced. */
class EncryptedClients {
  constructor(
    readonly clients: StreamClients,
    private readonly settings: TlsSettings,
  ) {}

  use(secureContext: SecureContext): void {
    if (secureContext === this.settings.secureContext) return;
    this.settings.secureContext = secureContext;
    // They were verified under the old rules.
    for (const client of Object.values(this.clients)) client.retireAll();
  }

  close(): void {
    for (const client of Object.values(this.clients)) client.close();
  }
}
