// Finds endpoints in slices as they are packed, and unpacks only those that are wanted.
import type { Bytes } from "../dns/bytes.ts";
import { nextLabel } from "../dns/name.ts";
import { endpointAt, nextTriple, portsOf, type ReadyEndpoint, type ServicePort, type SliceEntry } from "./entries.ts";
import { isItemAt, type Packed } from "./packed.ts";

export type PortFilter = (port: ServicePort) => boolean;

export interface EndpointFilter {
  readonly wantIpv4?: boolean;
  /** The slice must have a port that passes. */
  readonly port?: PortFilter | undefined;
  readonly hostname?: Bytes;
  readonly zone?: Bytes;
  /** That of an import's slice. */
  readonly cluster?: Packed | undefined;
}

/** Leaves out the slices that plainly have nothing for the filter. */
export function slicesWith(
  slices: readonly SliceEntry[],
  { wantIpv4, port, hostname = "", zone = "", cluster }: EndpointFilter,
  mayMixFamilies = true,
): SliceEntry[] {
  const hasPort = port && portTest(port);
  return slices.filter((slice) => {
    const { endpoints } = slice;
    if (cluster !== undefined && slice.cluster !== cluster) return false;
    if (!mayMixFamilies && wantIpv4 !== undefined && isIpv4At(endpoints, 0) !== wantIpv4) return false;
    return (!hasPort || hasPort(slice)) && endpoints.includes(hostname) && endpoints.includes(zone);
  });
}

/** Goes once round the endpoints, beginning `from` 0 to 1 of the way through them. */
export function* endpointsIn(
  slices: readonly SliceEntry[],
  filter: EndpointFilter,
  from = 0,
): Generator<ReadyEndpoint> {
  if (slices.length === 0) return;
  const hasPort = filter.port && portTest(filter.port);
  const [firstSlice, firstOffset] = from === 0 ? [0, 0] : placeAt(slices, from);
  // The first slice comes again at the end, for its endpoints before the start.
  for (let step = 0; step <= slices.length; step++) {
    const slice = slices[(firstSlice + step) % slices.length] as SliceEntry;
    if (hasPort && !hasPort(slice)) continue;
    if (filter.cluster !== undefined && slice.cluster !== filter.cluster) continue;
    const { endpoints } = slice;
    const end = step === slices.length ? firstOffset : endpoints.length;
    for (let at = step === 0 ? firstOffset : 0; at < end; at = nextTriple(endpoints, at)) {
      if (passes(endpoints, at, filter)) yield endpointAt(slice, at);
    }
  }
}

/** Whether more than `count` pass the filter. The slices must have passed `slicesWith`. */
export function hasMoreThan(count: number, slices: readonly SliceEntry[], filter: EndpointFilter): boolean {
  let found = 0;
  for (const { endpoints } of slices) {
    for (let at = 0; at < endpoints.length; at = nextTriple(endpoints, at)) {
      if (passes(endpoints, at, filter) && ++found > count) return true;
    }
  }
  return false;
}

export function hasBothFamilies({ endpoints }: SliceEntry): boolean {
  for (let at = 0; at < endpoints.length; at = nextTriple(endpoints, at)) {
    if (isIpv4At(endpoints, at) !== isIpv4At(endpoints, 0)) return true;
  }
  return false;
}

/** Slices count by their size, so that each endpoint is about as likely as any other. */
function placeAt(slices: readonly SliceEntry[], fraction: number): [slice: number, offset: number] {
  let left = Math.floor(fraction * slices.reduce((bytes, { endpoints }) => bytes + endpoints.length, 0));
  for (let at = 0; at < slices.length; at++) {
    const { endpoints } = slices[at] as SliceEntry;
    if (left < endpoints.length) {
      let offset = 0;
      while (offset < left) offset = nextTriple(endpoints, offset);
      return [at, offset];
    }
    left -= endpoints.length;
  }
  return [0, 0];
}

/** A Service's slices nearly always have the same ports, so the last verdict is kept. */
function portTest(filter: PortFilter): (slice: SliceEntry) => boolean {
  let last: SliceEntry | undefined;
  let verdict = false;
  return (slice) => {
    if (slice.ports !== last?.ports || slice.unnumberedPorts !== last.unnumberedPorts) {
      verdict = portsOf(slice).some(filter);
      last = slice;
    }
    return verdict;
  };
}

function passes(endpoints: Packed, at: number, { wantIpv4, hostname, zone }: EndpointFilter): boolean {
  if (wantIpv4 !== undefined && isIpv4At(endpoints, at) !== wantIpv4) return false;
  const hostnameAt = nextLabel(endpoints, at);
  if (hostname !== undefined && !isItemAt(endpoints, hostnameAt, hostname)) return false;
  return zone === undefined || isItemAt(endpoints, nextLabel(endpoints, hostnameAt), zone);
}

function isIpv4At(endpoints: Packed, at: number): boolean {
  return endpoints.charCodeAt(at) === 4;
}
