import { pack } from "../cluster/packed.ts";
import { readUint16, uint16 } from "../dns/bytes.ts";
import { RecordType } from "../dns/codes.ts";
import type { Ip } from "../dns/ip.ts";
import { type LowerName, lowerName, MAX_LABEL_BYTES, MAX_NAME_BYTES, type Name } from "../dns/name.ts";
import { reverseName } from "../dns/reverse.ts";
import { InputError } from "../text/input-error.ts";
import { formatCount } from "../text/numbers.ts";

export interface Question {
  readonly name: LowerName;
  readonly type: number;
}

export const ADDRESS_TYPES: readonly number[] = [RecordType.A, RecordType.AAAA];
/** Stands for a name that nobody has. */
export const ABSENT_LABEL = "portolan-compare";

const MAX_QUESTIONS = 2_000_000;

/** Each question once, in the order in which they came. */
export class Questions {
  /** The type and then the name, in one flat string: a large cluster has several hundred thousand. */
  readonly #keys = new Set<string>();

  get size(): number {
    return this.#keys.size;
  }

  add(name: Name, ...types: readonly number[]): void {
    for (const type of types) this.#keys.add(Buffer.from(uint16(type) + lowerName(name), "latin1").toString("latin1"));
    if (this.size > MAX_QUESTIONS) {
      throw new InputError(`there are more than ${formatCount(MAX_QUESTIONS)} questions; replay a shorter log`);
    }
  }

  /** A name that is too long for DNS is one that nobody can ask for. */
  addBelow(parent: Name, labels: readonly string[], ...types: readonly number[]): void {
    const name = pack(labels) + parent;
    const fits = name.length <= MAX_NAME_BYTES && labels.every(({ length }) => length > 0 && length <= MAX_LABEL_BYTES);
    if (fits) this.add(name as Name, ...types);
  }

  addReverse(address: Ip): void {
    this.add(reverseName(address), RecordType.PTR);
  }

  *[Symbol.iterator](): Generator<Question, void> {
    for (const key of this.#keys) yield { name: key.slice(2) as LowerName, type: readUint16(key, 0) };
  }
}
