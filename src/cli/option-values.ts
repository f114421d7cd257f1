// Readers of the values that several commands take.
import { InvalidArgumentError } from "commander";
import { parsePort } from "../corefile/keys.ts";
import { formatName, lowerName, tryParseName } from "../dns/name.ts";
import { NAMESPACE_NAME } from "../kube/resources.ts";
import { parseDuration } from "../text/duration.ts";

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

/** In milliseconds. */
export function readDuration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined || ms <= 0) throw new InvalidArgumentError("Write a duration like 30s or 2m.");
  return ms;
}

export function readCount(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Use a whole number, 1 or more.");
}

/** Gives it in lower case, with the final dot. */
export function readName(text: string): string {
  const name = text !== "" && tryParseName(text);
  if (!name) throw new InvalidArgumentError("Give a domain name, such as example.com.");
  if (text.includes("://")) throw new InvalidArgumentError("Leave out the scheme, the port and the path.");
  return formatName(lowerName(name));
}
