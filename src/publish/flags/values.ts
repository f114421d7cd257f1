// The types of the flags' values.

import { constants } from "node:buffer";
import { isIP } from "node:net";
import { type HostPort, MAX_DURATION_MS, parseHostPort } from "../../corefile/arguments.ts";
import { TYPES } from "../../dns/codes.ts";
import { parseSubnet, type Subnet } from "../../dns/ip.ts";
import { tryParseName } from "../../dns/name.ts";
import { MAX_TTL } from "../../dns/record-text.ts";
import { parseEndpoint } from "../../kube/credentials.ts";
import { NAMESPACE_NAME } from "../../kube/resources.ts";
import { parseSelector, type Selector } from "../../kube/selector.ts";
import { parseDuration } from "../../text/duration.ts";
import { InputError } from "../../text/input-error.ts";
import { suggest } from "../../text/suggest.ts";
import { canonicalName, nameProblem } from "../names.ts";
import { targetProblem, typeOfTarget } from "../targets.ts";

export interface ValueType<Value> {
  /** Stands for the value in the help. */
  readonly placeholder: string;
  /** Whether messages must not show the value. */
  readonly isSecret?: boolean;
  /** The text is trimmed, and not empty. Throws an InputError that says what to write instead. */
  read(text: string): Value;
}

const MAX_INT32 = 2 ** 31 - 1;

export function refuse(advice: string): never {
  throw new InputError(advice);
}

/** `parse` gives undefined for what it does not take. */
function parsed<Value>(
  placeholder: string,
  advice: string,
  parse: (text: string) => Value | undefined,
): ValueType<Value> {
  return { placeholder, read: (text) => parse(text) ?? refuse(advice) };
}

function matching(placeholder: string, pattern: RegExp, advice: string): ValueType<string> {
  return parsed(placeholder, advice, (text) => (pattern.test(text) ? text : undefined));
}

export function anyText(placeholder: string): ValueType<string> {
  return { placeholder, read: (text) => text };
}

export function secret<Value>(type: ValueType<Value>): ValueType<Value> {
  return { ...type, isSecret: true };
}

interface ChoiceOptions<Choice> {
  /** Other words for a choice, in lower case. */
  readonly synonyms?: Readonly<Record<string, Choice>>;
  /** In place of a guess at what was meant. */
  readonly advice?: string;
}

/** In any letter case. */
export function choice<const Choice extends string>(
  choices: readonly Choice[],
  { synonyms = {}, advice }: ChoiceOptions<NoInfer<Choice>> = {},
): ValueType<Choice> {
  const byWord = new Map([...choices.map((word) => [word.toLowerCase(), word] as const), ...Object.entries(synonyms)]);
  const adviceOn = (text: string): string =>
    text.includes(",")
      ? "commas do not split a value; repeat a flag that takes several"
      : (advice ?? suggest(text, choices));
  return { placeholder: choices.join("|"), read: (text) => byWord.get(text.toLowerCase()) ?? refuse(adviceOn(text)) };
}

export const BOOLEAN: ValueType<boolean> = parsed("BOOLEAN", "use true or false", (text) =>
  /^(1|t|true)$/i.test(text) ? true : /^(0|f|false)$/i.test(text) ? false : undefined,
);

export function integer(min: number, max = MAX_INT32): ValueType<number> {
  return parsed("N", `write a whole number from ${min} to ${max}`, (text) =>
    /^\+?\d+$/.test(text) && +text >= min && +text <= max ? +text : undefined,
  );
}

function readMs(text: string): number {
  const ms = parseDuration(text) ?? refuse("write a duration with its unit, like 30s or 1h30m");
  return ms < 0 ? refuse("a duration cannot be negative") : ms;
}

/** In whole milliseconds. More than a timer can wait, which is 24 days, means that long. */
export const DURATION: ValueType<number> = {
  placeholder: "DURATION",
  read: (text) => Math.min(Math.ceil(readMs(text)), MAX_DURATION_MS),
};

export const INTERVAL: ValueType<number> = {
  ...DURATION,
  read: (text) => DURATION.read(text) || refuse("it must be more than zero"),
};

/** In whole seconds. */
export const TTL: ValueType<number> = {
  ...DURATION,
  read(text) {
    const seconds = Math.floor(readMs(text) / 1000);
    return seconds <= MAX_TTL ? seconds : refuse(`a TTL is at most ${MAX_TTL}s`);
  },
};

/** Zero asks for no limit, and gets the length of the longest string. */
export const BYTES: ValueType<number> = parsed("BYTES", "write a number of bytes, like 1048576 or 32MiB", (text) => {
  const [, digits, unit] = /^(\d+)\s*(?:([KMG])iB?|B)?$/.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const bytes = Number(digits) * 1024 ** (unit ? "KMG".indexOf(unit) + 1 : 0);
  return Math.min(bytes || Infinity, constants.MAX_STRING_LENGTH);
});

export const NAMESPACE = matching("NAME", NAMESPACE_NAME, 'name one namespace, in lower-case letters, digits and "-"');

export const OBJECT_NAME = matching(
  "NAME",
  /^(?=.{1,253}$)[a-z\d]+(?:(?:-+|\.)[a-z\d]+)*$/,
  'use lower-case letters, digits, "-" and "."',
);

export const SELECTOR: ValueType<Selector> = { placeholder: "SELECTOR", read: parseSelector };

/** For the API server to apply. */
export const SELECTOR_TEXT: ValueType<string> = {
  ...SELECTOR,
  read(text) {
    parseSelector(text);
    return text;
  },
};

export const ANNOTATION_PREFIX = matching("PREFIX/", /^[^\s/]+\/$/, 'write a domain and a slash, like "example.org/"');

export const SUBNET: ValueType<Subnet> = parsed("CIDR", "write a network like 192.0.2.0/24", parseSubnet);

export const TARGET: ValueType<string> = parsed("TARGET", "give one IP address or host name", (text) =>
  targetProblem(typeOfTarget(text), text) ? undefined : text,
);

export const RECORD_TYPE: ValueType<string> = parsed("TYPE", "name one type of record, like AAAA", (text) =>
  TYPES.parse(text) === undefined ? undefined : text.toUpperCase(),
);

/** An ownership record is one quoted list, with commas between its parts and no escapes. */
export const OWNER = matching(
  "ID",
  /^[^,"\\\p{Cc}]+$/u,
  "an ownership record cannot hold a comma, a quote, a backslash or a control character",
);

/** A piece of an ownership record's name. `sample` gives the shortest name that has it. */
export function namePart(sample: (part: string) => string): ValueType<string> {
  return {
    placeholder: "TEXT",
    read(text) {
      const part = text.toLowerCase();
      // The sample's own first character keeps a "*" from passing as a wildcard.
      const problem = nameProblem(`x.${sample(part)}`);
      return problem ? refuse(`it spoils the name of every ownership record, as ${problem}`) : part;
    },
  };
}

export const DOMAIN: ValueType<string> = {
  placeholder: "DOMAIN",
  read(text) {
    const name = canonicalName(text);
    const problem = nameProblem(name);
    return problem ? refuse(problem) : name;
  },
};

export const HOST: ValueType<string> = parsed("HOST", "give one IP address or host name, without a port", (text) => {
  const host = text.replace(/^\[(.*)\]$/, "$1");
  return isIP(host) || !nameProblem(canonicalName(host)) ? host : undefined;
});

export const KEY_NAME: ValueType<string> = parsed("NAME", "a key's name is a domain name", (text) =>
  tryParseName(text) ? text : undefined,
);

/** `base64` breaks a long key into lines, and BIND into words. */
export const BASE64: ValueType<Buffer> = parsed("BASE64", "write it in base64, as the key file has it", (text) => {
  const digits = text.replace(/\s/g, "").replace(/={1,2}$/, "");
  return /^[A-Za-z\d+/]+$/.test(digits) && digits.length % 4 !== 1 ? Buffer.from(digits, "base64") : undefined;
});

export const ZONE_TAG: ValueType<{ key: string; value: string | undefined }> = parsed(
  "KEY[=VALUE]",
  "write KEY or KEY=VALUE",
  (text) => {
    const [key, value] = text.split(/=(.*)/s).map((part) => part.trim());
    return key ? { key, value: value || undefined } : undefined;
  },
);

/** Port 0 would be one that nobody knows, so it stands for no listener. */
export const LISTEN_ADDRESS: ValueType<HostPort | undefined> = {
  placeholder: "[HOST]:PORT",
  read: (text) =>
    text.endsWith(":0") ? undefined : (parseHostPort(text) ?? refuse("write an address like :7979 or 127.0.0.1:7979")),
};

/** It may hold a password. */
export const HTTP_URL: ValueType<URL> = secret(
  parsed("URL", "write an http or https URL, like http://localhost:8888", (text) =>
    /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : undefined,
  ),
);

/** It stays text, since without a scheme the credentials choose one. */
export const API_SERVER: ValueType<string> = secret({
  placeholder: "URL",
  read(text) {
    try {
      parseEndpoint(text);
      return text;
    } catch {
      return refuse("write the URL of an API server, like https://192.0.2.1:6443");
    }
  },
});
