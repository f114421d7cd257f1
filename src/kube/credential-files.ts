// Tokens and certificates rotate on disk, and a reader may come upon them half written. So each is checked before use.
import { createPrivateKey, X509Certificate } from "node:crypto";
import { statSync } from "node:fs";
import { readText } from "../files/read.ts";
import { fileVersion } from "../files/version.ts";
import { InputError } from "../text/input-error.ts";
import { MIB } from "../text/numbers.ts";
import { messageOf, printable } from "../text/printable.ts";

/** Gives the last good value. `warn` is told, once, of a file that has become unusable. */
export type Latest<Value> = (warn: (problem: string) => void) => Value;

/** A file, or text that stands in a kubeconfig, with the name by which errors call it. */
export type Material = { readonly file: string } | { readonly text: string; readonly label: string };

export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

export const MAX_CREDENTIAL_BYTES = 4 * MIB;

/** Calls `read` now, and again once a file has changed. Only this first call may throw. */
export function followFiles<Value>(paths: readonly string[], read: (last?: Value) => Value): Latest<Value> {
  // A pipe can be read only once.
  const files = paths.filter((path) => !isPipe(path));
  const versionNow = (): string => files.map(fileVersion).join(" ");
  let version = versionNow();
  let value = read();
  let problem: string | undefined;
  return (warn) => {
    const current = versionNow();
    // A failed reading is tried again in any case, as the fault may lie in a file that this one names.
    if (current === version && problem === undefined) return value;
    version = current;
    try {
      value = read(value);
      problem = undefined;
    } catch (error) {
      if (messageOf(error) !== problem) warn(messageOf(error));
      problem = messageOf(error);
    }
    return value;
  };
}

export function followAuthority(ca: Material): Latest<string> {
  return followFiles(filesOf(ca), () => readCertificates(ca));
}

export function followKeyPair(cert: Material, key: Material): Latest<KeyPair> {
  return followFiles(filesOf(cert, key), () => readKeyPair(cert, key));
}

export function followToken(token: Material): Latest<string> {
  return followFiles(filesOf(token), () => readToken(token));
}

export function readToken(material: Material): string {
  const token = textOf(material).trim();
  if (/^[ -~]+$/.test(token)) return token;
  throw new InputError(`${labelOf(material)} ${token ? "is not a token: it must be one line of ASCII" : "is empty"}`);
}

export function readKeyPair(certMaterial: Material, keyMaterial: Material): KeyPair {
  const [cert, key] = [readCertificates(certMaterial), textOf(keyMaterial)];
  const privateKey = parsed(keyMaterial, "private key", () => createPrivateKey({ key, passphrase: "" }));
  if (new X509Certificate(cert).checkPrivateKey(privateKey)) return { cert, key };
  throw new InputError(`the key in ${labelOf(keyMaterial)} is not that of the certificate in ${labelOf(certMaterial)}`);
}

/** The whole CERTIFICATE blocks in a PEM text. */
export function certificatesIn(pem: string): string[] {
  return pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
}

function readCertificates(material: Material): string {
  const pem = textOf(material);
  const certificates = certificatesIn(pem);
  if (pem.split("-----BEGIN CERTIFICATE").length - 1 > certificates.length) {
    throw new InputError(`${labelOf(material)} has a certificate that is cut short`);
  }
  parsed(material, "certificate", () => new X509Certificate(certificates[0] ?? ""));
  return pem;
}

function parsed<Value>(material: Material, kind: string, parse: () => Value): Value {
  try {
    return parse();
  } catch (cause) {
    throw new InputError(`${labelOf(material)} holds no usable ${kind} in PEM form`, { cause });
  }
}

function filesOf(...materials: readonly Material[]): string[] {
  return materials.flatMap((material) => ("file" in material ? [material.file] : []));
}

function textOf(material: Material): string {
  return "file" in material ? readText(material.file, MAX_CREDENTIAL_BYTES) : material.text;
}

function labelOf(material: Material): string {
  return printable("file" in material ? material.file : material.label);
}

function isPipe(path: string): boolean {
  return fileVersion(path) !== undefined && statSync(path).isFIFO();
}
