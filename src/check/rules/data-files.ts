// Reads the files that the manifests hold with the readers that the server would use.
import { basename } from "node:path";
import { ConfigErrors } from "../../corefile/config-error.ts";
import type { Complaint, Position, Token } from "../../corefile/syntax.ts";
import { type LowerName, lowerName, tryParseName } from "../../dns/name.ts";
import { ZoneFileError } from "../../dns/zone-file.ts";
import { readWords } from "../../files/words.ts";
import type { ConfigMapKey } from "../../installation/config-maps.ts";
import { parseManifests } from "../../manifests/read.ts";
import { parseResolvConf } from "../../net/resolv-conf.ts";
import { parseZone } from "../../plugins/file/zone-reader.ts";
import { EntriesBuilder } from "../../plugins/hosts/entries.ts";
import { parseWeights } from "../../plugins/loadbalance/weights.ts";
import { readWebConfig } from "../../plugins/prometheus/web-config.ts";
import { checkPems, type TlsFiles } from "../../plugins/tls/files.ts";
import { runAtOnce, type Steps } from "../../scheduling/turns.ts";
import type { Plan, PlannedBlock } from "../../server/plan.ts";
import { InputError } from "../../text/input-error.ts";
import { type Finding, findingOf, type Severity } from "../finding.ts";
import type { PodVolumes } from "../pod-volumes.ts";
import { lineOf, pluginOf } from "./block.ts";
import { noUpstream } from "./forward-target.ts";
import { forwardsOf } from "./forwarding.ts";

const RULE = "data-file";
const MAX_HOSTS_FAULTS = 10;
const NO_START = "the server will not start";

/** The origins under which a key loads by itself. Each Pod of a DaemonSet may be among the manifests. */
const SOUND_ZONES = new WeakMap<ConfigMapKey, Set<LowerName>>();

/** Ends the reading of a file that names another, which only the Pod has. */
class UnseenFile extends Error {}

export interface DataFileReport {
  readonly findings: readonly Finding[];
  /** The paths of those that only the Pod has. */
  readonly unseen: readonly string[];
}

export function checkDataFiles({ blocks }: Plan, volumes: PodVolumes): DataFileReport {
  const checker = new DataFileChecker(volumes);
  for (const block of blocks) checker.check(block);
  return { findings: checker.findings, unseen: [...checker.unseen] };
}

class DataFileChecker {
  readonly findings: Finding[] = [];
  readonly unseen = new Set<string>();
  /** Many blocks may name one file. */
  private readonly done = new Set<string>();

  constructor(private readonly volumes: PodVolumes) {}

  check(block: PlannedBlock): void {
    const inRoot = (file: string): string => this.volumes.resolve(block.settings.root ?? "", file);
    this.zones(block, inRoot);
    this.hosts(block, inRoot);
    this.upstreams(block, inRoot);
    this.cluster(block, inRoot);

    const tls = pluginOf(block, "tls")?.options;
    if (tls) this.certificates(tls.files, inRoot);
    if (tls?.keyLog && this.volumes.isReadOnly(inRoot(tls.keyLog.text))) {
      const problem = `${inRoot(tls.keyLog.text)} cannot be written, so ${NO_START}`;
      this.report("error", { at: tls.keyLog, problem, suggestion: "mount an emptyDir there" });
    }

    const searchList = pluginOf(block, "autopath")?.options.source;
    if (searchList && !searchList.text.startsWith("@")) this.open(this.volumes.resolve(searchList.text), searchList);

    const balancer = pluginOf(block, "loadbalance");
    if (balancer?.options.kind === "weighted") {
      const [path, at] = [inRoot(balancer.options.file), balancer.directives[0].name];
      const bytes = this.open(path, at, balancer.options.reloadMs > 0 ? "all addresses weigh the same" : NO_START);
      if (bytes) this.attempt(["weights", path], at, () => runAtOnce(parseWeights(bytes, path)));
    }

    const prometheus = pluginOf(block, "prometheus");
    if (prometheus?.options.webConfigFile !== undefined) {
      const [path, at] = [inRoot(prometheus.options.webConfigFile), lineOf(prometheus.directives, "tls").name];
      if (!this.open(path, at, "no metrics are served")) return;
      this.attempt(["web", path], at, () => readWebConfig(path, (file) => this.included(file).toString()));
    }
  }

  private zones(block: PlannedBlock, inRoot: (file: string) => string): void {
    const named = pluginOf(block, "file")?.options.zones ?? [];
    // Of two files for one zone the later wins.
    for (const { file, origin, reloadMs } of new Map(named.map((zone) => [zone.origin, zone])).values()) {
      const path = inRoot(file.text);
      if (this.open(path, file, reloadMs > 0 ? "its zone gets SERVFAIL" : NO_START)) this.zone(path, origin, file);
    }

    const auto = pluginOf(block, "auto");
    const directory = auto?.options.directory;
    if (!auto || !directory) return;
    const [folder, at] = [inRoot(directory.path), lineOf(auto.directives, "directory").name];
    const paths = new Map<LowerName, string>();
    for (const path of this.volumes.below(folder)) {
      const name = tryParseName(directory.zoneOf(basename(path)) ?? "");
      if (name && !paths.has(lowerName(name))) paths.set(lowerName(name), path);
    }
    for (const [origin, path] of paths) this.zone(path, origin, at);
    if (paths.size > 0) return;
    if (this.volumes.files.mayExist(folder)) this.unseen.add(folder);
    else {
      const problem = `no file in ${folder} has a name that fits, so auto serves no zone`;
      this.report("warning", { at, problem, suggestion: 'name the files "db.ZONE", or give a pattern and a template' });
    }
  }

  private zone(path: string, origin: LowerName, at: Position): void {
    const entry = this.volumes.files.entries.get(path) as ConfigMapKey;
    if (SOUND_ZONES.get(entry)?.has(origin)) return;
    const reads: string[] = [];
    const included = (file: string): Buffer => this.included(file);
    // biome-ignore lint/correctness/useYield: the text is at hand
    function* read(file: string): Steps<Buffer> {
      reads.push(file);
      return included(file);
    }
    const warn = (complaint: Complaint): void => this.report("warning", complaint);
    const before = this.findings.length;
    this.attempt(["zone", path, origin], at, () => runAtOnce(parseZone({ path, origin }, { read }, warn)));
    const isSound = reads.length === 1 && this.findings.length === before;
    if (isSound) SOUND_ZONES.set(entry, (SOUND_ZONES.get(entry) ?? new Set()).add(origin));
  }

  private hosts(block: PlannedBlock, inRoot: (file: string) => string): void {
    const hosts = pluginOf(block, "hosts");
    if (!hosts) return;
    const [path, at] = [inRoot(hosts.options.file), hosts.directives[0].name];
    const [inline] = hosts.options.inlineNames();
    // Beside inline entries, a path that leads nowhere is a common way to say "no file".
    const bytes = inline ? this.volumes.files.readBytes(path) : this.open(path, at, "hosts has no entries");
    if (!bytes) return;
    this.attempt(["hosts", path], at, () => {
      const entries = new EntriesBuilder();
      const faults: Complaint[] = [];
      const endLine = (line: number): void => {
        const problem = entries.endLine();
        if (!problem || faults.length === MAX_HOSTS_FAULTS) return;
        const suggestion = 'write an entry like "192.0.2.1 host.example"';
        faults.push({ at: { file: path, line }, problem: `${problem}, and hosts skips it`, suggestion });
      };
      runAtOnce(readWords(bytes, { word: (word) => void entries.word(word), endLine }));
      for (const fault of faults) this.report(entries.isEmpty ? "error" : "warning", fault);
    });
  }

  private upstreams(block: PlannedBlock, inRoot: (file: string) => string): void {
    for (const forward of forwardsOf(block)) {
      this.certificates(forward.tls, inRoot);
      const texts = forward.to.map(({ kind, token }) =>
        kind === "file" ? this.open(inRoot(token.text), token) : undefined,
      );
      if (texts.some((text) => !text || parseResolvConf(text.toString()).nameservers.length > 0)) continue;
      this.report("error", noUpstream(forward, forward.to.map(({ token }) => token.text).join(" and ")));
    }
  }

  private cluster(block: PlannedBlock, inRoot: (file: string) => string): void {
    const kubernetes = pluginOf(block, "kubernetes");
    if (!kubernetes) return;
    const { kubeconfig, endpoint, tls, manifests, snapshot } = kubernetes.options;
    const at = (option: string): Token => lineOf(kubernetes.directives, option).name;
    // As in CoreDNS, `root` does not apply to credentials.
    if (kubeconfig) this.open(this.volumes.resolve(kubeconfig.file), at("kubeconfig"));
    else if (endpoint !== undefined && tls) {
      const named = (text: string): Token => ({ ...at("tls"), text });
      const files = { certificate: named(tls.cert), key: named(tls.key), authorities: named(tls.ca) };
      this.certificates(files, (file) => this.volumes.resolve(file));
    }

    const paths = manifests === undefined ? undefined : this.volumes.below(inRoot(manifests));
    if (manifests !== undefined && paths?.length === 0)
      this.open(inRoot(manifests), at("manifests"), "no Service has a name");
    for (const path of paths?.filter((each) => /\.(ya?ml|json)$/i.test(each)) ?? []) {
      this.attempt(["manifests", path], at("manifests"), () => parseManifests(this.included(path).toString(), path));
    }

    if (snapshot && this.volumes.isReadOnly(inRoot(snapshot.path))) {
      const problem = `${inRoot(snapshot.path)} cannot be written, so no snapshot is ever saved`;
      this.report("warning", { at: at("snapshot"), rule: "no-effect", problem, suggestion: "mount an emptyDir there" });
    }
  }

  private certificates(files: TlsFiles, locate: (file: string) => string): void {
    const read = (token: Token | undefined): string | undefined =>
      token && this.open(locate(token.text), token)?.toString();
    const pems = { certificate: read(files.certificate), key: read(files.key), authorities: read(files.authorities) };
    const supplied = Object.entries(files).filter(([part]) => pems[part as keyof TlsFiles] !== undefined);
    const at = supplied[0]?.[1];
    const paths = supplied.map(([part, token]) => `${part} ${locate(token.text)}`);
    if (at) this.attempt(paths, at, () => checkPems(Object.fromEntries(supplied), pems));
  }

  /** The file's content, if it was supplied. `effect` is what comes of its absence. */
  private open(path: string, at: Position, effect = NO_START): Buffer | undefined {
    const file = this.volumes.find(path);
    if (file.state === "supplied") return file.bytes;
    if (file.state === "unseen") this.unseen.add(path);
    else if (file.state === "absent") {
      const problem = `the volume has no ${path}, so ${effect}`;
      const suggestion = "correct the path, or add the file to the volume's ConfigMap and to its items";
      this.report(effect === NO_START ? "error" : "warning", { at, problem, suggestion });
    } else if (file.state === "misplaced") {
      // An image that is built on ours may have it.
      this.report("warning", {
        at,
        problem: `no volume holds ${path}, so ${effect}`,
        suggestion: `write ${file.actual}`,
      });
    }
    return undefined;
  }

  /** For a reader, which reports an InputError at the line that names the file. */
  private included(path: string): Buffer {
    const file = this.volumes.find(path);
    if (file.state === "supplied") return file.bytes;
    if (file.state === "absent") throw new InputError(`the volume has no ${path}`);
    this.unseen.add(path);
    throw new UnseenFile();
  }

  private attempt(key: readonly string[], at: Position, read: () => unknown): void {
    if (this.done.has(key.join(" "))) return;
    this.done.add(key.join(" "));
    try {
      read();
    } catch (error) {
      if (error instanceof UnseenFile) return;
      if (!(error instanceof InputError)) throw error;
      for (const complaint of complaintsAbout(error, at)) this.report("error", { ...complaint, rule: RULE });
    }
  }

  private report(severity: Severity, complaint: Complaint): void {
    this.findings.push(findingOf(severity, { rule: RULE, ...complaint }));
  }
}

function complaintsAbout(error: InputError, at: Position): readonly Complaint[] {
  if (error instanceof ConfigErrors) return error.complaints;
  if (error instanceof ZoneFileError) {
    return [
      {
        at: error,
        problem: `the zone does not load: ${error.problem}`,
        suggestion: "correct this line of the zone file",
      },
    ];
  }
  return [{ at, problem: `${NO_START}: ${error.message}`, suggestion: "correct that file" }];
}
