import manifest from "../../package.json" with { type: "json" };
import { formatName } from "../dns/name.ts";
import { endpointsOf, type Plan } from "../server/plan.ts";

export const VERSION_LINES = [
  `Portolan-${manifest.version}`,
  `${process.platform}/${process.arch}, node ${process.version}`,
];

const REVERSE_NAME = /\.(in-addr|ip6)\.arpa\.$/;
const PREFERRED_NAME = /^(([a-z]([a-z\d-]*[a-z\d])?\.)+|\.)$/;

/** What is served where, in CoreDNS's words. */
export function zoneLines({ blocks }: Plan): string[] {
  const served = blocks.flatMap(({ keys, settings }) =>
    keys.flatMap((key) => endpointsOf(key, settings).map((endpoint) => ({ text: formatName(key.zone), endpoint }))),
  );
  const listeners = [...new Set(served.map(({ endpoint }) => endpoint.label))];
  const order = (text: string, other: string): number => Number(text > other) - Number(text < other);
  served.sort(
    (a, b) => listeners.indexOf(a.endpoint.label) - listeners.indexOf(b.endpoint.label) || order(a.text, b.text),
  );
  const lines = served.flatMap(({ text, endpoint: { scheme, address, port } }) => [
    ...(PREFERRED_NAME.test(text) || REVERSE_NAME.test(text)
      ? []
      : [`Warning: Domain "${text}" does not follow RFC1035 preferred syntax`]),
    `${scheme === "dns" ? "" : `${scheme}://`}${text}:${port}${address && ` on ${address}`}`,
  ]);
  return [...new Set(lines)];
}
