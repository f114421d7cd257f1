import { watchedResources } from "../../cluster/api-source.ts";
import { podPathOf } from "../../installation/installation.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { ServerContainer } from "../../installation/servers.ts";
import { SERVICE_ACCOUNT_FOLDER } from "../../kube/credentials.ts";
import { qualifiedName, type Resource } from "../../kube/resources.ts";
import { groupOf } from "../../manifests/kinds.ts";
import { fieldAt, type Manifest } from "../../manifests/manifest.ts";
import { selectionOf } from "../../plugins/kubernetes/sources.ts";
import type { Plan } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import { type Finding, findingIn } from "../finding.ts";
import { accountOf, allows, type Grant, type Rbac } from "../rbac.ts";

const RULE = { severity: "error", rule: "missing-permission" } as const;
const VERBS = ["list", "watch"];

export function* missingPermission(
  plan: Plan,
  server: ServerContainer,
  rbac: Rbac,
  skip: (what: string) => void,
): Iterable<Finding> {
  const needed = neededResources(plan);
  if (needed.length === 0) return;
  yield* missingToken(server, rbac);

  const { workload } = server;
  const account = accountOf(server);
  const grants = rbac.grantsTo(account, workload);
  // The server lists across all Namespaces, which no RoleBinding allows.
  const rules = grants.flatMap(({ binding, rules }) => (binding.kind === "ClusterRoleBinding" ? rules : []));
  const missing = lackingIn(rules, needed);
  if (missing.length === 0) return;

  const unseen = grants.find(({ binding, isWhole }) => binding.kind === "ClusterRoleBinding" && !isWhole);
  if (unseen)
    return skip(
      `the rights of ServiceAccount ${quote(account)}, as the rules of ClusterRole ${quote(unseen.roleName)} were not supplied`,
    );

  const problem = describeLack(account, missing);
  const helps = ({ rules }: Grant): boolean => needed.some((each) => allows(rules, "list", each));
  const own = grants.filter(({ binding, isByName }) => isByName && binding.kind === "ClusterRoleBinding");
  const role = (own.find(helps) ?? own[0])?.role;
  const local = grants.find((grant) => grant.binding.kind === "RoleBinding" && helps(grant))?.binding;
  const astray = rbac.grantsMeantFor(account, workload).find(helps)?.binding ?? rbac.listerBeside(workload, needed);
  if (role) {
    yield incompleteRole(role, account, missing);
  } else if (local) {
    const fix = `a RoleBinding holds in one Namespace; write a ClusterRoleBinding to a ClusterRole with ${rulesFor(missing)}`;
    yield findingIn(local, ["kind"], { ...RULE, problem, fix });
  } else if (astray) {
    const fix = `add the subject {kind: ServiceAccount, name: ${account}, namespace: ${workload.namespace ?? "NAMESPACE"}}, or correct the Pod's serviceAccountName`;
    yield findingIn(astray, ["subjects"], { ...RULE, problem, fix });
  } else yield* unboundRole(server, needed, rbac, skip);
}

/** Without a role of the server's name, its roles were most likely left out of the input. */
function* unboundRole(
  server: ServerContainer,
  needed: readonly Resource[],
  rbac: Rbac,
  skip: (what: string) => void,
): Iterable<Finding> {
  const account = accountOf(server);
  const meant = rbac.roleMeantFor(account, server.workload);
  if (!meant) return;
  const { role, rules, isWhole } = meant;
  const missing = lackingIn(rules, needed);
  if (rbac.hasClusterBindings) {
    const fix = `write a ClusterRoleBinding that gives it ClusterRole ${quote(role.name)}`;
    yield findingIn(role, ["metadata", "name"], { ...RULE, problem: describeLack(account, needed), fix });
  } else if (isWhole && missing.length > 0) yield incompleteRole(role, account, missing);
  else skip(`the rights of ServiceAccount ${quote(account)}, as no ClusterRoleBinding was supplied`);
}

function incompleteRole(role: Manifest, account: string, missing: readonly Resource[]): Finding {
  const place = `${role.object.aggregationRule ? "a role that is aggregated into " : ""}ClusterRole ${quote(role.name)}`;
  const fix = `add to ${place}: ${rulesFor(missing)}`;
  return findingIn(role, ["rules"], { ...RULE, problem: describeLack(account, missing), fix });
}

function lackingIn(rules: Grant["rules"], needed: readonly Resource[]): Resource[] {
  return needed.filter((resource) => !VERBS.every((verb) => allows(rules, verb, resource)));
}

function describeLack(account: string, missing: readonly Resource[]): string {
  return `ServiceAccount ${quote(account)} may not list and watch ${missing.map(qualifiedName).join(", ")} in all Namespaces, so the server never has the cluster's records`;
}

/** With other credentials than the Pod's, the server is somebody else. */
function neededResources({ blocks }: Plan): Resource[] {
  const resources = blocks.flatMap((block) => {
    const options = pluginOf(block, "kubernetes")?.options;
    const isOwn = options && !options.kubeconfig && options.endpoint === undefined && options.manifests === undefined;
    return isOwn ? watchedResources(selectionOf(options)) : [];
  });
  return [...new Set(resources)];
}

function* missingToken(server: ServerContainer, rbac: Rbac): Iterable<Finding> {
  const { workload, pod, files } = server;
  const field = "automountServiceAccountToken";
  const account = rbac.accounts.find(accountOf(server), workload);
  const byPod = pod[field] ?? undefined;
  const isMounted = byPod ?? fieldAt(account?.object, [field]) !== false;
  const token = `${SERVICE_ACCOUNT_FOLDER}/token`;
  if (isMounted || files.isMounted(token) || files.isMounted(token.replace("/var", ""))) return;
  const what = {
    ...RULE,
    problem: `the Pods of ${workload.kind} ${quote(workload.name)} get no token for the API server, so the server will not start`,
    fix: `set "${field}: true" in the Pod's spec`,
  };
  yield account && byPod === undefined
    ? findingIn(account, [field], what)
    : findingIn(workload, [...podPathOf(server), field], what);
}

function rulesFor(resources: readonly Resource[]): string {
  const groups = [...new Set(resources.map(({ apiVersion }) => groupOf(apiVersion)))];
  const pluralsIn = (group: string): string[] =>
    resources.flatMap((each) => (groupOf(each.apiVersion) === group ? each.plural : []));
  return groups
    .map((group) => `{apiGroups: ["${group}"], resources: [${pluralsIn(group).join(", ")}], verbs: [list, watch]}`)
    .join(" and ");
}
