import { readInteger, readIp, readName } from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import type { Token } from "../../corefile/syntax.ts";
import { uint8 } from "../../dns/bytes.ts";
import { parseIp } from "../../dns/ip.ts";
import { type LowerName, lowerName } from "../../dns/name.ts";
import type { ResourceRecord } from "../../dns/record.ts";
import { type Inputs, loadIfChanged, newProblem } from "../../files/inputs.ts";
import { isMissingFile } from "../../files/read.ts";
import { readWords } from "../../files/words.ts";
import type { Steps } from "../../scheduling/turns.ts";
import type { BuiltInContext } from "../../server/context.ts";
import { TableBuilder } from "../../tables/builder.ts";
import { isSameTable, Table, type TableBytes } from "../../tables/table.ts";
import { MIB } from "../../text/numbers.ts";

const MAX_FILE_BYTES = 4 * MIB;
/** The only tag. A key is a name and then an address. */
const WEIGHT = 0;

/** Gives each address record its weight, by the last version of the file that could be read. */
export async function followWeights(
  file: string,
  reloadMs: number,
  context: BuiltInContext,
): Promise<(address: ResourceRecord) => number> {
  const path = context.resolvePath(file);
  const weights = await context.follow<Table, TableBytes, Inputs>({
    key: path,
    intervalMs: reloadMs,
    open: (bytes) => new Table(bytes),
    async read(last, occasion) {
      const { inputs, result } = await loadIfChanged(last?.notes, occasion, function* (files) {
        return yield* parseWeights(yield* files.read(path, MAX_FILE_BYTES), path);
      });
      const { failure } = inputs;
      if (failure && occasion.isLoad && (reloadMs === 0 || !isMissingFile(failure))) throw failure;
      const problem = newProblem(inputs, last?.notes);
      if (problem && last) context.log.error(problem);
      else if (problem) context.log.warning(`${problem}; all addresses weigh the same until it appears`);
      const previous = last?.data ?? new TableBuilder().finish();
      return { data: result && !isSameTable(result, previous) ? result : previous, notes: inputs };
    },
  });
  return ({ name, data }) => {
    const table = weights.value;
    const weight = table.last(table.list(table.find(lowerName(name) + data), WEIGHT));
    return weight ? table.valueAt(weight).charCodeAt(0) : 1;
  };
}

export function* parseWeights(text: Buffer, file: string): Steps<TableBytes> {
  const weights = new TableBuilder();
  const words: Token[] = [];
  let name: LowerName | undefined;
  yield* readWords(text, {
    word(text, line) {
      if (words.push({ file, line, text }) <= 2) return;
      throw new ConfigError({ file, line }, "the line has more than two words", 'write a name, or "ADDRESS WEIGHT"');
    },
    endLine() {
      const [first, weight] = words.splice(0) as [Token, Token?];
      if (weight) {
        if (!name) throw new ConfigError(first, "this weight belongs to no name", "put the name on a line above it");
        weights.append(weights.add(name + readIp(first)), WEIGHT, uint8(readInteger(weight, { min: 1, max: 255 })));
      } else {
        if (parseIp(first.text)) throw new ConfigError(first, `${first.text} has no weight`, "add one from 1 to 255");
        name = lowerName(readName(first));
      }
    },
  });
  return weights.finish();
}
