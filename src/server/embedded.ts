import type { Corefile } from "../corefile/syntax.ts";
import type { Ip } from "../dns/ip.ts";
import { LineLogger } from "../log/logger.ts";
import type { Registry } from "../metrics/registry.ts";
import { CollectingOutlet, packetOf } from "../net/packet.ts";
import type { Peer } from "../net/peer.ts";
import { type Asked, type AskRequest, askAs } from "./ask.ts";
import type { ListenAddress } from "./block-settings.ts";
import { Engine } from "./engine.ts";
import type { Plan, PlanSettings } from "./plan.ts";
import { serve } from "./serve.ts";

export interface EmbeddedSettings extends PlanSettings {
  /** Gets each line of the log. */
  readonly log?: (line: string) => void;
}

/** A server inside another program. It opens no port, though its plugins may reach upstreams or a cluster. */
export interface EmbeddedServer {
  readonly plan: Plan;
  readonly listenAddresses: readonly ListenAddress[];
  readonly metrics: Registry;
  /** The packets that `client` gets from `address` in return: none for silence, several for a transfer. */
  exchange(packet: Buffer, client: Peer, address: ListenAddress): Promise<Buffer[]>;
  ask(request: AskRequest, ownAddresses?: readonly Ip[]): Promise<Asked>;
  close(): Promise<void>;
}

/** Rejects with a ConfigErrors if the Corefile cannot be served. */
export async function startEmbedded(corefile: Corefile, settings: EmbeddedSettings): Promise<EmbeddedServer> {
  const log = new LineLogger(settings.log ?? (() => {}));
  const engine = new Engine({
    ...settings,
    role: "embedded",
    thread: 0,
    memoMode: "off",
    log,
    control: {
      readCorefile: async () => corefile,
      hungThreads: () => [],
      reload: () => Promise.reject(new Error("an embedded server does not reload")),
      gatherMetrics: async () => [],
      fatal: (text) => log.line("FATAL", text),
    },
  });
  const plan = await engine.plan(corefile);
  const load = engine.begin(plan);
  try {
    await load.create();
    await load.start();
  } catch (error) {
    await engine.abort();
    throw error;
  }
  await engine.commit();
  return {
    plan,
    listenAddresses: load.configs.map(({ address }) => address),
    metrics: engine.metrics,
    async exchange(packet, client, { label }) {
      const config = load.configs.find(({ address }) => address.label === label);
      if (!config) throw new Error(`nothing is served at ${label}`);
      const outlet = client.transport === "tcp" ? new StreamOutlet() : new CollectingOutlet();
      await serve(config, packetOf(packet, client), outlet);
      if (outlet instanceof StreamOutlet) for (const step of outlet.steps) await step;
      return outlet.replies;
    },
    ask: (request, ownAddresses) => askAs(request, load.configs, ownAddresses),
    close: () => engine.stop(0),
  };
}

class StreamOutlet extends CollectingOutlet {
  steps: Iterable<unknown> = [];

  sendInSteps(steps: Iterator<unknown>): void {
    this.steps = { [Symbol.iterator]: () => steps };
  }
}
