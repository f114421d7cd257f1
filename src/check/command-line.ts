// How our image would run a container's `command` and `args`.
import { resolve } from "node:path";
import { expand } from "../installation/container-env.ts";
import { isServerProgram, type ServerContainer } from "../installation/servers.ts";
import type { FieldPath } from "../manifests/yaml.ts";
import { InputError } from "../text/input-error.ts";

/** The server's own reader of its flags. Throws an InputError. */
export type FlagReader = (args: readonly string[]) => ServerFlags;

export interface ServerFlags {
  readonly conf: string | undefined;
  readonly load: readonly string[];
  readonly version: boolean;
  readonly plugins: boolean;
  readonly help: boolean;
}

/** A flag and the words after it. */
export interface Argument {
  readonly words: readonly string[];
  /** Within the container. */
  readonly path: FieldPath;
  /** What the server makes of it. Undefined if a word holds a variable that only the Pod knows. */
  readonly reading: ServerFlags | InputError | undefined;
}

/** All that the Dockerfile puts in the image. Its base has no programs, and so no shell. */
const PORTOLAN = ["/usr/local/bin/portolan", "/opt/portolan/bin/portolan.js"];
const NODE = "/usr/local/bin/node";
const PATH = "/usr/local/bin";

/** Whether the image has the program, or a volume may. */
export function mayRun(program: string, server: ServerContainer): boolean {
  const path = pathOf(program, server);
  return [...PORTOLAN, NODE].includes(path) || program.includes("$(") || server.files.isMounted(path);
}

/** The arguments that reach the server. Undefined if the command is another program, which may do anything with them. */
export function serverArguments(server: ServerContainer, readFlags: FlagReader): Argument[] | undefined {
  const { command, args } = server.container;
  const words = [
    ...command.map((text, at) => ({ text, path: ["command", at] })),
    ...args.map((text, at) => ({ text, path: ["args", at] })),
  ];
  const isServer = ({ text }: { text: string }): boolean => PORTOLAN.includes(pathOf(text, server));
  const program = command[0] ?? "";
  const isNode = pathOf(program, server) === NODE;
  let start = command.length === 0 ? 0 : isNode ? words.findIndex(isServer) + 1 : 1;
  const isOurs = command.length === 0 || (isNode ? start > 0 : isServerProgram(program));
  if (!isOurs) return undefined;
  if (words[start]?.text === "trial") start = words.findIndex(({ text }) => text === "--") + 1 || words.length;

  const groups: { texts: string[]; path: FieldPath }[] = [];
  for (const { text, path } of words.slice(start)) {
    const last = groups.at(-1);
    if (last && !/^-./.test(text)) last.texts.push(text);
    else groups.push({ texts: [text], path });
  }
  return groups.map(({ texts, path }) => {
    const expanded = texts.map((text) => expand(text, server));
    const isKnown = expanded.every((text) => text !== undefined);
    return { words: isKnown ? expanded : texts, path, reading: isKnown ? read(expanded, readFlags) : undefined };
  });
}

export function flagsOf({ reading }: Argument): ServerFlags | undefined {
  return reading instanceof InputError ? undefined : reading;
}

/** The server stops at its first bad flag, so each is given to it alone. */
function read(words: readonly string[], readFlags: FlagReader): ServerFlags | InputError {
  try {
    return readFlags(words);
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

function pathOf(program: string, { container }: ServerContainer): string {
  return program.includes("/") ? resolve("/", container.workingDir, program) : `${PATH}/${program}`;
}
