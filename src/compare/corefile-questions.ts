// The names that a Corefile speaks of, and those in its hosts and zone files.

import { resolve } from "node:path";
import { unpack } from "../cluster/packed.ts";
import type { Directive } from "../corefile/syntax.ts";
import { RecordType } from "../dns/codes.ts";
import type { Ip } from "../dns/ip.ts";
import { isWithin, type LowerName, lowerName, type Name, parentName, ROOT, tryParseName } from "../dns/name.ts";
import { isForwardZone } from "../dns/reverse.ts";
import { parseZoneFile } from "../dns/zone-file.ts";
import { pluginOf } from "../installation/parsed-plugins.ts";
import { LineLogger } from "../log/logger.ts";
import { EntriesBuilder, type HostEntries, isAddressKey, WILDCARD_LABEL } from "../plugins/hosts/entries.ts";
import { parseHosts } from "../plugins/hosts/file.ts";
import { runAtOnce } from "../scheduling/turns.ts";
import type { Plan, PlannedBlock } from "../server/plan.ts";
import { Table } from "../tables/table.ts";
import { InputError } from "../text/input-error.ts";
import { ABSENT_LABEL, ADDRESS_TYPES, type Questions } from "./questions.ts";

/** What the Corefile's paths lead to. */
export interface DataFiles {
  readonly directory: string;
  /** Throws an InputError if the file is not here. */
  read(path: string): Buffer;
  list(folder: string): readonly string[];
}

/** Their words are addresses, files and formats, and never names that they answer for. */
const WITHOUT_NAMES = [
  "dnstap",
  "bind",
  "errors",
  "file",
  "auto",
  "health",
  "hosts",
  "kubernetes",
  "log",
  "prometheus",
  "root",
  "tls",
];
/** A password may look like a name, and a question is sent and printed. These lines may have strayed, too. */
const WITH_SECRETS = /^(etcd|tsig|credentials|secrets?)$/i;
const DOMAIN_NAME = /^\.?((?:[\w-]+\.)+[a-z][\w-]*)\.?$/i;
/** How many of the cluster's names are asked for through each rule that leads to them. */
const NAMES_PER_REWRITE = 5;

export class CorefileQuestions {
  constructor(
    private readonly questions: Questions,
    private readonly files: DataFiles,
    private readonly warn: (text: string) => void,
  ) {}

  /** Call it after the cluster's questions have been added. */
  add({ blocks }: Plan): void {
    for (const block of blocks) {
      for (const zone of block.zones) this.#addZone(zone);
      // Also those of plugins that we lack.
      for (const directive of block.source.directives) this.#addWords(directive);
      this.#addData(block);
    }
  }

  #addZone(zone: LowerName): void {
    if (zone === ROOT) return;
    this.questions.add(zone, RecordType.SOA);
    this.#addName(zone);
  }

  /** The name, and one below it, as it may stand for a whole zone. */
  #addName(name: LowerName): void {
    if (!isForwardZone(name)) return;
    this.questions.add(name, ...ADDRESS_TYPES);
    this.questions.addBelow(name, [ABSENT_LABEL], ...ADDRESS_TYPES);
  }

  #addWords({ name, args, options }: Directive): void {
    const mayHoldSecret = [name, ...args, ...options.map((line) => line.name)].some(({ text }) =>
      WITH_SECRETS.test(text),
    );
    if (WITHOUT_NAMES.includes(name.text) || mayHoldSecret) return;
    const inOptions = options.flatMap((line) => (line.name.text.startsWith("tls") ? [] : [line.name, ...line.args]));
    const words = name.text === "forward" ? args.slice(0, 1) : args;
    const names = [...words, ...inOptions].flatMap(({ text }) => nameIn(text) ?? []);
    for (const each of names) this.#addName(each);
    const [from, to] = names;
    if (name.text === "rewrite" && from && to) this.#addRewritten(from, to);
  }

  /** Names that a rule for a suffix turns into some of those that are asked already. */
  #addRewritten(from: LowerName, to: LowerName): void {
    const found: Name[] = [];
    for (const { name, type } of this.questions) {
      if (type === RecordType.SRV && name !== to && isWithin(name, to)) found.push(name);
      if (found.length === NAMES_PER_REWRITE) break;
    }
    for (const name of found) {
      this.questions.addBelow(from, unpack(name.slice(0, -to.length)), ...ADDRESS_TYPES, RecordType.SRV);
    }
  }

  #addData(block: PlannedBlock): void {
    const root = resolve(this.files.directory, block.settings.root ?? "");
    for (const zone of pluginOf(block, "etcd")?.options.zones ?? []) this.#addZone(zone);
    const hosts = pluginOf(block, "hosts")?.options;
    if (hosts) {
      const { inline, file } = hosts;
      this.#addHosts(inline);
      this.#reading(() => this.#addHostsFile(resolve(root, file)), file !== "/etc/hosts" && inline.exactCount === 0);
    }
    for (const { file, origin } of pluginOf(block, "file")?.options.zones ?? []) {
      this.#addZoneFile(resolve(root, file.text), origin);
    }
    const directory = pluginOf(block, "auto")?.options.directory;
    if (!directory) return;
    const folder = resolve(root, directory.path);
    for (const file of this.files.list(folder)) {
      const origin = nameIn(directory.zoneOf(file) ?? "");
      if (origin) this.#addZoneFile(resolve(folder, file), origin);
    }
  }

  #addHostsFile(path: string): void {
    const none = new EntriesBuilder().finish();
    this.#addHosts(runAtOnce(parseHosts(this.files.read(path), none, path, new LineLogger(() => {}))));
  }

  #addHosts(entries: HostEntries): void {
    const table = new Table(entries.table);
    for (const place of table.keys()) {
      const key = table.keyAt(place);
      if (isAddressKey(key)) this.questions.addReverse(key.slice(1) as Ip);
      else this.#addOwner(key as Name, ...ADDRESS_TYPES);
    }
  }

  #addZoneFile(path: string, origin: LowerName): void {
    const { files } = this;
    this.questions.add(origin, RecordType.SOA);
    this.questions.addBelow(origin, [ABSENT_LABEL], RecordType.A);
    const records = parseZoneFile(path, origin, {
      *read(file) {
        yield;
        return files.read(file);
      },
      take: ({ name, type }) => this.#addOwner(name, ...(type === RecordType.CNAME ? [type, RecordType.A] : [type])),
    });
    this.#reading(() => runAtOnce(records), true);
  }

  #addOwner(name: Name, ...types: readonly number[]): void {
    if (name.startsWith(WILDCARD_LABEL)) this.questions.addBelow(parentName(name), [ABSENT_LABEL], ...types);
    else this.questions.add(name, ...types);
  }

  #reading(read: () => void, isNeeded: boolean): void {
    try {
      read();
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      if (isNeeded) this.warn(`${error.message}; not all of its names are asked`);
    }
  }
}

function nameIn(word: string): LowerName | undefined {
  const [, text] = DOMAIN_NAME.exec(word) ?? [];
  const name = text && tryParseName(text);
  return name ? lowerName(name) : undefined;
}
