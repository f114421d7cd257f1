import { Rcode } from "../../dns/codes.ts";
import { type Verdict, verifyRequest } from "../../dns/tsig.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import type { Plugin } from "../../server/plugin.ts";
import type { Query, SignedRequest, Trace } from "../../server/query.ts";
import { TSIG_KEYS } from "../../server/tsig-keys.ts";
import { type FindKey, followKeys } from "./follow-keys.ts";
import { forSigning } from "./key.ts";
import { type Requirement, readTsigOptions, type TsigOptions } from "./options.ts";

export type { TsigOptions } from "./options.ts";

/** RFC 8945. */
export const tsig: Plugin<TsigOptions> = {
  name: "tsig",
  // The server remembers no reply to a signed request.
  isRepeatable: true,
  parse: readTsigOptions,
  async create(options, context) {
    const zones = new ZoneSet(options.zones);
    const keys = await followKeys(options, context);
    const findKey: FindKey = (name) => keys().get(name);
    context.provide(TSIG_KEYS, () => [...keys().values()].flatMap(forSigning));
    return (next) => (query) => {
      if (!zones.covers(query.name)) return next(query);
      const { signed } = query.trace;
      if (signed) {
        const { rcode, signer } = verify(signed, findKey);
        signed.signer = signer;
        return rcode === Rcode.NOERROR ? next(query) : query.reply({ rcode });
      }
      const isRequired = includes(options.types, query.type) || includes(options.opcodes, query.opcode);
      return !isRequired || isVouchedFor(query, findKey) ? next(query) : query.reply({ rcode: Rcode.REFUSED });
    };
  },
};

function verify({ wire, message }: SignedRequest, findKey: FindKey): Verdict {
  return verifyRequest(wire, message, findKey, Date.now());
}

function includes(required: Requirement, code: number): boolean {
  return required === "all" || required.includes(code);
}

/** Whether this is an internal lookup for a client that has one of this block's keys, whichever block it asked. */
function isVouchedFor({ trace }: Query, findKey: FindKey): boolean {
  if (!trace.parent) return false;
  const hasKey = hasValidSignature(trace, findKey);
  // A cache must not give the alias with its target to a client without the key, nor the reverse.
  trace.assume((asker) => !asker || hasValidSignature(asker.trace, findKey) === hasKey);
  return hasKey;
}

function hasValidSignature({ parent, signed }: Trace, findKey: FindKey): boolean {
  if (parent) return hasValidSignature(parent, findKey);
  return signed !== undefined && verify(signed, findKey).rcode === Rcode.NOERROR;
}
