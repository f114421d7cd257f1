import { readArguments, readClients } from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import type { Line, Position, Token } from "../../corefile/syntax.ts";
import type { Subnet } from "../../dns/ip.ts";
import { NAMESPACE_NAME } from "../../kube/resources.ts";
import { isLabelKey } from "../../kube/selector.ts";
import { quote } from "../../text/printable.ts";

export interface IsolationOptions {
  readonly at: Position;
  /** Empty if each Namespace stands alone. */
  readonly label: string;
  readonly shared: readonly string[];
  readonly trusted: readonly Subnet[];
}

/** Takes the lines `isolate`, `isolate_shared` and `isolate_trusted`, in any order. Undefined if there are none. */
export function readIsolation(lines: readonly Line[], knowsPods: boolean): IsolationOptions | undefined {
  const [first] = lines;
  if (!first) return undefined;
  const named = (option: string): Line[] => lines.filter(({ name }) => name.text === option);
  const argumentsOf = (option: string): Token[] => named(option).flatMap((line) => readArguments(line, { min: 1 }));
  const [line, again] = named("isolate");
  // Whoever wrote it believes that tenants are kept apart, so a warning would not do.
  if (!line) throw new ConfigError(first.name, `${first.name.text} needs isolate`, 'add the line "isolate"');
  if (again) throw new ConfigError(again.name, "isolate can be given only once", "remove one");
  if (!knowsPods) throw new ConfigError(line.name, "isolate needs to know the Pods", 'write "pods verified"');
  const [label] = readArguments(line, { max: 1 });
  if (label && !isLabelKey(label.text)) {
    throw new ConfigError(
      label,
      `${quote(label.text)} is not the key of a label`,
      'write one like "example.com/tenant"',
    );
  }
  const shared = argumentsOf("isolate_shared").map(readNamespace);
  return {
    at: line.name,
    label: label?.text ?? "",
    shared: shared.length > 0 ? shared : ["kube-system"],
    trusted: argumentsOf("isolate_trusted").map(readClients),
  };
}

function readNamespace(token: Token): string {
  const name = token.text.toLowerCase();
  if (NAMESPACE_NAME.test(name)) return name;
  throw new ConfigError(
    token,
    `${quote(token.text)} is not a Namespace`,
    "write whole names, with spaces between them",
  );
}
