import { basename } from "node:path";
import { complaintsOf } from "../corefile/config-error.ts";
import type { ImportFiles } from "../corefile/files.ts";
import { JoinedBraceError, parseCorefile } from "../corefile/parse.ts";
import type { Complaint, Corefile, Position } from "../corefile/syntax.ts";
import type { Environment } from "../text/environment.ts";
import { closest } from "../text/suggest.ts";

/** A Corefile, and as much as is known of the place where it will run. */
export interface OfflineCorefile {
  readonly text: string;
  readonly file: string;
  readonly files: ImportFiles;
  readonly env: Environment;
  /** Whether a file that `files` lacks may still exist in the Pod. */
  mayExist(file: string): boolean;
  /** Whether a variable that `env` lacks may still be set in the Pod. */
  mayBeSet(variable: string): boolean;
}

export interface Parsed {
  /** Undefined after a fault in its structure that leaves the rest in doubt. */
  readonly corefile: Corefile | undefined;
  readonly errors: readonly Complaint[];
  /** Imported files that only the Pod has. */
  readonly unseenFiles: readonly string[];
  /** A variable on this line whose value only the Pod knows. */
  unknownVariableAt(at: Position): string | undefined;
}

const MAX_REPAIRS = 100;
const JOINED_BRACE = /^([^#]*[^\s#])\{(?=\s*(#|$))/;
const VARIABLE = /\{\$([^{}]+)\}|\{%([^{}%]+)%\}/g;

/** Unlike the server, this goes on past a joined brace, and past an import that only the Pod can satisfy. */
export function parseOffline({ text, file, files, env, mayExist, mayBeSet }: OfflineCorefile): Parsed {
  const linesByFile = new Map([[file, text.split("\n")]]);
  const unseenFiles = new Set<string>();
  const snippets = Array.from(text.matchAll(/^[ \t]*\((\S+)\)/gm), ([, name]) => name as string);

  const read = (path: string): string | undefined => {
    const content = linesByFile.get(path)?.join("\n") ?? files.read(path);
    if (content !== undefined) {
      linesByFile.set(path, content.split("\n"));
      return content;
    }
    const looksLikeSnippet = !basename(path).includes(".") && closest(basename(path), snippets) !== undefined;
    if (looksLikeSnippet || !mayExist(path)) return undefined;
    unseenFiles.add(path);
    return "";
  };
  const repair = ({ at }: Complaint): boolean => {
    const lines = linesByFile.get(at.file) ?? [];
    const line = lines[at.line - 1] ?? "";
    if (!JOINED_BRACE.test(line)) return false;
    lines[at.line - 1] = line.replace(JOINED_BRACE, "$1 {");
    return true;
  };
  const unknownVariableAt = (at: Position): string | undefined => {
    const line = linesByFile.get(at.file)?.[at.line - 1]?.replace(/(^|\s)#.*/, "") ?? "";
    const names = Array.from(line.matchAll(VARIABLE), ([, unix, windows]) => (unix ?? windows) as string);
    return names.find((name) => env[name] === undefined && mayBeSet(name));
  };

  const errors: Complaint[] = [];
  let corefile: Corefile | undefined;
  while (!corefile && errors.length < MAX_REPAIRS) {
    try {
      corefile = parseCorefile(read(file) ?? text, file, {
        env,
        files: { read, list: (folder) => files.list(folder) },
      });
    } catch (error) {
      errors.push(...complaintsOf(error));
      if (!(error instanceof JoinedBraceError && error.complaints.every(repair))) break;
    }
  }
  return { corefile, errors, unseenFiles: [...unseenFiles], unknownVariableAt };
}
