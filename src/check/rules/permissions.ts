import { watchedResources } from "../../cluster/api-source.ts";
import { podPathOf } from "../../installation/installation.ts";
import type { ServerContainer } from "../../installation/servers.ts";
import { SERVICE_ACCOUNT_FOLDER } from "../../kube/credentials.ts";
import { qualifiedName, type Resource } from "../../kube/resources.ts";
import { fieldAt } from "../../manifests/manifest.ts";
import { selectionOf } from "../../plugins/kubernetes/sources.ts";
import type { Plan } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import { type Finding, findingIn } from "../finding.ts";
import { accountOf, allows, type Grant, groupOf, type Rbac } from "../rbac.ts";
import { pluginOf } from "./block.ts";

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
  const missing = needed.filter((resource) => !VERBS.every((verb) => allows(rules, verb, resource)));
  if (missing.length === 0) return;

  const subject = `ServiceAccount ${quote(account)}`;
  const unseen = grants.find(({ binding, isWhole }) => binding.kind === "ClusterRoleBinding" && !isWhole);
  if (unseen)
    return skip(`the rights of ${subject}, as the rules of ClusterRole ${quote(unseen.roleName)} were not supplied`);

  const problem = `${subject} may not list and watch ${missing.map(qualifiedName).join(", ")} in all Namespaces, so the server never has the cluster's records`;
  const helps = ({ rules }: Grant): boolean => needed.some((each) => allows(rules, "list", each));
  const own = grants.filter(({ binding, isByName }) => isByName && binding.kind === "ClusterRoleBinding");
  const role = (own.find(helps) ?? own[0])?.role;
  const local = grants.find((grant) => grant.binding.kind === "RoleBinding" && helps(grant))?.binding;
  // With none of these, the server's roles were most likely left out of the input.
  const astray = rbac.grantsMeantFor(account, workload).find(helps)?.binding ?? rbac.listerBeside(workload, needed);
  if (role) {
    yield findingIn(role, ["rules"], {
      ...RULE,
      problem,
      fix: `add to ClusterRole ${quote(role.name)}: ${rulesFor(missing)}`,
    });
  } else if (local) {
    const fix = `a RoleBinding holds in one Namespace; write a ClusterRoleBinding to a ClusterRole with ${rulesFor(missing)}`;
    yield findingIn(local, ["kind"], { ...RULE, problem, fix });
  } else if (astray) {
    const fix = `add the subject {kind: ServiceAccount, name: ${account}, namespace: ${workload.namespace ?? "NAMESPACE"}}, or correct the Pod's serviceAccountName`;
    yield findingIn(astray, ["subjects"], { ...RULE, problem, fix });
  }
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
  const groups = [...new Set(resources.map(groupOf))];
  const pluralsIn = (group: string): string[] =>
    resources.flatMap((each) => (groupOf(each) === group ? each.plural : []));
  return groups
    .map((group) => `{apiGroups: ["${group}"], resources: [${pluralsIn(group).join(", ")}], verbs: [list, watch]}`)
    .join(" and ");
}
