import {
  noArguments,
  oneArgument,
  readArguments,
  readChoice,
  readOptions,
  readSubnet,
} from "../../corefile/arguments.ts";
import { ConfigError, readEach } from "../../corefile/config-error.ts";
import { readClampedDuration, readClampedInteger } from "../../corefile/leniency.ts";
import type { Directive, Line, Token } from "../../corefile/syntax.ts";
import type { BlockInfo } from "../../corefile/zones.ts";
import { parseIp, type Subnet, unmapSubnet } from "../../dns/ip.ts";
import { quote } from "../../text/printable.ts";

const POLICIES = ["use", "ignore", "reject", "skip"] as const;
const DEFAULT_MAX_SESSIONS = 10_240;

/** What becomes of a peer's header. */
export type Policy = (typeof POLICIES)[number];

export interface SessionLimits {
  readonly idleMs: number;
  readonly maxPeers: number;
}

export interface ProxyprotoOptions {
  readonly allowed: readonly Subnet[];
  /** For the peers that are not allowed. */
  readonly otherwise: Policy;
  readonly tracking: SessionLimits | undefined;
}

export function parseOptions(directives: readonly Directive[], block: BlockInfo): ProxyprotoOptions {
  const allowed: Subnet[] = [];
  // Without an `allow` CoreDNS takes "use", so that anyone may claim any address.
  let otherwise = "ignore" as Policy;
  let tracking: SessionLimits | undefined;
  readEach(directives, (directive) => {
    noArguments(directive);
    readOptions(directive, {
      allow({ name, args }) {
        if (args.length === 0) block.warn({ at: name, problem: "allow names no peer", suggestion: "add a CIDR" });
        readEach(args, (token) => void allowed.push(readAllowed(token)));
      },
      default: (option) => (otherwise = readChoice(oneArgument(option), POLICIES, { ignoreCase: true })),
      udp_session_tracking: (option) => (tracking = readTracking(option, block)),
    });
  });
  if (allowed.length === 0 && otherwise !== "use") {
    block.warn({
      at: (directives[0] as Directive).name,
      problem: "proxyproto allows no peer, so no header is believed",
      suggestion: 'add "allow CIDR" for your proxies, or "default use" if nothing else can reach the listener',
    });
  }
  return { allowed, otherwise, tracking };
}

function readAllowed(token: Token): Subnet {
  const bare = parseIp(token.text);
  if (!bare) return unmapSubnet(readSubnet(token));
  throw new ConfigError(token, `${quote(token.text)} is not a CIDR`, `write "${token.text}/${8 * bare.length}"`);
}

function readTracking(option: Line, block: BlockInfo): SessionLimits | undefined {
  const [duration, max] = readArguments(option, { min: 1, max: 2 });
  const idleMs = readClampedDuration(duration, block);
  const maxPeers = max ? readClampedInteger(max, block, { min: 1 }) : DEFAULT_MAX_SESSIONS;
  return idleMs > 0 ? { idleMs, maxPeers } : undefined;
}
