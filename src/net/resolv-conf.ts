import { parseScopedIp, type ScopedIp } from "../dns/ip.ts";
import { type LowerName, lowerName, ROOT, tryParseName } from "../dns/name.ts";
import { readText } from "../files/read.ts";
import { MIB } from "../text/numbers.ts";

export interface ResolvConf {
  readonly nameservers: readonly ScopedIp[];
  readonly search: readonly LowerName[];
}

/** What the server takes from a resolv.conf. Throws an InputError if the file cannot be read. */
export function readResolvConf(file: string): ResolvConf {
  return parseResolvConf(readText(file, MIB));
}

export function parseResolvConf(text: string): ResolvConf {
  const nameservers: ScopedIp[] = [];
  let search: string[] = [];
  for (const line of text.split(/[\r\n]+/)) {
    const [first = "", ...values] = line
      .replace(/[#;].*/, "")
      .trim()
      .split(/\s+/);
    const keyword = first.toLowerCase();
    const address = keyword === "nameserver" ? parseNameserver(values[0] ?? "") : undefined;
    if (address) nameservers.push(address);
    else if (keyword === "search") search = values;
    else if (keyword === "domain") search = values.slice(0, 1);
  }
  const domains = search.flatMap((domain) => tryParseName(domain) ?? []).map(lowerName);
  return { nameservers, search: domains.filter((domain) => domain !== ROOT) };
}

/** What follows a "%" is dropped if it cannot be the address's interface. */
function parseNameserver(text: string): ScopedIp | undefined {
  return parseScopedIp(text) ?? parseScopedIp(text.replace(/%.*/, ""));
}
