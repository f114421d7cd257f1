export interface Position {
  readonly file: string;
  readonly line: number;
}

export function formatPosition({ file, line }: Position): string {
  return `${file}:${line}`;
}

export interface Token extends Position {
  readonly text: string;
}

/** A word and its arguments: a directive, or one option in a directive's braces. */
export interface Line {
  readonly name: Token;
  readonly args: readonly Token[];
}

export interface Directive extends Line {
  readonly options: readonly Line[];
}

export interface ServerBlock {
  readonly keys: readonly Token[];
  readonly directives: readonly Directive[];
}

/** Something wrong with a configuration, where it is and what to do about it. */
export interface Complaint {
  readonly at: Position;
  readonly problem: string;
  readonly suggestion: string;
  /** The rule under which `portolan check` reports it. Without one, that is "syntax", and the log names none. */
  readonly rule?: string;
}

/** A Corefile after its imports and variables have been expanded. Plain data, so that threads can share it. */
export interface Corefile {
  readonly blocks: readonly ServerBlock[];
  readonly warnings: readonly Complaint[];
  /** The file as it was read, without what it imports. Only a server's main thread has it. */
  readonly text?: string;
}
