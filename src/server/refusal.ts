import type { Corefile } from "../corefile/syntax.ts";
import type { Registry } from "../metrics/registry.ts";
import type { Gauge } from "../metrics/series.ts";

const RECHECK_MS = 2000;

export interface CorefileOnDisk {
  read(): Promise<Corefile>;
  /** The one that serves. */
  inForce(): Corefile | undefined;
  isSame(one: Corefile, other: Corefile): Promise<boolean>;
}

/** Keeps a gauge at 1 for as long as the Corefile on disk is one that cannot be read, parsed or loaded. */
export class CorefileRefusal {
  private readonly gauge: Gauge;
  /** The last that was parsed and then failed to load. It may be the one in force, if a file that it names is broken. */
  private unloadable: Corefile | undefined;
  private rechecks: NodeJS.Timeout | undefined;

  constructor(
    metrics: Registry,
    private readonly disk: CorefileOnDisk,
  ) {
    const help = "1 while the Corefile on disk cannot be read, parsed or loaded, and an older one serves.";
    this.gauge = metrics.gauge({ name: "portolan_corefile_refused", help }).with();
  }

  /** `corefile` is absent if it could not be read or parsed. */
  begin(corefile?: Corefile): void {
    this.unloadable = corefile ?? this.unloadable;
    this.gauge.set(1);
    // An edit that is undone needs no reload, so nothing else may ever look at the file again.
    this.rechecks ??= setInterval(() => this.poll().catch(() => {}), RECHECK_MS).unref();
  }

  /** For a load that has succeeded, and for the server's end. */
  forget(): void {
    this.unloadable = undefined;
    this.end();
  }

  /** Reads the Corefile, and notes what that shows. One that has not been tried yet changes nothing. */
  async poll(): Promise<Corefile> {
    const { disk } = this;
    const corefile = await disk.read().catch((error) => {
      this.begin();
      throw error;
    });
    const matches = async (other: Corefile | undefined): Promise<boolean> => !!other && disk.isSame(corefile, other);
    // A load may succeed during the comparison, so `unloadable` is read again after it.
    if ((await matches(this.unloadable)) && this.unloadable) this.begin();
    else if (this.rechecks && (await matches(disk.inForce()))) this.end();
    return corefile;
  }

  private end(): void {
    this.gauge.set(0);
    clearInterval(this.rechecks);
    this.rechecks = undefined;
  }
}
