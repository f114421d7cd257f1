export interface CommandLine {
  readonly command?: readonly string[];
  readonly args?: readonly string[];
}

/** The value that a container's program gets for a flag, by Go's rules: one dash or two, and the last wins. */
export function flagValue({ command = [], args = [] }: CommandLine, flag: string): string | undefined {
  // Splitting also finds the flags of a command that a shell runs.
  const words = [...command, ...args].flatMap((word) => word.split(/[\s=]+/));
  const index = words.findLastIndex((word) => word === `-${flag}` || word === `--${flag}`);
  return index < 0 ? undefined : words[index + 1];
}
