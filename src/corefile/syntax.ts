export interface Position {
  readonly file: string;
  readonly line: number;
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
  /** The rule under which `portolan check` reports it. A warning without one is for the server's log alone. */
  readonly rule?: string;
}

/** A Corefile after its imports and variables have been expanded. Plain data, so that threads can share it. */
export interface Corefile {
  readonly blocks: readonly ServerBlock[];
  readonly warnings: readonly Complaint[];
}

/** The directive as one string that does not depend on layout, comments or the file that held it. */
export function fingerprint({ name, args, options }: Directive): string {
  const words = (line: Line): string[] => [line.name, ...line.args].map(({ text }) => text);
  return JSON.stringify([{ name, args }, ...options].map(words));
}
