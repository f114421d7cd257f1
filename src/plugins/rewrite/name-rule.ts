import { readArguments, readChoice } from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import type { Token } from "../../corefile/syntax.ts";
import { RecordType } from "../../dns/codes.ts";
import { isWithin, type LowerName, lowerName, MAX_NAME_BYTES, type Name } from "../../dns/name.ts";
import { type ResourceRecord, targetOf, withOwner, withTarget } from "../../dns/record.ts";
import { isTurnOver, nextTurn } from "../../scheduling/turns.ts";
import { quote } from "../../text/printable.ts";
import { type Rename, readMatchKind, readRename } from "./patterns.ts";
import type { Edit, RewriteRule, RuleReader, RuleScope } from "./rule.ts";

type RecordEdit = (record: ResourceRecord) => ResourceRecord;

const { CNAME, DNAME, SRV, MX, NS, PTR, NAPTR, SOA } = RecordType;
const TYPES_WITH_VALUE = new Set<number>([CNAME, DNAME, SRV, MX, NS, PTR, NAPTR, SOA]);

/** `name [MATCH] FROM TO [ANSWER…]` */
export const readNameRule: RuleReader = async (line, scope) => {
  const words = readArguments(line, { min: 2 });
  if (words[2]?.text.toLowerCase() === "answer" && !/^(exact|prefix|suffix|substring|regex)$/i.test(words[0].text)) {
    throw new ConfigError(words[2], "a rule with an answer must say how it matches", 'write "exact" before its names');
  }
  const kind = readMatchKind(words.length > 2 ? words.shift() : undefined);
  const [from, to, ...answerWords] = words;
  const rename = await readRename(kind, [from, to], scope);
  const { isAutomatic, renamesOwners, edits } = await readAnswers(answerWords, scope);
  const swapsSuffix = isAutomatic && kind === "suffix";
  if (swapsSuffix) edits.push(everywhere(await readRename(kind, [to, from], scope)));
  const movesBack = kind === "exact" || (isAutomatic && !swapsSuffix);
  const fixedEdit = edits.length > 0 ? editRecords(edits) : undefined;

  const rule: RewriteRule = (query) => {
    const name = rename(query.name);
    if (typeof name !== "string") return name;
    const edit = movesBack ? editRecords([...edits, everywhere(move(name, query.name))]) : fixedEdit;
    return { query: query.withName(name), edit };
  };
  return {
    rule,
    match: { kind, pattern: from, replacement: to },
    restoresOwners: movesBack || swapsSuffix || renamesOwners,
  };
};

interface AnswerChanges {
  readonly isAutomatic: boolean;
  readonly renamesOwners: boolean;
  /** In the order in which they apply, which is the reverse of how they are written. */
  readonly edits: RecordEdit[];
}

async function readAnswers(words: Token[], scope: RuleScope): Promise<AnswerChanges> {
  const edits: RecordEdit[] = [];
  const seen = new Set<string>();
  for (let word = words.shift(); word; word = words.shift()) {
    const isKeyword = word.text.toLowerCase() === "answer";
    if (!isKeyword && seen.size === 0) {
      const suggestion = 'start changes to the reply with "answer", or give this a rewrite of its own';
      throw new ConfigError(word, `${quote(word.text)} follows a complete rule`, suggestion);
    }
    const partWord = isKeyword ? words.shift() : word;
    if (!partWord) throw new ConfigError(word, 'nothing follows "answer"', 'add "auto", "name" or "value"');
    const part = readChoice(partWord, ["auto", "name", "value"], { ignoreCase: true });
    seen.add(part);
    if (seen.has("auto") && seen.has("name")) {
      throw new ConfigError(partWord, '"answer auto" and "answer name" both change owners', "keep one of them");
    }
    if (part === "auto") continue;
    const [pattern, to] = readArguments({ name: partWord, args: words.splice(0, 2) }, { min: 2 });
    const rename = await readRename("regex", [pattern, to], scope);
    edits.unshift((record) => (part === "name" ? renameOwner : renameValue)(record, rename));
    if (isTurnOver()) await nextTurn(scope.block.signal);
  }
  return { isAutomatic: seen.has("auto"), renamesOwners: seen.has("name"), edits };
}

function editRecords(edits: readonly RecordEdit[]): Edit {
  const editRecord: RecordEdit = (record) => edits.reduce((edited, edit) => edit(edited), record);
  return (reply) => reply.mapRecords(editRecord);
}

/** Takes `from`, and the names below it, to `to`. */
function move(from: LowerName, to: LowerName): Rename {
  return (name) => {
    if (name === from) return to;
    const fits = name.length - from.length + to.length <= MAX_NAME_BYTES;
    return fits && isWithin(name, from) ? ((name.slice(0, -from.length) + to) as LowerName) : undefined;
  };
}

function everywhere(rename: Rename): RecordEdit {
  return (record) => renameValue(renameOwner(record, rename), rename);
}

function renameOwner(record: ResourceRecord, rename: Rename): ResourceRecord {
  const owner = rename(lowerName(record.name));
  return typeof owner === "string" ? withOwner(record, owner) : record;
}

function renameValue(record: ResourceRecord, rename: Rename): ResourceRecord {
  if (!TYPES_WITH_VALUE.has(record.type)) return record;
  const target = rename(lowerName(targetOf(record) as Name));
  return typeof target === "string" ? withTarget(record, target) : record;
}
