// Errors here name a field and never show its value, which may be a secret.
import { dirname, resolve } from "node:path";
import { InputError } from "../text/input-error.ts";
import { printable } from "../text/printable.ts";
import type { Material } from "./credential-files.ts";

type Fields = Readonly<Record<string, unknown>>;

/** A mapping in a kubeconfig, and the file against which its paths are resolved. */
export interface Section {
  readonly file: string;
  readonly fields: Fields;
}

export function fieldsOf(value: unknown): Fields {
  return typeof value === "object" && value !== null ? (value as Fields) : {};
}

export function mapping(section: Section, field: string): Section {
  const value = section.fields[field] ?? {};
  if (typeof value !== "object" || Array.isArray(value)) {
    throw mistake(section, `"${field}" is not a mapping; indent its fields below it`);
  }
  return { file: section.file, fields: fieldsOf(value) };
}

export function mappings(section: Section, field: string): Section[] {
  return list(section, field).map((item) => ({ file: section.file, fields: fieldsOf(item) }));
}

export function texts(section: Section, field: string): string[] {
  return list(section, field).map((item) => {
    if (item && typeof item === "object")
      throw mistake(section, `an item of "${field}" is not a string; put it in quotes`);
    return String(item ?? "");
  });
}

export function text(section: Section, field: string): string | undefined {
  const value = section.fields[field] ?? "";
  if (typeof value !== "string") throw mistake(section, `"${field}" is not a string; put its value in quotes`);
  return value || undefined;
}

export function flag(section: Section, field: string): boolean {
  const value = section.fields[field] ?? false;
  if (typeof value !== "boolean") throw mistake(section, `"${field}" is not true or false; write one, without quotes`);
  return value;
}

export function path(section: Section, field: string): string | undefined {
  const value = text(section, field);
  return value && resolve(dirname(section.file), value);
}

/** What FIELD-data holds in base64, or else the file that FIELD names. */
export function pem(section: Section, field: string): Material | undefined {
  const data = text(section, `${field}-data`);
  if (data) return { text: Buffer.from(data, "base64").toString(), label: `${section.file}: "${field}-data"` };
  const file = path(section, field);
  return file ? { file } : undefined;
}

export function mistake({ file }: { readonly file: string }, problem: string): InputError {
  return new InputError(printable(`${file}: ${problem}`));
}

function list(section: Section, field: string): readonly unknown[] {
  const value = section.fields[field] ?? [];
  if (!Array.isArray(value)) throw mistake(section, `"${field}" is not a list`);
  return value;
}
