import { RecordType } from "../../dns/codes.ts";
import { formatIp } from "../../dns/ip.ts";
import { lowerName } from "../../dns/name.ts";
import { ipOfReverseName } from "../../dns/reverse.ts";
import { listNames } from "../../text/list-names.ts";
import type { MadeUpAddress } from "../applied/address-pool.ts";
import type { MeantService } from "../meant-service.ts";
import { hostnameIn } from "../service-names.ts";
import type { Evidence, Judge } from "./evidence.ts";

/** The made-up addresses that the answer holds, or that its PTR and SRV records stand for. */
export function madeUpIn({ walk, cluster }: Evidence): MadeUpAddress[] {
  const owners = walk.records.flatMap(({ name }) => ipOfReverseName(lowerName(name)) ?? []).map(formatIp);
  const hasSrv = walk.records.some(({ type }) => type === RecordType.SRV);
  const targets = hasSrv && cluster?.target ? addressesOf(cluster.target) : [];
  return [...new Set([...walk.addresses, ...owners, ...targets])].flatMap((one) => cluster?.madeUp?.get(one) ?? []);
}

function addressesOf({ service, prefix, endpoints = [] }: MeantService): string[] {
  const hostname = hostnameIn(prefix);
  if (service.kind === "addressed" && !hostname) return [service.clusterIp];
  return endpoints.filter((one) => !hostname || one.hostname === hostname).flatMap(({ addresses }) => addresses);
}

export const madeUpAddress: Judge = (evidence) => {
  const all = madeUpIn(evidence);
  if (all.length === 0) return undefined;
  const owners = all.map(
    ({ kind, name }) => `${["Service", "Pod"].includes(kind) ? "" : "the Pods of "}${kind} "${name}"`,
  );
  const condition = all.some(({ kind }) => kind !== "Service") ? ", and serves a Pod's only while it is ready" : "";
  return {
    id: "made-up-address",
    text:
      `${listNames(all.map(({ address }) => address))} ${all.length === 1 ? "is" : "are"} made up, as the manifests ` +
      `have no address for ${listNames([...new Set(owners)])}. A cluster assigns its own${condition}.`,
  };
};
