// How entries lie in a table: a name has its addresses by record type, and an address has the keys of its names.
import { type Bytes, readUint32, uint32 } from "../../dns/bytes.ts";
import { RecordType } from "../../dns/codes.ts";
import { type Ip, parseIp, unmapIp } from "../../dns/ip.ts";
import { type LowerName, lowerName, tryParseName } from "../../dns/name.ts";
import { addressType } from "../../dns/record.ts";
import { TableBuilder } from "../../tables/builder.ts";
import type { Table, TableBytes } from "../../tables/table.ts";
import { quote } from "../../text/printable.ts";

export const WILDCARD_LABEL = "\x01*";

export interface HostEntries {
  readonly table: TableBytes;
  readonly exactCount: number;
  readonly wildcardCount: number;
}

/** No name begins with this byte. */
export function addressKey(address: Ip): Bytes {
  return `\xff${address}`;
}

export function isAddressKey(key: Bytes): boolean {
  return key.startsWith("\xff");
}

/** The name that one of an address's values stands for. */
export function nameAt(table: Table, value: number): LowerName {
  return table.keyAt(readUint32(table.valueAt(value), 0)) as LowerName;
}

export function readHostAddress(word: string): Ip | undefined {
  const address = parseIp(word.replace(/%.*/s, ""));
  return address && unmapIp(address);
}

export function readHostName(word: string): LowerName | undefined {
  const name = tryParseName(word);
  return name && lowerName(name);
}

/** Takes lines of `ADDRESS NAME…` a word at a time, since one line may be a whole block list. */
export class EntriesBuilder {
  readonly table = new TableBuilder();
  private exactCount = 0;
  private wildcardCount = 0;
  private firstWord: string | undefined;
  private address: Ip | undefined;
  private hasName = false;
  private problem: string | undefined;

  get isEmpty(): boolean {
    return this.table.isEmpty;
  }

  /** Returns false if the line has no address, so that the word is skipped. */
  word(word: string): boolean {
    if (this.firstWord === undefined) {
      this.firstWord = word;
      this.address = readHostAddress(word);
    } else if (this.address) {
      const name = readHostName(word);
      if (name) this.add(name, this.address);
      else this.problem ??= `${quote(word)} is not a domain name`;
      this.hasName = true;
    }
    return this.address !== undefined;
  }

  /** Returns why the line, or a name on it, was skipped. */
  endLine(): string | undefined {
    const { firstWord = "", address, hasName, problem } = this;
    this.firstWord = this.problem = undefined;
    this.hasName = false;
    if (!address) return `${quote(firstWord)} is not an IP address`;
    return hasName ? problem : `${quote(firstWord)} has no name after it`;
  }

  add(name: LowerName, address: Ip): void {
    const { table } = this;
    const key = table.add(name);
    table.append(key, addressType(address), address);
    if (name.startsWith(WILDCARD_LABEL)) this.wildcardCount++;
    else {
      table.append(table.add(addressKey(address)), RecordType.PTR, uint32(key));
      this.exactCount++;
    }
  }

  finish(): HostEntries {
    return { table: this.table.finish(), exactCount: this.exactCount, wildcardCount: this.wildcardCount };
  }
}
