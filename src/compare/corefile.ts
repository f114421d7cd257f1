// The Corefile that says which names to ask for, and that the server in this process runs on.
import { resolve } from "node:path";
import { DISK, MAX_COREFILE_BYTES } from "../corefile/files.ts";
import { DNS_PORT } from "../dns/message.ts";
import { MAX_ZONE_BYTES } from "../dns/zone-file.ts";
import { readBytes, readText } from "../files/read.ts";
import type { CheckedCorefile } from "../installation/corefiles.ts";
import { describe, findInstallations, type Installation, whyNoChoice } from "../installation/installation.ts";
import { parseOffline } from "../installation/offline-parse.ts";
import { podHost } from "../installation/pod-host.ts";
import type { Manifest } from "../manifests/manifest.ts";
import { runAtOnce } from "../scheduling/turns.ts";
import { type Plan, planCorefile } from "../server/plan.ts";
import type { PluginEntry } from "../server/plugin.ts";
import { InputError } from "../text/input-error.ts";
import { printable } from "../text/printable.ts";
import type { DataFiles } from "./corefile-questions.ts";

export interface ComparedCorefile {
  readonly corefile: CheckedCorefile;
  readonly origin: string;
  readonly files: DataFiles;
  /** The container's port behind the Service's 53. */
  readonly port: number | undefined;
}

export function corefileOnDisk(file: string): ComparedCorefile {
  const text = readText(file, MAX_COREFILE_BYTES);
  const source = { text, file, files: DISK, env: process.env, mayExist: () => false, mayBeSet: () => false };
  const read = (path: string): Buffer => {
    // This machine's says nothing of a Pod's.
    if (path === "/etc/hosts") throw new InputError(`only the Pod has ${path}`);
    return runAtOnce(readBytes(path, MAX_ZONE_BYTES));
  };
  return {
    corefile: { source, mounted: undefined, server: undefined },
    origin: file,
    files: { directory: process.cwd(), read, list: (folder) => DISK.list(folder) },
    port: undefined,
  };
}

/** That of the server behind `service`, or else the one that is likeliest the cluster's. Throws an InputError. */
export function corefileAmong(manifests: readonly Manifest[], service: string | undefined): ComparedCorefile {
  const found = findInstallations(manifests);
  const frontOf = ({ services }: Installation) => services.find(({ manifest }) => manifest.name === service);
  const behind = [...found.likeliest, ...found.others].filter(frontOf);
  const [installation, rival] = behind.length === 1 ? behind : found.likeliest;
  if (!installation || rival) throw new InputError(whyNoChoice(found));
  const { mounted, configMap, server, services } = installation;
  const read = (path: string): Buffer => {
    const text = mounted.read(path);
    if (text === undefined) throw new InputError(`only the Pod has ${printable(path)}`);
    return Buffer.from(text);
  };
  return {
    corefile: installation,
    origin: describe(configMap),
    files: {
      directory: resolve("/", server?.container.workingDir ?? ""),
      read,
      list: (folder) => mounted.list(folder),
    },
    port: (frontOf(installation) ?? services[0])?.dnsTarget,
  };
}

/** As much of it as Portolan understands. Undefined if that is nothing. */
export async function planOf(
  { source, server }: CheckedCorefile,
  plugins: readonly PluginEntry[],
): Promise<Plan | undefined> {
  const { corefile } = parseOffline(source);
  return corefile && planCorefile(corefile, { plugins, host: podHost(source), dnsPort: server?.dnsPort ?? DNS_PORT });
}
