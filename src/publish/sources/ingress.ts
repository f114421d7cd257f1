import type { KubeObject } from "../../kube/resources.ts";
import { Draft } from "./claims.ts";
import { GO_INGRESS } from "./go-types.ts";
import { type LoadBalancerStatus, loadBalancerTargets, NO_LOAD_BALANCER } from "./load-balancer.ts";
import { claimantOf, type Source, type Subject, targetsOf, unlessEmpty } from "./source.ts";
import { groupsByType } from "./target-groups.ts";

interface Ingress extends KubeObject {
  readonly spec?: {
    readonly ingressClassName?: string;
    readonly rules?: readonly { readonly host?: string }[];
    readonly tls?: readonly { readonly hosts?: readonly string[] }[];
  };
  readonly status?: LoadBalancerStatus;
}

export const INGRESS_SOURCE: Source<Ingress> = {
  name: "ingress",
  label: "ingress",
  versions: [{ apiVersion: "networking.k8s.io/v1", kind: "Ingress", plural: "ingresses" }],
  goType: GO_INGRESS,
  read(subject) {
    const { object, annotations, settings } = subject;
    if (!hasChosenClass(subject)) return undefined;
    const groups = groupsByType(targetsOf(annotations, loadBalancerTargets(object.status)));
    const offer = { groups, whyNone: NO_LOAD_BALANCER };
    const draft = new Draft(claimantOf(subject));
    const { choice, problem } = annotations.hostnameSource("ingress-hostname-source");
    const names = [
      ...(choice === "annotation-only" ? [] : definedHosts(subject)),
      ...(choice === "defined-hosts-only" ? [] : annotations.names()),
    ];
    if (problem) {
      // By name too, since a record's `resource` label may be that of an object that had the name before.
      for (const name of [undefined, ...names])
        draft.miss(name, { reason: "Invalid", message: problem, keepsRecords: true });
    } else draft.add(names, offer);
    return unlessEmpty(draft.addTemplateNames(offer, settings.combinesFqdnAnnotation).finish());
  },
};

function hasChosenClass({ object, annotations, settings: { ingressClasses } }: Subject<Ingress>): boolean {
  const name = object.spec?.ingressClassName || annotations.all["kubernetes.io/ingress.class"];
  return ingressClasses.length === 0 || (name !== undefined && ingressClasses.includes(name));
}

function definedHosts({ object: { spec: { rules = [], tls = [] } = {} }, settings }: Subject<Ingress>): string[] {
  return [
    ...(settings.ignoresIngressRules ? [] : rules.map(({ host = "" }) => host)),
    ...(settings.ignoresIngressTls ? [] : tls.flatMap(({ hosts = [] }) => hosts)),
  ].filter(Boolean);
}
