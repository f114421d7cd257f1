import type { Line, Position } from "../../corefile/syntax.ts";
import type { Manifest } from "../../manifests/manifest.ts";
import type { FieldPath } from "../../manifests/yaml.ts";
import { printable, quote } from "../../text/printable.ts";

export interface Remark {
  /** Its line is 0 in an object that was never text. */
  readonly at: Position;
  readonly problem: string;
  /** May be empty in a note. */
  readonly suggestion: string;
}

/** All that does not reach the resource as it was written. */
export class Remarks {
  /** What the resource cannot express, so that answers may differ. */
  readonly gaps: Remark[] = [];
  /** What changes no answer. */
  readonly notes: Remark[] = [];
  /** The directives of which the operator writes its own. */
  readonly replaced = new Set<string>();

  gap(at: Position, problem: string, suggestion: string): void {
    this.gaps.push({ at, problem, suggestion });
  }

  note(at: Position, problem: string, suggestion = ""): void {
    this.notes.push({ at, problem, suggestion });
  }

  harmless(line: Line): void {
    this.note(line.name, `${quoteLine(line)} is left out, and changes no answer`);
  }
}

export function quoteLine({ name, args }: Line): string {
  return quote([name, ...args].map(({ text }) => text).join(" "));
}

export function placeOf(manifest: Manifest, path: FieldPath): Position {
  return { file: manifest.file, line: manifest.locate(path)?.line ?? 0 };
}

export function formatRemark({ at, problem, suggestion }: Remark): string {
  return printable(`${at.file}${at.line > 0 ? `:${at.line}` : ""}: ${problem}${suggestion && `; ${suggestion}`}`);
}
