import { readChoice, readClients, readType } from "../../corefile/arguments.ts";
import { ConfigError, readEachInTurns } from "../../corefile/config-error.ts";
import { withoutSpareWords } from "../../corefile/leniency.ts";
import type { Directive, Line, Token } from "../../corefile/syntax.ts";
import { type BlockInfo, readZonesInTurns } from "../../corefile/zones.ts";
import type { Subnet } from "../../dns/ip.ts";
import type { LowerName } from "../../dns/name.ts";

const ACTIONS = ["allow", "block", "filter", "drop"] as const;
const ANY_CASE = { ignoreCase: true };

export type AclAction = (typeof ACTIONS)[number];

export interface AclPolicy {
  readonly at: Token;
  readonly action: AclAction;
  /** Undefined for all. */
  readonly types: readonly number[] | undefined;
  /** Undefined for all. */
  readonly sources: readonly Subnet[] | undefined;
}

export interface AccessList {
  readonly zones: readonly LowerName[];
  readonly policies: readonly AclPolicy[];
}

export async function readAccessList({ args, options }: Directive, block: BlockInfo): Promise<AccessList> {
  const zones = await readZonesInTurns(args, block);
  return { zones, policies: await readEachInTurns(options, (line) => readPolicy(line, block), block.signal) };
}

async function readPolicy({ name, args }: Line, block: BlockInfo): Promise<AclPolicy> {
  const action = readChoice(name, ACTIONS, ANY_CASE);
  const parts = { type: [] as Token[], net: [] as Token[] };
  let part: Token[] | undefined;
  for (const [at, token] of args.entries()) {
    if (part && !isKeyword(token)) {
      part.push(token);
      continue;
    }
    part = parts[readChoice(token, ["type", "net"], ANY_CASE)];
    const value = args[at + 1];
    if (!value || isKeyword(value)) {
      throw new ConfigError(token, `nothing follows "${token.text}"`, 'list what it should match, or write "*"');
    }
  }
  const types = await readList(parts.type, readType, block);
  return { at: name, action, types, sources: await readList(parts.net, readClients, block) };
}

function isKeyword({ text }: Token): boolean {
  return /^(type|net)$/i.test(text);
}

async function readList<Value>(
  tokens: readonly Token[],
  read: (token: Token) => Value,
  block: BlockInfo,
): Promise<Value[] | undefined> {
  const starAt = tokens.findIndex(({ text }) => text === "*");
  const star = tokens[starAt];
  const values = await readEachInTurns(star ? tokens.slice(0, starAt) : tokens, read, block.signal);
  if (star) withoutSpareWords({ name: star, args: tokens.slice(starAt + 1) }, 0, block);
  return tokens.length === 0 || star ? undefined : values;
}
