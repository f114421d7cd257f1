// Readers of the values that several commands take.
import { InvalidArgumentError } from "commander";
import { parsePort } from "../corefile/keys.ts";
import { NAMESPACE_NAME } from "../kube/resources.ts";

export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function readPort(text: string): number {
  const port = parsePort(text);
  if (port === undefined) throw new InvalidArgumentError("Use a number from 1 to 65535.");
  return port;
}

export function readNamespace(text: string): string {
  if (NAMESPACE_NAME.test(text)) return text;
  throw new InvalidArgumentError('Use lower-case letters, digits and "-".');
}
