// Under `multisocket` the main thread alone transfers. The others get its copies, and pass their NOTIFYs on to it.
import type { LowerName } from "../../dns/name.ts";
import { isShared } from "../../memory/arena.ts";
import { expectLargeGarbage } from "../../memory/collector.ts";
import { Coalescer } from "../../scheduling/coalescer.ts";
import { ThreadChannel } from "../../scheduling/thread-channel.ts";
import { eachInTurns } from "../../scheduling/turns.ts";
import { type ServedZone, ServedZones } from "./served-zones.ts";

/** A flood of NOTIFYs costs the main thread one message in this time. */
const GATHER_NOTIFIES_MS = 10;

/** What answering needs, in any thread. */
export interface Copies {
  readonly served: ServedZones;
  /** For a NOTIFY from one of the zone's primaries. */
  checkSoon(origin: LowerName): void;
}

type ThreadMessage =
  | { readonly kind: "joined" | "all-begins" | "all-ends" }
  | { readonly kind: "notified"; readonly origins: ReadonlySet<LowerName> }
  | { readonly kind: "zone"; readonly origin: LowerName; readonly servedZone: ServedZone | undefined };

/** The main thread's end. */
export class Relay {
  private readonly channel: ThreadChannel<ThreadMessage>;
  private readonly sendingAll = new Coalescer(() => this.sendAll());

  constructor(
    zonesId: number,
    private readonly copies: Copies,
  ) {
    this.channel = new ThreadChannel(`secondary ${zonesId}`, (message) => {
      if (message.kind === "joined") this.welcome();
      if (message.kind === "notified") for (const origin of message.origins) copies.checkSoon(origin);
    });
  }

  close(): void {
    this.copies.served.onChange = undefined;
    this.channel.close();
  }

  /** Nothing is sent before a thread has joined. */
  private welcome(): void {
    this.copies.served.onChange = (origin) => this.send(origin);
    void this.sendingAll.run(undefined);
  }

  private send(origin: LowerName): void {
    this.channel.send({ kind: "zone", origin, servedZone: this.copies.served.get(origin) });
  }

  private async sendAll(): Promise<void> {
    this.channel.send({ kind: "all-begins" });
    await eachInTurns(this.copies.served.all(), ({ origin }) => this.send(origin));
    this.channel.send({ kind: "all-ends" });
  }
}

/** A further thread's end. */
export class Replica implements Copies {
  readonly served = new ServedZones();
  /** Resolves when it has all that the main thread has. */
  readonly complete: Promise<void>;
  private readonly channel: ThreadChannel<ThreadMessage>;
  private readonly notified = new Set<LowerName>();
  /** It may join while the zones are being sent for another thread, and miss the first. */
  private hasSeenBeginning = false;
  private onComplete = (): void => {};

  constructor(zonesId: number) {
    this.complete = new Promise((resolve) => (this.onComplete = resolve));
    this.channel = new ThreadChannel(`secondary ${zonesId}`, (message) => this.receive(message));
    this.channel.send({ kind: "joined" });
  }

  checkSoon(origin: LowerName): void {
    if (this.notified.size === 0) setTimeout(() => this.passOnNotifies(), GATHER_NOTIFIES_MS).unref();
    this.notified.add(origin);
  }

  close(): void {
    this.channel.close();
    this.served.close();
  }

  private passOnNotifies(): void {
    this.channel.send({ kind: "notified", origins: this.notified });
    this.notified.clear();
  }

  private receive(message: ThreadMessage): void {
    if (message.kind === "all-begins") this.hasSeenBeginning = true;
    if (message.kind === "all-ends" && this.hasSeenBeginning) this.onComplete();
    if (message.kind !== "zone") return;
    const { origin, servedZone } = message;
    if (servedZone?.bytes && isShared(servedZone.bytes)) expectLargeGarbage();
    this.served.set(origin, servedZone);
  }
}
