// Runs a cluster's Corefile in this process, as nearly as it would run in its Pod.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { ConfigErrors, complaintsOf } from "../corefile/config-error.ts";
import type { Complaint } from "../corefile/syntax.ts";
import { RecordType } from "../dns/codes.ts";
import type { Ip } from "../dns/ip.ts";
import { DNS_PORT } from "../dns/message.ts";
import type { LowerName } from "../dns/name.ts";
import type { ForwardRule } from "../plugins/forward/index.ts";
import { forwardOnly } from "../plugins/forward/offline.ts";
import type { UpstreamArgument } from "../plugins/forward/upstream-syntax.ts";
import { type EmbeddedServer, startEmbedded } from "../server/embedded.ts";
import type { Handler } from "../server/handler.ts";
import { SYSTEM_RESOLV_CONF } from "../server/host.ts";
import type { Plugin, PluginEntry } from "../server/plugin.ts";
import type { CheckedCorefile } from "./corefiles.ts";
import { parseOffline } from "./offline-parse.ts";
import { isBuiltInPlugin, type OptionsOf } from "./parsed-plugins.ts";
import { copyPodFiles, LOCAL_FILES, type PodFiles } from "./pod-files.ts";
import { podHost } from "./pod-host.ts";
import { withoutRemoteZones } from "./remote-zones.ts";

export interface OutsidePodSettings {
  /** Their `kubernetes` must not be the usual one, which would look for a Pod's credentials and write its snapshot. */
  readonly plugins: readonly PluginEntry[];
  /** If not, `forward` sends nothing, and a trace says where it would have. */
  readonly asksUpstreams: boolean;
  /** What a query gets that is not sent. By default, SERVFAIL. */
  readonly unsent?: Handler;
  /** Stands for the Pod's /etc/resolv.conf. This machine's is never taken for it. */
  readonly resolvConf?: string | undefined;
  /** The Pod's own. */
  readonly addresses?: readonly Ip[];
  readonly log?: (line: string) => void;
}

/** A file that the Corefile names, and only the Pod has. */
export interface MissingFile {
  readonly path: string;
  readonly plugin: string;
  /** Those whose names it may hold. */
  readonly zones: readonly LowerName[];
  /** Set if it holds records of only this type. */
  readonly type?: number;
}

export interface OutsidePodServer extends EmbeddedServer {
  readonly files: PodFiles;
  readonly missingFiles: readonly MissingFile[];
  /** Imported files that only the Pod has. They were taken to be empty. */
  readonly unseenImports: readonly string[];
}

/** They bear on no answer, and would read a Secret's files. */
const LEFT_OUT = ["tls", "prometheus"];

/** Rejects with a ConfigErrors, at the lines that the user wrote, if the Corefile cannot be served here. */
export async function startOutsidePod(
  { source, mounted, server }: CheckedCorefile,
  { plugins, asksUpstreams, unsent, resolvConf, addresses = [], log }: OutsidePodSettings,
): Promise<OutsidePodServer> {
  const files = mounted ? copyPodFiles(mounted) : LOCAL_FILES;
  const directory = mounted ? resolve("/", server?.container.workingDir ?? "") : process.cwd();
  const missingFiles: MissingFile[] = [];
  const isHere = (written: string): boolean => {
    const path = resolve(directory, written);
    return path !== SYSTEM_RESOLV_CONF && existsSync(files.locate(path));
  };
  const forward = forwardOnly((rule) => asksUpstreams && hasAllItNeeds(rule, isHere, resolvConf), unsent);
  const adapt = async ({ name, load }: Required<Pick<PluginEntry, "name" | "load">>): Promise<Plugin> => {
    const plugin = name === "forward" ? (forward as Plugin) : await load();
    if (LEFT_OUT.includes(name)) return { ...plugin, create: () => undefined };
    if (isBuiltInPlugin(plugin, "tsig")) return withoutKeyFiles(plugin);
    return isBuiltInPlugin(plugin, "dnssec")
      ? signingIfAble(files, plugin, missingFiles)
      : readingFrom(files, plugin, missingFiles);
  };
  try {
    const { corefile, errors, unseenFiles } = parseOffline(source);
    if (!corefile || errors.length > 0) throw new ConfigErrors(errors);
    const embedded = await startEmbedded(corefile, {
      plugins: withoutRemoteZones(plugins, unsent).map(({ load, ...entry }) =>
        load ? { ...entry, load: () => adapt({ ...entry, load }) } : entry,
      ),
      host: { ...podHost(source), directory, resolvConf: resolvConf ?? "/dev/null", addresses: () => addresses },
      dnsPort: server?.dnsPort ?? DNS_PORT,
      remap: server?.remap,
      log: (line) => log?.(files.restorePaths(line)),
    });
    const close = (): Promise<void> => embedded.close().finally(files.close);
    return { ...embedded, close, files, missingFiles, unseenImports: unseenFiles };
  } catch (error) {
    files.close();
    throw new ConfigErrors(complaintsOf(error).map((complaint) => asWritten(complaint, files, mounted)));
  }
}

function hasAllItNeeds(rule: ForwardRule, isHere: (path: string) => boolean, resolvConf?: string): boolean {
  const isKnown = ({ kind, token: { text } }: UpstreamArgument): boolean => {
    if (text === SYSTEM_RESOLV_CONF) return resolvConf !== undefined;
    // Without `resolver`, a host's name would be looked up through this machine's resolver.
    return kind === "address" || (kind === "host" && rule.resolvers.length > 0) || isHere(text);
  };
  return (
    rule.to.every(isKnown) && [rule.tls.certificate, rule.tls.authorities].every((path) => !path || isHere(path.text))
  );
}

/** The plugin, with the Pod's paths leading to `files`. Those that lead nowhere are added to `missing`. */
function readingFrom(files: PodFiles, plugin: Plugin, missing: MissingFile[]): Plugin {
  return {
    ...plugin,
    create(options, context) {
      const resolvePath = (written: string): string => {
        const path = context.resolvePath(written);
        const here = files.locate(path);
        if (written !== "" && !existsSync(here))
          missing.push({ path, plugin: plugin.name, zones: zonesFrom(written, plugin, options) });
        return here;
      };
      return plugin.create?.(options, { ...context, resolvePath });
    },
  };
}

/** No tool signs its questions, so none needs the keys. */
function withoutKeyFiles(tsig: Plugin<OptionsOf<"tsig">>): Plugin<OptionsOf<"tsig">> {
  return { ...tsig, create: (options, context) => tsig.create?.({ ...options, files: [] }, context) };
}

/** Its keys are mostly in a Secret. No tool asks for signatures, so without them only the DNSKEY records are lost. */
function signingIfAble(
  files: PodFiles,
  dnssec: Plugin<OptionsOf<"dnssec">>,
  missing: MissingFile[],
): Plugin<OptionsOf<"dnssec">> {
  return {
    ...dnssec,
    create(options, context) {
      const absent = options.keyFiles
        .flatMap(({ text }) => [`${text}.key`, `${text}.private`].map((file) => context.resolvePath(file)))
        .filter((path) => !existsSync(files.locate(path)));
      for (const path of absent)
        missing.push({ path, plugin: dnssec.name, zones: options.zones, type: RecordType.DNSKEY });
      const resolvePath = (written: string): string => files.locate(context.resolvePath(written));
      return absent.length > 0 ? undefined : dnssec.create?.(options, { ...context, resolvePath });
    },
  };
}

/** The zones whose names the plugin takes from the path. */
function zonesFrom(path: string, { name }: Plugin, options: unknown): readonly LowerName[] {
  if (name === "auto") return (options as OptionsOf<"auto">).zones;
  if (name === "file")
    return (options as OptionsOf<"file">).zones.flatMap(({ file, origin }) => (file.text === path ? origin : []));
  if (name !== "hosts") return [];
  const { inline, zones } = options as OptionsOf<"hosts">;
  // Beside inline entries, a path that leads nowhere is a common way to say "no file".
  return inline.exactCount + inline.wildcardCount > 0 ? [] : zones;
}

function asWritten(complaint: Complaint, files: PodFiles, mounted: CheckedCorefile["mounted"]): Complaint {
  const { at, problem, suggestion } = complaint;
  const inPod = {
    file: files.restorePaths(at.file),
    line: at.line,
    problem: files.restorePaths(problem),
    fix: files.restorePaths(suggestion),
  };
  const { file, line, ...told } = mounted?.relocate(inPod) ?? inPod;
  return { ...complaint, at: { file, line }, problem: told.problem, suggestion: told.fix };
}
