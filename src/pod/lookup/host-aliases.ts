import * as v from "valibot";
import { TYPES } from "../../dns/codes.ts";
import { addressType } from "../../dns/record.ts";
import { listOf, type Manifest, podSpecPath, validate } from "../../manifests/manifest.ts";
import { IP_ADDRESS, parseLegacyIp } from "../pod.ts";
import type { Client } from "./walk.ts";

const HOST_ALIASES = listOf(v.object({ ip: IP_ADDRESS, hostnames: listOf(v.string()) }));

/** The addresses that the Pod's /etc/hosts has for `name`. A resolver that finds any sends no query. */
export function hostAliasesFor(
  name: string,
  pod: Manifest,
  { resolver, types }: Pick<Client, "resolver" | "types">,
): string[] {
  const aliases = validate(pod, HOST_ALIASES, [...(podSpecPath(pod) ?? ["spec"]), "hostAliases"]);
  return aliases.flatMap(({ ip, hostnames }) => {
    const address = parseLegacyIp(ip);
    const isWanted = address && types.includes(TYPES.format(addressType(address)));
    return isWanted && hostnames.some((listed) => resolver.isInHosts(name, listed)) ? ip : [];
  });
}
