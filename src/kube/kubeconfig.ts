import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { readText } from "../files/read.ts";
import type { Environment } from "../text/environment.ts";
import { MIB } from "../text/numbers.ts";
import { printable, quote } from "../text/printable.ts";
import { suggest } from "../text/suggest.ts";
import { followAuthority, followFiles, type Latest } from "./credential-files.ts";
import { type Access, Credentials, followAccess, parseServer } from "./credentials.ts";
import { fieldsOf, flag, mapping, mappings, mistake, pem, type Section, text } from "./kubeconfig-fields.ts";
import { identityOf } from "./kubeconfig-user.ts";
import { parseProxy } from "./proxy-choice.ts";

export interface KubeconfigChoice {
  /** By default the files that KUBECONFIG lists, or else ~/.kube/config. */
  readonly file?: string | undefined;
  /** By default the current context. */
  readonly context?: string | undefined;
  /** In place of the cluster's own address. */
  readonly server?: string | undefined;
  readonly env?: Environment;
}

/** What the chosen context comes to. */
interface Profile {
  readonly server: string;
  readonly isAnonymous: boolean;
  readonly access: Latest<Access>;
}

const MAX_KUBECONFIG_BYTES = 16 * MIB;

/** Reads kubeconfigs as kubectl does: of several files, the first to define a name wins. Throws an InputError. */
export async function kubeconfigCredentials(choice: KubeconfigChoice = {}): Promise<Credentials> {
  const { file, env = process.env } = choice;
  const files = file === undefined ? defaultFiles(env) : [file];
  const { parseYaml } = await import("../manifests/yaml.ts");
  const readConfig = (path: string): Section => {
    const source = readText(path, MAX_KUBECONFIG_BYTES);
    return { file: path, fields: fieldsOf(parseYaml({ file: path, text: source, firstLine: 1 })) };
  };
  const latest = followFiles<Profile>(files, (last) => {
    const configs = files.map(readConfig);
    const profile = profileOf(configs, choice, env);
    // kubectl writes the users last, so a file that is cut short there is still valid.
    if (profile.isAnonymous && last?.isAnonymous === false && profile.server === last.server) {
      throw mistake({ file: files.join(delimiter) }, "the user has lost its credentials");
    }
    return profile;
  });
  return new Credentials((warn) => latest(warn).access(warn));
}

function profileOf(configs: readonly Section[], choice: KubeconfigChoice, env: Environment): Profile {
  const contextName = choice.context || configs.map((config) => text(config, "current-context")).find(Boolean);
  const context = named(configs, "context", contextName);
  const cluster = named(configs, "cluster", text(context, "cluster"));
  const userName = text(context, "user");
  const user = userName ? named(configs, "user", userName) : { file: context.file, fields: {} };

  const server = choice.server ?? text(cluster, "server");
  if (!server) throw mistake(cluster, 'the cluster has no "server"; add the URL of the API server');
  const proxy = text(cluster, "proxy-url");
  const authority = pem(cluster, "certificate-authority");
  const ca = authority && followAuthority(authority);
  const { headers, keyPair, token, plugin, isAnonymous } = identityOf(userName ?? "", user, cluster, ca, env);
  const skipsVerification = flag(cluster, "insecure-skip-tls-verify");
  // kubectl takes a bare "localhost:8080" for plain HTTP. Credentials are never sent that way on a guess.
  const scheme = isAnonymous && !ca && !skipsVerification ? "http" : "https";
  const fixed = {
    server: parseServer(server.includes("://") ? server : `${scheme}://${server}`),
    proxy: proxy ? parseProxy(proxy, printable(`${cluster.file}: "proxy-url"`)) : undefined,
    serverName: text(cluster, "tls-server-name"),
    skipsVerification,
    namespace: text(context, "namespace"),
    headers,
    plugin,
  };
  return { server, isAnonymous, access: followAccess(fixed, { ca, keyPair, token }, env) };
}

function defaultFiles({ KUBECONFIG = "", HOME }: Environment): string[] {
  const listed = KUBECONFIG.split(delimiter).filter(Boolean);
  if (listed.length === 0) return [join(HOME ?? homedir(), ".kube", "config")];
  // Missing files are skipped, unless that leaves none: then reading the first gives the error.
  const present = listed.filter((file) => existsSync(file));
  return present.length > 0 ? present : listed.slice(0, 1);
}

function named(configs: readonly Section[], kind: "context" | "cluster" | "user", name: string | undefined): Section {
  const isChosen = ({ fields }: Section): boolean => String(fields.name) === name;
  for (const config of configs) {
    const [found, second] = mappings(config, `${kind}s`).filter(isChosen);
    if (second) throw mistake(config, `there are two ${kind}s named ${quote(name ?? "")}; remove or rename one`);
    if (found) return mapping(found, kind);
  }
  const known = configs.flatMap((config) => mappings(config, `${kind}s`)).map(({ fields }) => String(fields.name));
  const problem = name ? `there is no ${kind} ${quote(name)}` : `no ${kind} is chosen`;
  const advice = known.length > 0 ? suggest(name ?? "", known) : `is this a kubeconfig? It defines no ${kind}s`;
  throw mistake({ file: configs.map(({ file }) => file).join(delimiter) }, `${problem}; ${advice}`);
}
