import { RecordType } from "../../dns/codes.ts";
import { type LowerName, lowerName, parentName } from "../../dns/name.ts";
import type { ResourceRecord } from "../../dns/record.ts";
import { Arena } from "../../memory/arena.ts";
import { sortInSteps } from "../../scheduling/sort.ts";
import type { Steps } from "../../scheduling/turns.ts";
import { TableBuilder } from "../../tables/builder.ts";
import type { TableBytes } from "../../tables/table.ts";
import { isCanonicallyBefore, NSEC_INDEX, packRecord, tagOf } from "./layout.ts";

/** Makes the bytes of a `Zone`. */
export class ZoneBuilder {
  private readonly table = new TableBuilder();
  private readonly apex: number;
  private readonly nsecKeys = new Arena(0);

  constructor(private readonly origin: LowerName) {
    this.apex = this.table.add(origin);
  }

  get hasSoa(): boolean {
    return this.table.list(this.apex, RecordType.SOA) !== 0;
  }

  /** In bytes, so far. */
  get size(): number {
    return this.table.size;
  }

  /** The first SOA is the zone's, whatever its owner. A saved transfer has it twice. */
  add(record: ResourceRecord): void {
    const { table, nsecKeys } = this;
    const isSoa = record.type === RecordType.SOA;
    if (isSoa && this.hasSoa) return;
    const owner = isSoa ? this.origin : lowerName(record.name);
    const key = table.add(owner);
    if (!table.hasValues(key) && key !== this.apex) {
      for (let above = parentName(owner); !table.find(above); above = parentName(above)) table.add(above);
    }
    if (record.type === RecordType.NSEC && !table.list(key, RecordType.NSEC)) {
      const at = nsecKeys.extend(4);
      nsecKeys.view.setUint32(at, key, true);
    }
    table.append(key, tagOf(record), packRecord(record, owner));
  }

  *finish(): Steps<TableBytes> {
    const { table, nsecKeys } = this;
    if (nsecKeys.length > 0) {
      const keys = new Uint32Array(nsecKeys.bytes.buffer, 0, nsecKeys.length / 4);
      yield* sortInSteps(keys, (key) => table.keyAt(key) as LowerName, isCanonicallyBefore);
      table.append(table.add(NSEC_INDEX), 0, nsecKeys.finish());
    }
    return table.finish();
  }
}
