import { existsSync } from "node:fs";
import type { Environment } from "../text/environment.ts";
import { quote } from "../text/printable.ts";
import { suggest } from "../text/suggest.ts";
import { followKeyPair, followToken, type KeyPair, type Latest, type Material, readToken } from "./credential-files.ts";
import type { CredentialPlugin } from "./credential-plugin.ts";
import { EXEC_API_VERSIONS, type ExecConfig, ExecPlugin, INTERACTIVE_MODES } from "./exec-plugin.ts";
import { flag, mapping, mappings, mistake, path, pem, type Section, text, texts } from "./kubeconfig-fields.ts";
import type { OidcConfig } from "./oidc-config.ts";
import { OidcProvider } from "./oidc-provider.ts";

/** The ways in which a kubeconfig's user says who it is. */
interface Identity {
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly keyPair: Latest<KeyPair> | undefined;
  readonly token: Latest<string> | undefined;
  readonly plugin: CredentialPlugin | undefined;
  readonly isAnonymous: boolean;
}

export function identityOf(
  name: string,
  user: Section,
  cluster: Section,
  ca: Latest<string> | undefined,
  env: Environment,
): Identity {
  const token = tokenOf(user);
  const keyPair = keyPairOf(user);
  const username = text(user, "username");
  const basic = username && Buffer.from(`${username}:${text(user, "password") ?? ""}`).toString("base64");
  const hasOwn = Boolean(token || keyPair || basic);
  // As in client-go, a provider's token may go with a certificate, but a program is run only for a user with nothing else.
  const hasProvider = user.fields["auth-provider"] && !token && !basic;
  const hasExec = user.fields.exec && !hasOwn;
  let plugin: CredentialPlugin | undefined;
  if (hasExec) plugin = ExecPlugin.for(execConfigOf(user, cluster, ca, env));
  else if (hasProvider) plugin = OidcProvider.for(oidcConfigOf(name, user, env));
  return {
    headers: { ...(basic && { Authorization: `Basic ${basic}` }), ...impersonation(user) },
    keyPair,
    token: token && followToken(token),
    plugin,
    isAnonymous: !hasOwn && !plugin,
  };
}

function tokenOf(user: Section): Material | undefined {
  const [file, inline] = [path(user, "tokenFile"), text(user, "token")];
  if (file && (!inline || existsSync(file))) return { file };
  return inline ? { text: inline, label: `${user.file}: "token"` } : undefined;
}

function oidcConfigOf(name: string, user: Section, env: Environment): OidcConfig {
  const provider = mapping(user, "auth-provider");
  if (text(provider, "name") !== "oidc") {
    throw mistake(user, 'as in kubectl, the only "auth-provider" is oidc; use an "exec" plugin');
  }
  const config = mapping(provider, "config");
  const [idToken, refreshToken] = [text(config, "id-token"), text(config, "refresh-token")];
  if (!idToken && !refreshToken) throw mistake(user, 'the user has no "id-token" and no "refresh-token"; sign in');
  return {
    file: user.file,
    user: name,
    stored: { idToken: idToken && readToken({ text: idToken, label: `${user.file}: "id-token"` }), refreshToken },
    issuer: text(config, "idp-issuer-url"),
    clientId: text(config, "client-id"),
    clientSecret: text(config, "client-secret"),
    ca: pem(config, "idp-certificate-authority"),
    env,
  };
}

function keyPairOf(user: Section): Latest<KeyPair> | undefined {
  const [cert, key] = [pem(user, "client-certificate"), pem(user, "client-key")];
  if (cert && !key) throw mistake(user, 'the user has a client certificate but no "client-key"');
  return cert && key && followKeyPair(cert, key);
}

function impersonation(user: Section): Identity["headers"] {
  const [name, uid, extra] = [text(user, "as"), text(user, "as-uid"), mapping(user, "as-user-extra")];
  const groups = texts(user, "as-groups").map(headerValue);
  const extras = Object.keys(extra.fields).map((key) => [
    `Impersonate-Extra-${encodeURIComponent(key)}`,
    texts(extra, key).map(headerValue),
  ]);
  return {
    ...(name && { "Impersonate-User": headerValue(name) }),
    ...(uid && { "Impersonate-Uid": headerValue(uid) }),
    ...(groups.length > 0 && { "Impersonate-Group": groups }),
    ...Object.fromEntries(extras),
  };
}

/** Node sends a header as Latin-1, and the API server reads it as UTF-8. */
function headerValue(value: string): string {
  return Buffer.from(value).toString("latin1");
}

function execConfigOf(user: Section, cluster: Section, ca: Latest<string> | undefined, env: Environment): ExecConfig {
  const exec = mapping(user, "exec");
  const command = text(exec, "command")?.includes("/") ? path(exec, "command") : text(exec, "command");
  if (!command) throw mistake(exec, '"exec" has no "command"');
  const added = mappings(exec, "env").map((variable) => {
    const name = text(variable, "name");
    if (!name) throw mistake(exec, 'a variable in "env" has no "name"');
    return [name, text(variable, "value") ?? ""];
  });
  return {
    command,
    args: texts(exec, "args"),
    env: { ...env, ...Object.fromEntries(added) },
    apiVersion: oneOf(exec, "apiVersion", EXEC_API_VERSIONS),
    interactiveMode: oneOf(exec, "interactiveMode", INTERACTIVE_MODES, "IfAvailable"),
    installHint: text(exec, "installHint"),
    cluster: flag(exec, "provideClusterInfo")
      ? clusterInfoOf(
          cluster,
          ca?.(() => {}),
        )
      : undefined,
  };
}

function clusterInfoOf(cluster: Section, ca: string | undefined): object {
  const { fields } = cluster;
  const extension = mappings(cluster, "extensions").find(
    (each) => each.fields.name === "client.authentication.k8s.io/exec",
  );
  return {
    server: fields.server,
    "tls-server-name": fields["tls-server-name"],
    "insecure-skip-tls-verify": fields["insecure-skip-tls-verify"],
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    "proxy-url": fields["proxy-url"],
    "disable-compression": fields["disable-compression"],
    config: extension?.fields.extension ?? null,
  };
}

function oneOf<Word extends string>(exec: Section, field: string, words: readonly Word[], fallback?: Word): Word {
  const given = text(exec, field) ?? fallback ?? "";
  const word = words.find((each) => each === given);
  if (word) return word;
  throw mistake(exec, `the "${field}" of "exec" is ${given ? quote(given) : "missing"}; ${suggest(given, words)}`);
}
