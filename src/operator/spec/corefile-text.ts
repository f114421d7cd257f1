// `extraDirectives` and `extraServerBlocks`. Each is parsed with a marker after it, as it will stand in the Corefile:
// if the marker comes out in its place, the text has closed all that it opened, and nothing else.
import { complaintsOf } from "../../corefile/config-error.ts";
import type { ImportFiles } from "../../corefile/files.ts";
import { readKey, readZone } from "../../corefile/keys.ts";
import { parseCorefile } from "../../corefile/parse.ts";
import type { Complaint, ServerBlock, Token } from "../../corefile/syntax.ts";
import { isLoopback, parseSocketAddress } from "../../dns/ip.ts";
import type { LowerName } from "../../dns/name.ts";
import { quote } from "../../text/printable.ts";
import { DNS_PORT, SERVICE_PORT } from "../names.ts";
import { SpecError } from "./shape.ts";

export interface ExtraDirectives {
  readonly lines: readonly string[];
  readonly plugins: ReadonlySet<string>;
  /** The zones of its `forward` directives. */
  readonly forwarded: readonly LowerName[];
}

export interface ExtraBlocks {
  /** With every key on the port of the DNS Pods. */
  readonly lines: readonly string[];
  readonly zones: readonly LowerName[];
}

const MARKER = "end-of-text";
const VARIABLE = /\{\$[^{}]+\}|\{%[^{}%]+%\}/;
const NO_FILES: ImportFiles = { read: () => undefined, list: () => [] };

export function readExtraDirectives(text: string, isAdopting: boolean): ExtraDirectives {
  const field = "spec.extraDirectives";
  const lines = linesOf(text, field);
  const { blocks, complaint } = parse([". {", ...lines, MARKER, "}"], -1);
  const directives = blocks[0]?.directives ?? [];
  if (complaint && complaint.at.line >= 1 && complaint.at.line <= lines.length) throw refusal(field, complaint);
  if (complaint || blocks.length !== 1 || directives.at(-1)?.name.line !== lines.length + 2) throw unbalanced(field);
  if (isAdopting) refuseOwnPort(blocks, field, -1);
  const froms = directives.flatMap(({ name, args }) => (name.text === "forward" ? args.slice(0, 1) : []));
  const forwarded = froms.flatMap((from) => reading(field, () => readZone(from)));
  return { lines, plugins: new Set(directives.map(({ name }) => name.text)), forwarded };
}

export function readExtraBlocks(text: string, isAdopting: boolean, isIsolating: boolean): ExtraBlocks {
  const field = "spec.extraServerBlocks";
  const lines = linesOf(text, field);
  const { blocks, complaint } = parse([...lines, `${MARKER} {`, "}"], 0);
  if (complaint && complaint.at.line <= lines.length) throw refusal(field, complaint);
  if (complaint || blocks.at(-1)?.keys[0]?.line !== lines.length + 1) throw unbalanced(field);
  if (isAdopting) refuseOwnPort(blocks, field, 0);
  if (isIsolating) refuseUnisolated(blocks, field);
  const keys = blocks.slice(0, -1).flatMap((block) => block.keys);
  const zones = keys.flatMap((key) => zonesOf(key, field));
  const places = new Set(keys.map(({ line, text }) => `${line} ${text}`));
  const moved = lines.map((line, index) => {
    let isInKeys = true;
    return line.replace(/[^\s"#]+/g, (word) => {
      const key = word.replace(/,$/, "");
      isInKeys &&= word !== "{";
      return isInKeys && places.has(`${index + 1} ${key}`) ? onPodPort(key) + word.slice(key.length) : word;
    });
  });
  return { lines: moved, zones };
}

function linesOf(text: string, field: string): string[] {
  const clean = text.replace(/^\uFEFF/, "").trimEnd();
  const lines = clean ? clean.split(/\r\n?|\n/) : [];
  // The operator would check one Corefile, and the Pods would read another.
  const variable = VARIABLE.exec(lines.join("\n").replace(/^\s*#[^"\n]*$/gm, ""))?.[0];
  if (variable) throw new SpecError(field, `${quote(variable)} is a variable, and the DNS Pods have none of yours`);
  return lines;
}

/** `shift` turns a line of the whole into a line of the user's text. Here the parser's warnings are faults too. */
function parse(lines: readonly string[], shift: number): { blocks: readonly ServerBlock[]; complaint?: Complaint } {
  const shifted = (found: Complaint): Complaint => ({ ...found, at: { ...found.at, line: found.at.line + shift } });
  try {
    const { blocks, warnings } = parseCorefile(lines.join("\n"), "text", { files: NO_FILES });
    return warnings[0] ? { blocks, complaint: shifted(warnings[0]) } : { blocks };
  } catch (error) {
    return { blocks: [], complaint: shifted(complaintsOf(error)[0] as Complaint) };
  }
}

function zonesOf(key: Token, field: string): LowerName[] {
  const served = reading(field, () => readKey(key, DNS_PORT));
  if (served.every(({ scheme, port }) => scheme === "dns" && (port === DNS_PORT || port === SERVICE_PORT))) {
    return served.map(({ zone }) => zone);
  }
  const problem = `the Service leads no query to ${quote(key.text)}`;
  throw refusal(field, { at: key, problem, suggestion: "write the zone alone" });
}

/** Behind an adopted Service the Pods listen on its port, so nothing would answer. The canary cannot see that. */
function refuseOwnPort(blocks: readonly ServerBlock[], field: string, shift: number): void {
  const forwards = blocks.flatMap(({ directives }) => directives).filter(({ name }) => name.text === "forward");
  for (const { text, line } of forwards.flatMap(({ args }) => args)) {
    const upstream = parseSocketAddress(text.replace(/^dns:\/\//, ""), SERVICE_PORT);
    if (upstream?.port !== DNS_PORT || !isLoopback(upstream.address)) continue;
    const problem = `behind an adopted Service the Pods do not listen on ${quote(text)}`;
    throw new SpecError(field, `line ${line + shift}: ${problem}; name the Service's address`);
  }
}

function refuseUnisolated(blocks: readonly ServerBlock[], field: string): void {
  for (const { name, options } of blocks.flatMap(({ directives }) => directives)) {
    if (name.text !== "kubernetes" || options.some((option) => option.name.text === "isolate")) continue;
    const problem = "this kubernetes would show the Namespaces that spec.isolate hides";
    throw refusal(field, { at: name, problem, suggestion: "give it the isolate lines too" });
  }
}

function onPodPort(key: string): string {
  return `${key.replace(/:\d+$/, "")}:${DNS_PORT}`;
}

function reading<Value>(field: string, read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw refusal(field, complaintsOf(error)[0] as Complaint);
  }
}

function refusal(field: string, { at, problem, suggestion }: Complaint): SpecError {
  return new SpecError(field, `line ${at.line}: ${problem}; ${suggestion}`);
}

function unbalanced(field: string): SpecError {
  return new SpecError(field, "its braces do not match; it must close each block that it opens, and no other");
}
