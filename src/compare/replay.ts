// The questions in a server's log, in what `tail -o json` prints, or in a list of `NAME TYPE` lines.

import { RecordType, TYPES } from "../dns/codes.ts";
import { parseIp } from "../dns/ip.ts";
import { type Name, tryParseName } from "../dns/name.ts";
import { reverseName } from "../dns/reverse.ts";
import { readText, STANDARD_INPUT } from "../files/read.ts";
import { NOT_LOOKED_UP } from "../pod/lookup/resolver.ts";
import { InputError } from "../text/input-error.ts";
import { formatCount, MIB } from "../text/numbers.ts";
import { printable, quote } from "../text/printable.ts";
import { closest } from "../text/suggest.ts";
import type { Questions } from "./questions.ts";

interface Written {
  readonly name: string;
  readonly type: string;
  readonly class?: string;
}

const MAX_REPLAY_BYTES = 128 * MIB;
/** As in `"A IN example.org. udp 29 false 512"`, with anything before it: a level, a time, kubectl's prefix. */
const LOGGED_QUERY = /"(\w+)\s(\w+)\s((?:[^\s\\]|\\.){1,1024}?)\s(?:udp|tcp)\s\d+\s/;
const LOG_LINE = /\[(?:DEBUG|INFO|WARNING|ERROR|FATAL)\]|"level": ?"/;
const LISTED_QUERY = /^([\w*\\.:/-]+)(?:\s+IN(?=\s))?(?:\s+(\S+))?$/i;

/** In a log, lines that are no queries are passed over. In a list they are faults. `-` is standard input. */
export function addReplayed(path: string, questions: Questions, warn: (text: string) => void): void {
  const file = path === "-" ? "standard input" : printable(path);
  const text = readText(path === "-" ? STANDARD_INPUT : path, MAX_REPLAY_BYTES);
  const isLog = LOG_LINE.test(text) || LOGGED_QUERY.test(text);
  let [number, found, leftOut] = [0, 0, 0];
  for (const [, whole = ""] of text.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    number++;
    const line = whole.trim();
    if (line === "" || /^[#;]/.test(line)) continue;
    const written = fromJson(line) ?? fromLog(line) ?? fromList(line, isLog);
    const question = written ? read(written) : "expected a name and a type, as in: example.org A";
    if (typeof question === "string") {
      if (!isLog) throw new InputError(`${file}:${number}: ${question}`);
      if (written) leftOut++;
      continue;
    }
    found++;
    if (isSafeToAsk(question, written?.class)) questions.add(question.name, question.type);
    else leftOut++;
  }
  if (found === 0) {
    const advice = isLog ? 'add "log" to the Corefile, in its default format' : "write a name and a type on each line";
    throw new InputError(`${file} holds no queries; ${advice}`);
  }
  if (leftOut > 0) warn(`${file}: left out ${formatCount(leftOut)} of its queries, which are not lookups of class IN`);
}

function fromJson(line: string): Written | undefined {
  if (!line.endsWith("}")) return undefined;
  try {
    const { name, type } = JSON.parse(line.slice(line.indexOf("{")));
    return typeof name === "string" && typeof type === "string" ? { name, type } : undefined;
  } catch {
    return undefined;
  }
}

function fromLog(line: string): Written | undefined {
  const [, type, recordClass, name] = LOGGED_QUERY.exec(line) ?? [];
  return name && type && recordClass ? { name, type, class: recordClass } : undefined;
}

/** Among a log's lines, only a name with a type is taken for a query. */
function fromList(line: string, isLog: boolean): Written | undefined {
  const [, name, type] = LISTED_QUERY.exec(line.replace(/\s[#;].*/s, "").trimEnd()) ?? [];
  if (isLog && TYPES.parse(type ?? "") === undefined) return undefined;
  return name ? { name, type: type ?? (parseIp(name) ? "PTR" : "A") } : undefined;
}

/** Or else what is wrong. */
function read(written: Written): { name: Name; type: number } | string {
  const type = TYPES.parse(written.type);
  if (type === undefined) {
    const guess = closest(written.type, TYPES.known);
    return `${quote(written.type)} is not a type of record; ${guess ? `did you mean ${guess}?` : "write the name first"}`;
  }
  const address = type === RecordType.PTR ? parseIp(written.name) : undefined;
  const name = address ? reverseName(address) : tryParseName(written.name);
  return name ? { name, type } : `${quote(written.name)} is not a domain name`;
}

/** A server that has just started ends itself if it sees the probe of its own `loop` plugin again. */
function isSafeToAsk({ name, type }: { name: Name; type: number }, recordClass = "IN"): boolean {
  const isLoopProbe = type === RecordType.HINFO && /^.\d+.\d+/s.test(name);
  return recordClass === "IN" && !isLoopProbe && !NOT_LOOKED_UP.includes(type);
}
