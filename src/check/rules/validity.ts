import { POD_SPEC } from "../../installation/pod-spec.ts";
import { FieldError, formatFieldPath, type Manifest, podSpecPath, validate } from "../../manifests/manifest.ts";
import { readPod } from "../../pod/pod.ts";
import { quote } from "../../text/printable.ts";
import { type Finding, findingIn } from "../finding.ts";

/** What Kubernetes would refuse among those fields of a workload that the other rules read. */
export function invalidFields(manifest: Manifest): Finding[] {
  const specPath = podSpecPath(manifest);
  if (!specPath) return [];
  const readers = [() => readPod(manifest, "default"), () => validate(manifest, POD_SPEC, specPath)];
  return readers.flatMap(faultsOf).map(({ path, problem: text }) => {
    const [, problem = text, fix = "correct it"] = /^(.*); (.*)$/s.exec(text) ?? [];
    return findingIn(manifest, path, {
      severity: "error",
      rule: "invalid-workload",
      problem: `Kubernetes would refuse ${manifest.kind} ${quote(manifest.name)}: ${formatFieldPath(path)}: ${problem}`,
      fix,
    });
  });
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
