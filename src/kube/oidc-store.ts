// Writes refreshed tokens back to a kubeconfig, or kubectl would be left with a refresh token that is spent.
import { randomUUID } from "node:crypto";
import { access, constants, open, readFile, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import type { YAMLMap } from "yaml";
import type { Excerpt } from "../manifests/excerpt.ts";
import { dropSyntaxTree, nodeAt, parseYaml, syntaxTree } from "../manifests/yaml.ts";
import { runAtOnce } from "../scheduling/turns.ts";
import { fieldsOf } from "./kubeconfig-fields.ts";
import type { OidcConfig, OidcTokens } from "./oidc-config.ts";

const LOCK_TRIES = 20;
const LOCK_PAUSE_MS = 50;
const NOT_EDITABLE = "the user's tokens are merged or shared with other fields";

/** Changes nothing else in the file. */
export async function storeTokens({ file, user, stored }: OidcConfig, tokens: OidcTokens): Promise<void> {
  const target = await realpath(file);
  if (!(await stat(target)).isFile()) throw new Error("it is not a file");
  // Renaming would replace even a file that its owner has made read-only.
  await access(target, constants.W_OK);
  const unlock = await lock(`${file}.lock`);
  try {
    const bytes = await readFile(target);
    let source = legacyHookDecode(bytes);
    const { config, fields } = providerConfig(source, user);
    if (fields["refresh-token"] !== stored.refreshToken) throw new Error("its tokens have changed meanwhile");
    for (const [field, token] of Object.entries({ "id-token": tokens.idToken, "refresh-token": tokens.refreshToken })) {
      if (!token) continue;
      source = withField(source, user, field, token);
      fields[field] = token;
    }
    // An anchor or a merge key may give the edit another meaning.
    if (!isDeepStrictEqual(providerConfig(source, user).config, config)) throw new Error(NOT_EDITABLE);
    await replaceFile(target, encode(source, getBOMEncoding(bytes)));
  } finally {
    await unlock();
  }
}

/** kubectl holds this file for a moment while it edits. One that stays is a leftover, and not worth losing a token. */
async function lock(path: string): Promise<() => Promise<void>> {
  for (let tries = 0; tries < LOCK_TRIES; tries++) {
    try {
      await writeFile(path, "", { flag: "wx" });
      return () => rm(path, { force: true });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") break;
      await sleep(LOCK_PAUSE_MS);
    }
  }
  return async () => {};
}

/** The whole kubeconfig, and the place in it of the user's tokens. */
function providerConfig(source: string, user: string) {
  const config = parseYaml(excerptOf(source));
  const { users } = fieldsOf(config);
  const index = Array.isArray(users) ? users.findIndex((each) => String(fieldsOf(each).name) === user) : -1;
  const path = ["users", index, "user", "auth-provider", "config"];
  const fields: Record<string, unknown> = path.reduce((parent, step) => fieldsOf(parent[step]), fieldsOf(config));
  if (!fields["refresh-token"]) throw new Error("the user's tokens cannot be found in it");
  return { config, path, fields };
}

function excerptOf(text: string): Excerpt {
  return { file: "the kubeconfig", text, firstLine: 1 };
}

/** Edits the text, as printing the document would change its layout. What is written suits both YAML and JSON. */
function withField(source: string, user: string, field: string, value: string): string {
  const { node } = nodeAt(runAtOnce(syntaxTree(excerptOf(source))), providerConfig(source, user).path);
  dropSyntaxTree();
  const { items = [], flow } = (node ?? {}) as Partial<YAMLMap.Parsed>;
  const pairOf = (name: string) => items.findLast(({ key }) => String(key) === name);
  const old = pairOf(field);
  const place = old ?? pairOf("refresh-token");
  if (!place) throw new Error(NOT_EDITABLE);
  const { key, value: oldValue } = place;
  const before = source.slice(0, key.range[0]);
  const pair = `${flow ? `"${field}"` : field}: ${JSON.stringify(value)}`;
  if (old) return before + pair + source.slice(source.slice(0, (oldValue ?? key).range[1]).trimEnd().length);
  const separator = flow ? ", " : (source.includes("\r\n") ? "\r" : "") + before.slice(before.lastIndexOf("\n"));
  return before + pair + separator + source.slice(before.length);
}

/** In the encoding that the file's byte order mark named, and with that mark. */
function encode(text: string, encoding: ReturnType<typeof getBOMEncoding>): Buffer {
  if (!encoding) return Buffer.from(text);
  const bytes = Buffer.from(`\uFEFF${text}`, encoding === "utf-8" ? "utf8" : "utf16le");
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}

/** In one step, keeping the mode and the owner. */
async function replaceFile(path: string, bytes: Buffer): Promise<void> {
  const { mode, uid, gid } = await stat(path);
  const draft = `${path}.${randomUUID()}.tmp`;
  const file = await open(draft, "wx", 0o600);
  try {
    await file.writeFile(bytes);
    await file.chown(uid, gid);
    await file.chmod(mode & 0o777);
    await file.sync();
    await rename(draft, path);
  } finally {
    await Promise.all([file.close(), rm(draft, { force: true })]);
  }
}
