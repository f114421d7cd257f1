import { type Ip, parseIp } from "../dns/ip.ts";
import { type LowerName, lowerName, ROOT, tryParseName } from "../dns/name.ts";
import { MIB, readText } from "../text/read-text.ts";

export interface ResolvConf {
  readonly nameservers: readonly Ip[];
  readonly search: readonly LowerName[];
}

/** What the server takes from a resolv.conf. Throws an InputError if the file cannot be read. */
export function readResolvConf(file: string): ResolvConf {
  return parseResolvConf(readText(file, MIB));
}

function parseResolvConf(text: string): ResolvConf {
  const nameservers: Ip[] = [];
  let search: string[] = [];
  for (const line of text.split(/[\r\n]+/)) {
    const [keyword = "", ...values] = line
      .replace(/[#;].*/, "")
      .trim()
      .toLowerCase()
      .split(/\s+/);
    const address = keyword === "nameserver" ? parseIp(values[0]?.replace(/%.*/, "") ?? "") : undefined;
    if (address) nameservers.push(address);
    else if (keyword === "search") search = values;
    else if (keyword === "domain") search = values.slice(0, 1);
  }
  const domains = search.flatMap((domain) => tryParseName(domain) ?? []).map(lowerName);
  return { nameservers, search: domains.filter((domain) => domain !== ROOT) };
}
