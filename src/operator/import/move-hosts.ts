// Puts the entries that `hosts` read from a file into its braces.

import * as v from "valibot";
import type { Directive, Line } from "../../corefile/syntax.ts";
import { parseScopedIp } from "../../dns/ip.ts";
import { podPathOf } from "../../installation/installation.ts";
import type { OptionsOf } from "../../installation/parsed-plugins.ts";
import { listOf, validate } from "../../manifests/manifest.ts";
import { readPod } from "../../pod/pod.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import type { Origin } from "./listeners.ts";
import { isMounted, mayBeUnseen, pathInPod } from "./pod-files.ts";
import { lineAt, withoutOptions, wordAt } from "./syntax.ts";

export const POD_HOSTS = "/etc/hosts";
export const NO_FILE = "/dev/null";

const HOST_ALIASES = listOf(v.object({ ip: v.string(), hostnames: listOf(v.string()) }));

export function isEntry({ name }: Line): boolean {
  return parseScopedIp(name.text) !== undefined;
}

export function moveHosts(
  hosts: Directive,
  options: OptionsOf<"hosts">,
  block: PlannedBlock,
  origin: Origin,
): Directive {
  const { installation, remarks } = origin;
  const { server, mounted } = installation;
  const path = pathInPod(options.file, block, installation);
  const isNodes = server !== undefined && readPod(server.workload, "default").hostNetwork;
  if (path === POD_HOSTS && !isMounted(path, installation) && !isNodes) {
    const aliases = server ? validate(server.workload, HOST_ALIASES, [...podPathOf(server), "hostAliases"]) : [];
    if (aliases.length > 0) remarks.note(hosts.name, "the Pods' hostAliases are written out");
    const text = aliases.map(({ ip, hostnames }) => [ip, ...hostnames].join(" ")).join("\n");
    return { ...hosts, options: [...entriesIn(text, hosts, origin), ...hosts.options] };
  }

  const content = mounted.read(path);
  // Beside inline entries, a path that leads nowhere is a common way to say "no file".
  const isNone = hosts.options.some(isEntry) && path !== POD_HOSTS && !mayBeUnseen(path, installation);
  const problem = `the operator's Pods do not have the file ${quote(path)}`;
  if (content !== undefined) {
    const suggestion = "make later changes in the resource, such as those that k3s makes when a node joins";
    remarks.gap(hosts.name, `${problem}, so its present entries are copied`, suggestion);
  } else if (!isNone && path !== NO_FILE) {
    remarks.gap(hosts.name, `${problem}, and it is not in the ConfigMaps at hand`, "add its entries to the resource");
  }
  return {
    name: hosts.name,
    args: [wordAt(hosts.name, NO_FILE), ...hosts.args.slice(1)],
    options: [...entriesIn(content ?? "", hosts, origin), ...withoutOptions(hosts, "reload").options],
  };
}

function entriesIn(text: string, hosts: Directive, { remarks }: Origin): Line[] {
  return text.split(/[\r\n]+/).flatMap((line) => {
    const [address = "", ...names] = line.replace(/#.*/s, "").trim().split(/\s+/);
    const entry = lineAt(hosts.name, address, ...names);
    // In a Corefile a brace would open a block, or name a variable.
    if (isEntry(entry) && names.length > 0 && !/[{}"]/.test(names.join(""))) return entry;
    if (address) remarks.note(hosts.name, `${quote(line)} is not an entry of a hosts file, and is left out`);
    return [];
  });
}
