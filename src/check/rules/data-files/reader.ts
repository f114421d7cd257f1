import { ConfigErrors } from "../../../corefile/config-error.ts";
import type { Complaint, Position } from "../../../corefile/syntax.ts";
import { ZoneFileError } from "../../../dns/zone-file.ts";
import { InputError } from "../../../text/input-error.ts";
import { type Finding, findingOf, type Severity } from "../../finding.ts";
import type { PodVolumes } from "../../pod-volumes.ts";

export const NO_START = "the server will not start";
const RULE = "data-file";

/** Turns a path of the Corefile's into one of the Pod's. */
export type PathResolver = (written: string) => string;

/** Ends the reading of a file that names another, which was not supplied. */
class UnseenFile extends Error {}

/** Opens the Pod's files for the rules, and keeps what is wrong with them. */
export class DataFileReader {
  readonly findings: Finding[] = [];
  /** The paths of those that were not supplied. */
  readonly unseen = new Set<string>();
  private readonly done = new Set<string>();

  constructor(readonly volumes: PodVolumes) {}

  /** The file's content, if it was supplied. `effect` is what comes of its absence. */
  open(path: string, at: Position, effect = NO_START): Buffer | undefined {
    const file = this.volumes.find(path);
    if (file.state === "supplied") return file.bytes;
    if (file.state === "absent") {
      const problem = `the volume has no ${path}, so ${effect}`;
      const suggestion = "correct the path, or add the file to the volume's ConfigMap and to its items";
      this.report(effect === NO_START ? "error" : "warning", { at, problem, suggestion });
    } else if (file.state === "unmounted" && (file.namesake || effect === NO_START)) {
      // No error, since an image that is built on ours may have it.
      const suggestion = file.namesake ? `write ${file.namesake}` : "mount a volume that has it";
      this.report("warning", { at, problem: `no volume holds ${path}, so ${effect}`, suggestion });
    } else if (file.state !== "system") this.unseen.add(path);
    return undefined;
  }

  /** For a parser, which reports an InputError at the line that names the file. */
  include(path: string): Buffer {
    const file = this.volumes.find(path);
    if (file.state === "supplied") return file.bytes;
    if (file.state === "absent") throw new InputError(`the volume has no ${path}`);
    this.unseen.add(path);
    throw new UnseenFile();
  }

  /** Reports what `parse` throws. Many blocks may name one file, so it runs once for each key. */
  parseOnce(key: readonly string[], at: Position, parse: () => unknown): void {
    if (this.done.has(key.join(" "))) return;
    this.done.add(key.join(" "));
    try {
      parse();
    } catch (error) {
      if (error instanceof UnseenFile) return;
      if (!(error instanceof InputError)) throw error;
      for (const complaint of complaintsAbout(error, at)) this.report("error", { ...complaint, rule: RULE });
    }
  }

  report(severity: Severity, complaint: Complaint): void {
    this.findings.push(findingOf(severity, { rule: RULE, ...complaint }));
  }
}

function complaintsAbout(error: InputError, at: Position): readonly Complaint[] {
  if (error instanceof ConfigErrors) return error.complaints;
  if (error instanceof ZoneFileError) {
    const problem = `the zone does not load: ${error.problem}`;
    return [{ at: error, problem, suggestion: "correct this line of the zone file" }];
  }
  return [{ at, problem: `${NO_START}: ${error.message}`, suggestion: "correct that file" }];
}
