import { podLabelsOf } from "../../installation/fronts.ts";
import { POD_SPEC } from "../../installation/pod-spec.ts";
import {
  FieldError,
  fieldAt,
  fieldError,
  formatFieldPath,
  type Manifest,
  podSpecPath,
  validate,
} from "../../manifests/manifest.ts";
import { warningAbout } from "../../manifests/warnings.ts";
import type { FieldPath } from "../../manifests/yaml.ts";
import { readPod } from "../../pod/pod.ts";
import { quote } from "../../text/printable.ts";
import { type Finding, findingIn } from "../finding.ts";

const MATCH_LABELS = ["spec", "selector", "matchLabels"];

/** What Kubernetes would refuse among those fields of a workload that the other rules read. */
export function invalidFields(manifest: Manifest): Finding[] {
  const specPath = podSpecPath(manifest);
  if (!specPath) return [];
  const readers = [
    () => readPod(manifest, "default"),
    () => validate(manifest, POD_SPEC, specPath),
    () => checkSelector(manifest, specPath),
  ];
  return readers.flatMap(faultsOf).map(({ path, problem: text }) => {
    const { problem, fix } = withFixApart(text);
    return findingIn(manifest, path, {
      severity: "error",
      rule: "invalid-workload",
      problem: `Kubernetes would refuse ${manifest.kind} ${quote(manifest.name)}: ${formatFieldPath(path)}: ${problem}`,
      fix,
    });
  });
}

/** What the other commands warn of as they read an object. */
export function invalidObject(manifest: Manifest): Finding[] {
  return (warningAbout(manifest)?.faults ?? []).map(({ path, problem: text }) => {
    const field = path.length > 0 ? `${manifest.kind} ${quote(manifest.name)}: ${formatFieldPath(path)}: ` : "";
    return findingIn(manifest, path, { severity: "warning", rule: "invalid-object", ...withFixApart(field + text) });
  });
}

function checkSelector(workload: Manifest, specPath: FieldPath): void {
  const labels = podLabelsOf(workload, specPath);
  const wanted = Object.entries(fieldAt(workload.object, MATCH_LABELS) ?? {});
  // An excerpt may leave out the labels.
  const [key] = (labels ? wanted.find(([name, value]) => fieldAt(labels, [name]) !== value) : undefined) ?? [];
  if (key) throw fieldError(workload, [...MATCH_LABELS, key], "is not among the template's labels; make both the same");
}

function withFixApart(text: string): Pick<Finding, "problem" | "fix"> {
  const [, problem = text, fix = "correct it"] = /^(.*); (.*)$/s.exec(text) ?? [];
  return { problem, fix };
}

function faultsOf(read: () => unknown): FieldError["faults"] {
  try {
    read();
    return [];
  } catch (error) {
    if (error instanceof FieldError) return error.faults;
    throw error;
  }
}
