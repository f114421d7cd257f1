// What the supplied roles and bindings let a ServiceAccount do.

import * as v from "valibot";
import { append } from "../collections/groups.ts";
import { NamespacedObjects } from "../installation/namespaced.ts";
import type { ServerContainer } from "../installation/servers.ts";
import type { Resource } from "../kube/resources.ts";
import { groupOf } from "../manifests/kinds.ts";
import { fieldAt, listOf, type Manifest, ofKind, validate } from "../manifests/manifest.ts";

const STRINGS = listOf(v.string());
const RULE = v.object({ apiGroups: STRINGS, resources: STRINGS, verbs: STRINGS, resourceNames: STRINGS });
const RULES = listOf(RULE);
const AGGREGATION = v.nullish(
  v.object({
    clusterRoleSelectors: listOf(
      v.object({
        matchLabels: v.nullish(v.record(v.string(), v.string()), {}),
        matchExpressions: listOf(v.unknown()),
      }),
    ),
  }),
);
const BINDING = v.object({
  roleRef: v.object({ kind: v.string(), name: v.string() }),
  subjects: listOf(v.object({ kind: v.string(), name: v.string(), namespace: v.nullish(v.string()) })),
});

type PolicyRule = v.InferOutput<typeof RULE>;

const EVERYTHING = { apiGroups: ["*"], resources: ["*"], verbs: ["*"], resourceNames: [] };
/** Roles that every cluster has, with those of their rules that bear on a DNS server. */
const DEFAULT_ROLES = new Map<string, readonly PolicyRule[]>([
  ["cluster-admin", [EVERYTHING]],
  ["system:basic-user", []],
  ["system:discovery", []],
  ["system:public-info-viewer", []],
  ["system:service-account-issuer-discovery", []],
]);

interface RoleRules {
  readonly rules: readonly PolicyRule[];
  /** False if the role was not supplied, or is yet to be filled from others. */
  readonly isWhole: boolean;
}

export interface Grant extends RoleRules {
  readonly binding: Manifest;
  readonly roleName: string;
  readonly role: Manifest | undefined;
  /** False if the binding names only a group. */
  readonly isByName: boolean;
}

interface Subject {
  readonly binding: Manifest;
  readonly namespace: string | undefined;
}

export class Rbac {
  readonly accounts: NamespacedObjects;
  readonly hasClusterBindings: boolean;
  private readonly clusterRoles: readonly Manifest[];
  /** ClusterRoles, by the last part of their names. */
  private readonly rolesByName = new Map<string, Manifest>();
  private readonly roles: Readonly<Record<"Role" | "ClusterRole", NamespacedObjects>>;
  private readonly byAccount = new Map<string, Subject[]>();
  private readonly byGroup = new Map<string, Manifest[]>();
  /** ClusterRoleBindings, by the last part of their names. */
  private readonly byName = new Map<string, Manifest[]>();
  /** ClusterRoleBindings, by the Namespaces of their accounts. */
  private readonly byNamespace = new Map<string, Manifest[]>();
  private readonly listers = new Map<string, Manifest | undefined>();
  private readonly grants = new Map<Manifest, Omit<Grant, "isByName">>();

  constructor(manifests: readonly Manifest[]) {
    const named = (kind: string): NamespacedObjects => new NamespacedObjects(ofKind(manifests, kind));
    this.accounts = named("ServiceAccount");
    this.roles = { Role: named("Role"), ClusterRole: named("ClusterRole") };
    this.clusterRoles = ofKind(manifests, "ClusterRole");
    this.hasClusterBindings = ofKind(manifests, "ClusterRoleBinding").length > 0;
    for (const role of this.clusterRoles) this.rolesByName.set(lastPartOf(role.name), role);
    for (const binding of [...ofKind(manifests, "ClusterRoleBinding"), ...ofKind(manifests, "RoleBinding")]) {
      const isLocal = binding.kind === "RoleBinding";
      if (!isLocal) append(this.byName, lastPartOf(binding.name), binding);
      for (const { kind, name, namespace } of validate(binding, BINDING.entries.subjects, ["subjects"])) {
        const [, userNamespace, user] = /^system:serviceaccount:(.+):(.+)$/.exec(name) ?? [];
        if (!isLocal && namespace) append(this.byNamespace, namespace, binding);
        if (kind === "Group") append(this.byGroup, name, binding);
        else if (kind === "User" && user) append(this.byAccount, user, { binding, namespace: userNamespace });
        else if (kind === "ServiceAccount")
          append(this.byAccount, name, { binding, namespace: namespace ?? binding.namespace });
      }
    }
  }

  grantsTo(account: string, { namespace }: Manifest): Grant[] {
    const mayBeOwn = (subject: Subject): boolean => !namespace || !subject.namespace || subject.namespace === namespace;
    const ownGroups = namespace
      ? [`system:serviceaccounts:${namespace}`]
      : [...this.byGroup.keys()].filter((name) => name.startsWith("system:serviceaccounts:"));
    const groups = ["system:authenticated", "system:serviceaccounts", ...ownGroups];
    return [
      ...(this.byAccount.get(account) ?? []).filter(mayBeOwn).map(({ binding }) => this.grantOf(binding, true)),
      ...groups.flatMap((group) => this.byGroup.get(group) ?? []).map((binding) => this.grantOf(binding, false)),
    ];
  }

  /** ClusterRoleBindings that have the name of the workload or of its account, or name that account in any Namespace. */
  grantsMeantFor(account: string, workload: Manifest): Grant[] {
    const namesakes = account === "default" ? [] : (this.byAccount.get(account) ?? []).map(({ binding }) => binding);
    return [...[workload.name, account].flatMap((name) => this.byName.get(name) ?? []), ...namesakes]
      .filter(({ kind }) => kind === "ClusterRoleBinding")
      .map((binding) => this.grantOf(binding, false));
  }

  /** The ClusterRole that has the name of the workload or of its account. */
  roleMeantFor(account: string, workload: Manifest): (RoleRules & { readonly role: Manifest }) | undefined {
    const role = this.rolesByName.get(workload.name) ?? this.rolesByName.get(account);
    return role && { role, ...this.rulesOf(role) };
  }

  /** A ClusterRoleBinding that lets any account of the workload's Namespace list all of `resources`. */
  listerBeside({ namespace = "" }: Manifest, resources: readonly Resource[]): Manifest | undefined {
    const key = [namespace, ...resources.map(({ plural }) => plural)].join(" ");
    const suffices = (binding: Manifest): boolean =>
      resources.every((resource) => allows(this.grantOf(binding, false).rules, "list", resource));
    if (!this.listers.has(key)) this.listers.set(key, this.byNamespace.get(namespace)?.find(suffices));
    return this.listers.get(key);
  }

  private grantOf(binding: Manifest, isByName: boolean): Grant {
    const grant = this.grants.get(binding) ?? this.read(binding);
    this.grants.set(binding, grant);
    return { ...grant, isByName };
  }

  private read(binding: Manifest): Omit<Grant, "isByName"> {
    const { kind, name } = validate(binding, BINDING).roleRef;
    const role =
      kind === "Role"
        ? this.roles.Role.find(name, binding)
        : this.roles.ClusterRole.find(name, { namespace: undefined });
    const usual = DEFAULT_ROLES.get(name);
    const rules = role ? this.rulesOf(role) : { rules: usual ?? [], isWhole: usual !== undefined };
    return { binding, roleName: name, role, ...rules };
  }

  /** The cluster fills an aggregated role from those that its selectors match. */
  private rulesOf(role: Manifest): RoleRules {
    const own = validate(role, RULES, ["rules"]);
    const selectors = validate(role, AGGREGATION, ["aggregationRule"])?.clusterRoleSelectors;
    if (!selectors) return { rules: own, isWhole: true };
    const isSelected = ({ object }: Manifest): boolean =>
      selectors.some(({ matchLabels }) =>
        Object.entries(matchLabels).every(([key, value]) => fieldAt(object, ["metadata", "labels", key]) === value),
      );
    // Expressions are not followed.
    if (selectors.some(({ matchExpressions }) => matchExpressions.length > 0)) return { rules: own, isWhole: false };
    const parts = this.clusterRoles.filter((each) => each !== role && isSelected(each));
    const rules = [...own, ...parts.flatMap((part) => validate(part, RULES, ["rules"]))];
    return { rules, isWhole: rules.length > 0 && !parts.some(({ object }) => object.aggregationRule && !object.rules) };
  }
}

function lastPartOf(name: string): string {
  return name.slice(name.lastIndexOf(":") + 1);
}

export function accountOf({ pod }: ServerContainer): string {
  return pod.serviceAccountName || pod.serviceAccount || "default";
}

/** For all objects of the resource, so a rule with `resourceNames` does not count. */
export function allows(rules: readonly PolicyRule[], verb: string, resource: Resource): boolean {
  const has = (list: readonly string[], wanted: string): boolean => list.includes(wanted) || list.includes("*");
  return rules.some(
    ({ apiGroups, resources, verbs, resourceNames }) =>
      resourceNames.length === 0 &&
      has(verbs, verb) &&
      has(apiGroups, groupOf(resource.apiVersion)) &&
      has(resources, resource.plural),
  );
}
