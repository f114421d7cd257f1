import type { Labels } from "../kube/selector.ts";

/** The types that can be published. */
export const PUBLISHED_TYPES = ["A", "AAAA", "CNAME", "TXT", "NS", "MX", "SRV"] as const;

/** ExternalDNS publishes these too. */
export const UNSUPPORTED_TYPES: readonly string[] = ["PTR", "NAPTR", "DNAME"];

export function isPublishedType(type: string): boolean {
  return PUBLISHED_TYPES.some((published) => published === type);
}

export type Properties = Readonly<Record<string, string>>;

/** The records of one name and type. ExternalDNS calls it an endpoint. */
export interface RecordSet {
  /** In lower case and punycode, without a final dot. */
  readonly name: string;
  /** In capitals. A set that was read from a provider may have any type. */
  readonly type: string;
  /** Tells apart the sets between which a provider routes. Mostly empty. */
  readonly setIdentifier: string;
  /** As in a zone file, but only an SRV's host has a final dot. An alias has host names, whatever its type. */
  readonly targets: readonly string[];
  /** Zero asks for none, which leaves it to the provider. */
  readonly ttl: number;
  readonly labels: Labels;
  /** `alias`, and the provider's own, such as `aws/weight`. */
  readonly properties: Properties;
  /** What the provider needs besides, to name a set exactly as it was read. Nothing else looks inside. */
  readonly raw?: unknown;
}

/** For empty labels and properties, so that a large zone does not hold thousands of empty objects. */
export const NONE: Readonly<Record<string, never>> = Object.freeze({});

export function isAlias({ properties }: RecordSet): boolean {
  return properties.alias === "true";
}

/** For messages: `www.example.org A`, and the set identifier if there is one. */
export function titleOf({ name, type, setIdentifier }: Pick<RecordSet, "name" | "type" | "setIdentifier">): string {
  return setIdentifier ? `${name} ${type} [${setIdentifier}]` : `${name} ${type}`;
}
