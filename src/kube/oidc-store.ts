// Writes refreshed tokens back to a kubeconfig, or kubectl would be left with a refresh token that is spent.
import { randomUUID } from "node:crypto";
import { access, constants, open, readFile, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { isMap, isSeq, type Pair, type ParsedNode, parseAllDocuments, type YAMLMap } from "yaml";
import type { OidcConfig, OidcTokens } from "./oidc-config.ts";

const LOCK_TRIES = 20;
const LOCK_PAUSE_MS = 50;

/** Changes nothing else in the file. */
export async function storeTokens({ file, user, stored }: OidcConfig, tokens: OidcTokens): Promise<void> {
  const target = await realpath(file);
  if (!(await stat(target)).isFile()) throw new Error("it is not a file");
  // Renaming would replace even a file that its owner has made read-only.
  await access(target, constants.W_OK);
  const unlock = await lock(`${file}.lock`);
  try {
    let source = await readFile(target, "utf8");
    if (providerConfig(source, user).get("refresh-token") !== stored.refreshToken) {
      throw new Error("its tokens have changed meanwhile");
    }
    if (tokens.idToken) source = withField(source, user, "id-token", tokens.idToken);
    if (tokens.refreshToken) source = withField(source, user, "refresh-token", tokens.refreshToken);
    // Throws if the edit has spoiled the file.
    providerConfig(source, user);
    await replaceFile(target, source);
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

function providerConfig(source: string, user: string): YAMLMap.Parsed {
  const [document] = parseAllDocuments(source, { version: "1.1", uniqueKeys: false });
  const users = document?.errors.length === 0 ? document.get("users") : undefined;
  const entry = isSeq(users) && users.items.find((each) => isMap(each) && String(each.get("name")) === user);
  const config = isMap(entry) && entry.getIn(["user", "auth-provider", "config"]);
  if (isMap(config) && config.has("refresh-token")) return config as YAMLMap.Parsed;
  throw new Error("the user's tokens cannot be found in it");
}

/** Edits the text, as printing the document would change its layout. What is written suits both YAML and JSON. */
function withField(source: string, user: string, field: string, value: string): string {
  const { items, flow } = providerConfig(source, user);
  const pairOf = (name: string) => items.find(({ key }) => String(key) === name);
  const old = pairOf(field);
  const { key, value: oldValue } = old ?? (pairOf("refresh-token") as Pair<ParsedNode, ParsedNode>);
  const before = source.slice(0, key.range[0]);
  const pair = `${flow ? `"${field}"` : field}: ${JSON.stringify(value)}`;
  if (old) return before + pair + source.slice(source.slice(0, (oldValue ?? key).range[1]).trimEnd().length);
  const separator = flow ? ", " : (source.includes("\r\n") ? "\r" : "") + before.slice(before.lastIndexOf("\n"));
  return before + pair + separator + source.slice(before.length);
}

/** In one step, keeping the mode and the owner. */
async function replaceFile(path: string, text: string): Promise<void> {
  const { mode, uid, gid } = await stat(path);
  const draft = `${path}.${randomUUID()}.tmp`;
  const file = await open(draft, "wx", 0o600);
  try {
    await file.writeFile(text);
    await file.chown(uid, gid);
    await file.chmod(mode & 0o777);
    await file.sync();
    await rename(draft, path);
  } finally {
    await Promise.all([file.close(), rm(draft, { force: true })]);
  }
}
