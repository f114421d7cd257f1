// Asking with a key: through `dig`, which judges the signatures itself, or with bytes of our own making.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { promisify } from "node:util";
import { encodeMessage } from "../../../src/dns/encode.ts";
import { parseLowerName } from "../../../src/dns/name.ts";
import { signRequest } from "../../../src/dns/tsig.ts";
import { queryFor } from "../../support/client.ts";
import { findProgram } from "../../support/programs.ts";

export const newSecret = () => randomBytes(32).toString("base64");

/** Any complaint of `dig` about a signature or a transfer. */
export const COMPLAINT = /couldn't verify|could not be validated|transfer failed|communications error/i;

export async function dig(port, words) {
  const args = ["-r", "@127.0.0.1", "-p", `${port}`, "+tries=1", "+time=20", ...words.split(" ")];
  const { stdout, stderr } = await promisify(execFile)(findProgram("dig"), args, { maxBuffer: Infinity });
  return stdout + stderr;
}

/** `{ wire, verifier }` for a question like "a.example A". */
export function signed(question, { name, secret, algorithm = "hmac-sha256", nowMs = Date.now(), ...options }) {
  const key = { name: parseLowerName(name), algorithm, secret: Buffer.from(secret, "base64") };
  return signRequest(encodeMessage(queryFor(question, options)), key, nowMs);
}
