import { statSync } from "node:fs";
import type { Ip } from "../../dns/ip.ts";
import type { LowerName } from "../../dns/name.ts";
import { type Inputs, loadIfChanged, newProblem } from "../../files/inputs.ts";
import { isMissingFile } from "../../files/read.ts";
import { readWords } from "../../files/words.ts";
import type { Logger } from "../../log/logger.ts";
import { MemoryShortage } from "../../memory/guard.ts";
import type { Steps } from "../../scheduling/turns.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { Followed } from "../../server/followed.ts";
import { TableBuilder } from "../../tables/builder.ts";
import { isSameTable, Table } from "../../tables/table.ts";
import { MIB } from "../../text/numbers.ts";
import { EntriesBuilder, type HostEntries, readHostName } from "./entries.ts";
import { HostsTable } from "./table.ts";

const MAX_FILE_BYTES = 32 * MIB;
const MAX_LOGGED_FAULTS = 10;

/** All of the file's entries, whatever a block's options, so that blocks and loads share them. */
export function followHostsFile(
  path: string,
  reloadMs: number,
  context: BuiltInContext,
): Promise<Followed<HostsTable>> {
  const { log, metrics } = context;
  const showTime = (modifiedMs: number): void =>
    metrics
      .gauge({ name: "coredns_hosts_reload_timestamp_seconds", help: "When the hosts file last read was modified." })
      .with()
      .set(modifiedMs / 1000);

  return context.follow<HostsTable, HostEntries, Inputs>({
    key: path,
    intervalMs: reloadMs,
    open: (entries) => new HostsTable(entries),
    async read(last, occasion) {
      const previous = last?.data ?? new EntriesBuilder().finish();
      const { inputs, result } = await loadIfChanged(last?.notes, occasion, function* (files) {
        const text = yield* files.read(path, MAX_FILE_BYTES);
        return yield* parseHosts(text, previous, path, log);
      });
      const problem = newProblem(inputs, last?.notes);
      if (problem && inputs.failure instanceof MemoryShortage) log.error(`cannot load ${path}: ${problem}`);
      else if (problem) log.warning(isMissingFile(inputs.failure) ? `File does not exist: ${path}` : problem);
      const modifiedMs = result && statSync(path, { throwIfNoEntry: false })?.mtimeMs;
      if (modifiedMs !== undefined) occasion.whenServing(showTime.bind(undefined, modifiedMs));
      return { data: result && !isSameTable(result.table, previous.table) ? result : previous, notes: inputs };
    },
  });
}

/**
 * Skips bad lines, as every reader of hosts files does. But a slip must not take a name away from a running server:
 * a name that only a bad line mentions keeps its `previous` entries, and all do if the file has only bad lines.
 */
export function* parseHosts(text: Buffer, previous: HostEntries, path: string, log: Logger): Steps<HostEntries> {
  const entries = new EntriesBuilder();
  const before = new Table(previous.table);
  const spoiled = new TableBuilder();
  let faults = 0;
  yield* readWords(text, {
    word(word) {
      const name = entries.word(word) || before.isEmpty ? undefined : readHostName(word);
      if (name && before.find(name)) spoiled.add(name);
    },
    endLine(line) {
      const problem = entries.endLine();
      if (problem && ++faults <= MAX_LOGGED_FAULTS) log.warning(`${path}:${line}: ${problem}, and is skipped`);
    },
  });
  if (faults > MAX_LOGGED_FAULTS) log.warning(`${path} has ${faults - MAX_LOGGED_FAULTS} more bad lines`);
  if (faults > 0 && entries.isEmpty) return previous;
  for (const key of spoiled.keys()) {
    const name = spoiled.keyAt(key) as LowerName;
    if (!entries.table.find(name)) yield* carryOver(name, before, entries);
    yield;
  }
  return entries.finish();
}

function* carryOver(name: LowerName, from: Table, to: EntriesBuilder): Steps {
  for (const list of from.lists(from.find(name))) {
    for (let value = from.first(list); value; value = from.next(list, value)) {
      to.add(name, from.valueAt(value) as Ip);
      yield;
    }
  }
}
