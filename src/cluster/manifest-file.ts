// A server reads what kubectl would refuse as far as it can, so that an upgrade never costs it a file that it served.
import type { Paced } from "../manifests/documents.ts";
import type { OnRefusal } from "../manifests/excerpt.ts";
import { identityFault } from "../manifests/identity.ts";
import { meantKind } from "../manifests/kinds.ts";
import type { Manifest } from "../manifests/manifest.ts";
import { manifestsIn } from "../manifests/read.ts";
import type { Steps } from "../scheduling/turns.ts";
import { type Candidate, candidatesOf, NAMED_KINDS } from "./manifest-entries.ts";
import type { Selection } from "./source.ts";

const MAX_LOGGED_REFUSALS = 10;

interface Reader {
  readonly selection: Selection;
  /** Whether there is a last good state to keep. */
  readonly isServing: boolean;
  readonly warn: (text: string) => void;
}

/** Throws an InputError for a fault that would cost a name, and warns of the rest. */
export function* candidatesInFile(bytes: Buffer, file: string, reader: Reader): Steps<Candidate[]> {
  const { selection, isServing, warn } = reader;
  const refusals = new Set<string>();
  let hasMore = false;
  const note: OnRefusal = ({ message }) => {
    if (refusals.size < MAX_LOGGED_REFUSALS) refusals.add(message);
    else hasMore = true;
  };
  function* identified(): Paced<Manifest> {
    for (const manifest of manifestsIn(bytes, file, note)) {
      const fault = manifest && identityFault(manifest);
      if (fault && isServing && hidesNames(manifest)) throw fault;
      if (fault) note(fault);
      yield manifest;
    }
  }
  const candidates = yield* candidatesOf(identified(), selection, warn);
  for (const refusal of refusals) warn(refusal);
  if (hasMore) warn(`${file} has more that kubectl would refuse`);
  return candidates;
}

function hidesNames({ kind }: Manifest): boolean {
  return !NAMED_KINDS.includes(kind) && meantKind(kind, NAMED_KINDS) !== undefined;
}
