// Options that need another option, or another plugin, in order to count.
import type { Complaint, Token } from "../../../corefile/syntax.ts";
import { pluginOf } from "../../../installation/parsed-plugins.ts";
import { NAMESPACE_NAME } from "../../../kube/resources.ts";
import type { PlannedBlock } from "../../../server/plan.ts";
import { quote } from "../../../text/printable.ts";
import { directiveOf, lineOf, where } from "../block.ts";
import { builtInDirectives, hasOtherPlugin, holds } from "../survey.ts";
import { idleOption, noEffect } from "./rule.ts";

const ZONE_SOURCES = ["auto", "file", "k8s_external", "kubernetes", "secondary"];
/** How each plugin names a label. */
const LABEL_USES = new Map([
  ["dnstap", /\{\/[^{}]+\}/],
  ["log", /\{\/[^{}]+\}/],
  ["rewrite", /^\{[^/{}]+\/.+\}$/],
  ["template", /\.Meta\b/],
  ["view", /\bmetadata\(/],
]);

export function* idleCacheOptions(block: PlannedBlock): Iterable<Complaint> {
  const cache = pluginOf(block, "cache");
  if (!cache) return;
  const { zones, success, denial } = cache.options;
  if (![success, denial].every(({ disabled }) => zones.every((zone) => holds(disabled, zone)))) return;
  for (const option of ["prefetch", "serve_stale", "keepttl"]) {
    yield* idleOption(cache.directives[0], option, '"disable" leaves nothing to cache', 'name zones after "disable"');
  }
}

export function* idleKubernetesOptions(block: PlannedBlock): Iterable<Complaint> {
  const kubernetes = pluginOf(block, "kubernetes");
  if (!kubernetes) return;
  const { kubeconfig, endpoint, manifests, endpoints, namespaces } = kubernetes.options;
  const [directive] = kubernetes.directives;
  if (kubeconfig) {
    for (const option of ["endpoint", "tls"])
      yield* idleOption(directive, option, "kubeconfig wins", "remove kubeconfig");
  } else if (endpoint === undefined) {
    yield* idleOption(directive, "tls", "without endpoint the Pod's own credentials are used", 'add "endpoint URL"');
  } else if (endpoint.startsWith("http://")) {
    yield* idleOption(directive, "tls", "the endpoint is plain HTTP", 'write "https://"');
  }
  for (const option of manifests === undefined ? [] : ["apiserver_qps", "apiserver_burst", "apiserver_max_inflight"]) {
    yield* idleOption(directive, option, "with manifests no API server is asked", "remove manifests");
  }
  if (!endpoints) {
    const reason = "with noendpoints no endpoint is known";
    yield* idleOption(directive, "endpoint_pod_names", reason, "remove noendpoints");
    for (const external of pluginOf(block, "k8s_external")?.directives ?? []) {
      yield* idleOption(external, "headless", reason, "remove noendpoints");
    }
  }
  const invalid = namespaces.find((name) => !NAMESPACE_NAME.test(name));
  if (invalid !== undefined) {
    const problem = `no Namespace can have the name ${quote(invalid)}`;
    const suggestion = "write whole names in lower case, with spaces between them";
    yield noEffect(lineOf(kubernetes.directives, "namespaces").name, problem, suggestion);
  }
}

export function* idleAcl(block: PlannedBlock): Iterable<Complaint> {
  const acl = pluginOf(block, "acl");
  if (!acl) return;
  if (acl.options.every(({ policies }) => policies.every(({ action }) => action === "allow"))) {
    const problem = "acl allows whatever no line matches, and no line denies anything, so every query is allowed";
    yield noEffect(acl.directives[0].name, problem, 'add "block" as the last line in its braces');
  }
  for (const { policies } of acl.options) {
    const catchAll = policies.find(({ types, sources }) => !types && !sources);
    const next =
      catchAll && policies.slice(policies.indexOf(catchAll)).find(({ action }) => action !== catchAll.action);
    if (!next) continue;
    const problem = `the line at ${where(catchAll.at)} matches every query first, so this one never applies`;
    yield noEffect(next.at, problem, "move that line to the end");
  }
}

export function* lonelyTransfer(block: PlannedBlock): Iterable<Complaint> {
  const transfer = pluginOf(block, "transfer");
  if (!transfer || hasOtherPlugin(block) || ZONE_SOURCES.some((name) => directiveOf(block, name))) return;
  const suggestion = "move it to the block of the file, auto, secondary or kubernetes whose zone it should send";
  yield noEffect(transfer.directives[0].name, "no plugin of this block has a zone to transfer", suggestion);
}

export function* labelsWithoutMetadata(block: PlannedBlock): Iterable<Complaint> {
  if (directiveOf(block, "metadata")) return;
  for (const directive of builtInDirectives(block)) {
    const use = LABEL_USES.get(directive.name.text);
    const words: Token[] = use ? [directive, ...directive.options].flatMap(({ args }) => args) : [];
    const word = words.find(({ text }) => use?.test(text));
    if (word) yield noEffect(word, "without the metadata plugin, no label is ever set", 'add "metadata" to this block');
  }
}
