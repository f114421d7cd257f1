import { withoutFinalDot } from "../dns/name.ts";
import type { ServiceName } from "./service.ts";

/** One way to take a name as that of a Service, or of one of its endpoints or ports. */
export interface NameReading extends ServiceName {
  /** What comes before the Service's name: an endpoint's host name, or `_PORT._PROTOCOL`. */
  readonly prefix: string | undefined;
  /** Whether the name says `.svc`, so that it can hardly mean anything else. */
  readonly isExplicit: boolean;
}

/** What `name` could mean to a Pod in `namespace`, in the order of the search list. */
export function readingsOf(name: string, namespace: string, domain: string): NameReading[] {
  const text = withoutFinalDot(name.toLowerCase());
  const ending = [`.svc.${withoutFinalDot(domain.toLowerCase())}`, ".svc"].find((suffix) => text.endsWith(suffix));
  const qualified = ending ? [text.slice(0, -ending.length)] : [`${text}.${namespace}`, text];
  return qualified.flatMap((one) => {
    const [, prefix, name, namespace] = /^(?:(_[^.]*\._[^.]*|[^.]+)\.)?([^._][^.]*)\.([^.]+)$/.exec(one) ?? [];
    return namespace && name ? { name, namespace, prefix, isExplicit: Boolean(ending) } : [];
  });
}

/** The port that a prefix such as `_http._tcp` names. */
export function portIn(prefix: string | undefined): { readonly name: string; readonly protocol: string } | undefined {
  const [, name, protocol] = /^_(.*)\._(.*)$/.exec(prefix ?? "") ?? [];
  return name === undefined || protocol === undefined ? undefined : { name, protocol: protocol.toUpperCase() };
}

/** The endpoint that a prefix such as `db-0` names. */
export function hostnameIn(prefix: string | undefined): string | undefined {
  return portIn(prefix) ? undefined : prefix;
}

/** Whatever their case and final dots. */
export function isUnderDomain(name: string, domain: string): boolean {
  return withoutFinalDot(name.toLowerCase()).endsWith(`.${withoutFinalDot(domain.toLowerCase())}`);
}

export function isSameService(a: ServiceName, b: ServiceName): boolean {
  return a.name === b.name && a.namespace === b.namespace;
}

/** `db-0.db.shop`, which is enough from any namespace. */
export function shortName({ name, namespace }: ServiceName, prefix?: string): string {
  return [prefix, name, namespace].filter(Boolean).join(".");
}

export function fullName(service: ServiceName, prefix: string | undefined, domain: string): string {
  return `${[shortName(service, prefix), "svc", withoutFinalDot(domain)].filter(Boolean).join(".")}.`;
}
