import type { ImportFiles } from "../corefile/files.ts";
import { type CheckSettings, examineCorefile } from "./corefile.ts";
import { type Finding, inReadingOrder } from "./finding.ts";

export type { Finding } from "./finding.ts";

const NO_FILES: ImportFiles = { read: () => undefined, list: () => [] };

/**
 * Everything that is wrong with a Corefile. Opens no port, and takes nothing from this machine: variables are unset,
 * and imported files are not judged.
 */
export async function checkCorefile(text: string, settings: CheckSettings = {}): Promise<Finding[]> {
  const source = { text, file: "Corefile", files: NO_FILES, env: {}, mayExist: () => true, mayBeSet: () => false };
  return inReadingOrder((await examineCorefile(source, settings)).findings);
}
