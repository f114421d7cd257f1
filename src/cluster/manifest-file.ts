// A server reads what kubectl would refuse as far as it can, so that an upgrade never costs it a file that it served.
import type { Paced } from "../manifests/documents.ts";
import { identityFault } from "../manifests/identity.ts";
import { meantKind } from "../manifests/kinds.ts";
import { isBuiltIn, type Manifest } from "../manifests/manifest.ts";
import { manifestsIn } from "../manifests/read.ts";
import { FileWarnings } from "../manifests/warnings.ts";
import type { Steps } from "../scheduling/turns.ts";
import { type Candidate, candidatesOf, NAMED_KINDS } from "./manifest-entries.ts";
import type { Selection } from "./source.ts";

interface Reader {
  readonly selection: Selection;
  /** Whether there is a last good state to keep. */
  readonly isServing: boolean;
  readonly warn: (text: string) => void;
}

/** Throws an InputError for a fault that would cost a name, and warns of the rest. */
export function* candidatesInFile(bytes: Buffer, file: string, reader: Reader): Steps<Candidate[]> {
  const { selection, isServing, warn } = reader;
  const warnings = new FileWarnings(file);
  function* examined(): Paced<Manifest> {
    for (const manifest of manifestsIn(bytes, file, (refusal) => warnings.add(refusal))) {
      const fault = manifest && identityFault(manifest);
      if (fault && isServing && hidesNames(manifest)) throw fault;
      if (fault) warnings.add(fault);
      else if (manifest) warnings.examine(manifest);
      yield manifest;
    }
  }
  const candidates = yield* candidatesOf(examined(), selection, warn);
  for (const text of warnings.list()) warn(text);
  return candidates;
}

/** Whether a slip in its type would have a Service, or the like, passed over. */
function hidesNames(manifest: Manifest): boolean {
  const meant = meantKind(manifest.kind, NAMED_KINDS);
  return meant !== undefined && (meant !== manifest.kind || !isBuiltIn(manifest));
}
