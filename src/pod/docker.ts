import * as v from "valibot";
import { listOf, manifestOf, validate } from "../manifests/manifest.ts";
import { InputError } from "../text/input-error.ts";
import { messageOf, printable } from "../text/printable.ts";
import { type Kubelet, kubeletSettings } from "./kubelet.ts";
import { isLoopbackServer, type NodeFile, readAsDocker, readAsLegacyDocker } from "./node-file.ts";
import { IP_ADDRESS, type Pod } from "./pod.ts";
import {
  entries,
  isEmpty,
  type ListName,
  NO_SETTINGS,
  type Notes,
  optionName,
  type ResolvSettings,
  type ResolvValue,
  valuesOf,
} from "./settings.ts";
import { unreachableServers } from "./unreachable.ts";

export const NETWORKS = ["bridge", "host", "user-defined"] as const;

export interface Daemon {
  readonly overrides: ResolvSettings;
  readonly ipv6: boolean;
}

export interface Docker {
  /** The engine of 2018, which dockershim drove. */
  readonly isLegacy: boolean;
  readonly daemon: Daemon;
}

/** The options of one `docker run`. */
export interface Run {
  readonly network: (typeof NETWORKS)[number];
  readonly flags: ResolvSettings;
}

export const DEFAULT_DAEMON: Daemon = { overrides: NO_SETTINGS, ipv6: false };

const EMBEDDED_SERVER = "127.0.0.11";
const SYSTEMD_STUB = "127.0.0.53";
const FALLBACK_IPV4 = ["8.8.8.8", "8.8.4.4"];
const FALLBACK_IPV6 = ["2001:4860:4860::8888", "2001:4860:4860::8844"];

const DAEMON_JSON = v.object({
  dns: listOf(IP_ADDRESS),
  "dns-search": listOf(v.string()),
  "dns-opts": listOf(v.string()),
  ipv6: v.nullish(v.boolean(), false),
});

export function parseDaemonJson(text: string, file: string): Daemon {
  let json: object;
  try {
    json = JSON.parse(text.trim() || "{}");
  } catch (cause) {
    throw new InputError(printable(`${file} is not JSON: ${messageOf(cause)}`), { cause });
  }
  const daemon = validate(manifestOf(json, file), DAEMON_JSON);
  const listed = (key: "dns" | "dns-search" | "dns-opts"): ResolvValue[] => entries(daemon[key], `"${key}" in ${file}`);
  const overrides = { nameservers: listed("dns"), searches: listed("dns-search"), options: listed("dns-opts") };
  return { overrides, ipv6: daemon.ipv6 };
}

/** Anything at all from the kubelet replaces Docker's own file whole. */
export function dockerPodSettings(pod: Pod, kubelet: Kubelet, docker: Docker, notes: Notes): ResolvSettings {
  const settings = kubeletSettings(pod, kubelet, notes);
  if (!isEmpty(settings) || typeof kubelet.nodeFile !== "object") {
    notes.dropAll(docker.daemon.overrides, "the kubelet's settings replace Docker's");
    return settings;
  }
  const run: Run = { network: pod.hostNetwork ? "host" : "bridge", flags: NO_SETTINGS };
  return dockerRunSettings(kubelet.nodeFile, docker, run, notes);
}

/** The file that Docker writes by itself. */
export function dockerRunSettings(
  file: NodeFile,
  { isLegacy, daemon }: Docker,
  run: Run,
  notes: Notes,
): ResolvSettings {
  const node = (isLegacy ? readAsLegacyDocker : readAsDocker)(file, notes);
  const overridden = new Set<ListName>();
  function choose(list: ListName): readonly ResolvValue[] {
    const overrides = [run.flags[list], daemon.overrides[list]].filter(({ length }) => length > 0);
    if (overrides.length > 0) overridden.add(list);
    const [chosen = [], ...others] = [...overrides, node[list]];
    notes.drop(list, others.flat(), `${chosen[0]?.origin} replaces it`);
    return chosen;
  }
  const nameservers = choose("nameservers");
  const written = choose("searches");
  const options = choose("options");
  const dropsRoot = overridden.has("searches") && (!isLegacy || written.length === 1);
  const searches = notes.keep(
    "searches",
    written,
    "it means no search list",
    ({ value }) => !dropsRoot || value !== ".",
  );
  if (run.network === "host") return { nameservers, searches, options };

  if (!overridden.has("nameservers") && valuesOf(nameservers).join() === SYSTEMD_STUB) {
    notes.warnings.push(
      `on a host with systemd-resolved Docker reads /run/systemd/resolve/resolv.conf instead of ${file.name}; ` +
        "give that file with --node-resolv-conf",
    );
  }
  const isFiltered = isLegacy ? overridden.size === 0 : !overridden.has("nameservers");
  const warnOf = (servers: readonly ResolvValue[], mayHaveIpv6: boolean): void => {
    notes.warnings.push(...unreachableServers(servers, { owner: "container", isHostNetwork: false, mayHaveIpv6 }));
  };
  if (run.network === "bridge") {
    const listed = isFiltered ? reachable(nameservers, daemon, notes) : nameservers;
    warnOf(listed, daemon.ipv6);
    return { nameservers: listed, searches, options };
  }
  const origin = "Docker's embedded DNS server";
  const staysListed = (server: ResolvValue): boolean => isLegacy && !isFiltered && isIpv6Server(server);
  const others = notes.keep("nameservers", nameservers, `${origin} takes its place`, staysListed);
  // The embedded server asks the host's own servers from the host, but an override from the container's network.
  warnOf(overridden.has("nameservers") ? nameservers : others, false);
  const hasNdots = options.some((option) => optionName(option) === "ndots");
  return {
    nameservers: [...entries([EMBEDDED_SERVER], origin), ...others],
    searches,
    options: hasNdots ? options : [...options, ...entries(["ndots:0"], origin)],
  };
}

function reachable(servers: readonly ResolvValue[], { ipv6 }: Daemon, notes: Notes): ResolvValue[] {
  const remote = notes.keep("nameservers", servers, "the host's loopback is out of reach", (s) => !isLoopbackServer(s));
  const usable = notes.keep("nameservers", remote, "the daemon has IPv6 off", (s) => ipv6 || !isIpv6Server(s));
  if (usable.length > 0) return usable;
  const fallback = ipv6 ? [...FALLBACK_IPV4, ...FALLBACK_IPV6] : FALLBACK_IPV4;
  notes.warnings.push(`the host has no nameserver that a container can use, so Docker gives it ${fallback.join(", ")}`);
  return entries(fallback, "Docker's public fallback");
}

function isIpv6Server({ value }: ResolvValue): boolean {
  return value.includes(":");
}
