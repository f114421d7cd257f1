import type { Complaint } from "../corefile/syntax.ts";
import type { Manifest } from "../manifests/manifest.ts";
import type { FieldPath } from "../manifests/yaml.ts";

export type Severity = "error" | "warning";

/** `portolan check -o json` prints these as they are. */
export interface Finding {
  readonly severity: Severity;
  readonly rule: string;
  readonly file: string;
  readonly line: number;
  /** What is wrong, and what will come of it. */
  readonly problem: string;
  readonly fix: string;
}

export function findingOf(severity: Severity, { at, rule = "syntax", problem, suggestion }: Complaint): Finding {
  return { severity, rule, file: at.file, line: at.line, problem, fix: suggestion };
}

export function findingIn(manifest: Manifest, path: FieldPath, what: Omit<Finding, "file" | "line">): Finding {
  const { severity, rule, problem, fix } = what;
  return { severity, rule, file: manifest.file, line: manifest.locate(path)?.line ?? 1, problem, fix };
}

/** By file, then line. A snippet that several blocks import has its faults told once. */
export function inReadingOrder(findings: readonly Finding[]): Finding[] {
  const distinct = new Map(findings.map((finding) => [JSON.stringify(finding), finding]));
  return [...distinct.values()].sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
}
