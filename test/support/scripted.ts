import { Rcode } from "../../src/dns/codes.ts";
import { parseRecord } from "../../src/dns/record-text.ts";
import { failure, SILENCE } from "../../src/server/outcome.ts";
import { serve } from "./serve.ts";

const SOA = parseRecord("test. 5 IN SOA ns.test. admin.test. 1 2 3 4 5");

/** One of each kind of outcome, by the first label of the name. */
const OUTCOMES = {
  nxdomain: (query) => query.deny(Rcode.NXDOMAIN, [SOA]),
  nodata: (query) => query.deny(Rcode.NOERROR, [SOA]),
  referral: (query) => query.reply({ authority: [parseRecord("test. 5 IN NS ns.test.")] }),
  servfail: (query) => query.reply({ rcode: Rcode.SERVFAIL }),
  bare: () => failure(Rcode.REFUSED),
  broken: () => failure(Rcode.SERVFAIL, "it broke"),
  timeout: async () => failure(Rcode.SERVFAIL, "i/o timeout"),
  silence: () => SILENCE,
  transfer: () => ({ kind: "transfer", records: [SOA, SOA] }),
  throws() {
    throw new Error("a bug");
  },
  rejects: () => Promise.reject(new Error("a late bug")),
};

function byFirstLabel(query) {
  const outcome = OUTCOMES[query.nameText.split(".")[0]];
  return outcome ? outcome(query) : query.answer([parseRecord(`${query.nameText} 5 IN A 192.0.2.1`)]);
}

/** Like `serve`, with a directive `scripted` that ends the chain in `handler`. Other names get an A record. */
export function serveScripted(corefile, { handler = byFirstLabel, onCreate = () => {}, ...options } = {}) {
  const create = async (_, context) => {
    await onCreate(context);
    return () => handler;
  };
  return serve(corefile, { ...options, plugins: [{ name: "scripted", parse() {}, create }] });
}
