import { type KubeObject, SERVICES } from "../../kube/resources.ts";
import type { Labels } from "../../kube/selector.ts";
import { NONE } from "../record-set.ts";
import type { SourceSettings } from "../settings.ts";
import type { Origin } from "../wanted.ts";
import { type Claimant, type Claims, Draft, type Offer } from "./claims.ts";
import { GO_SERVICE } from "./go-types.ts";
import { Headless } from "./headless.ts";
import { type LoadBalancerStatus, loadBalancerTargets, NO_LOAD_BALANCER } from "./load-balancer.ts";
import { NodePort, type ServicePort } from "./node-port.ts";
import type { Lookup } from "./related.ts";
import { claimantOf, type Dependent, type Source, type Subject, unlessEmpty } from "./source.ts";
import { groupsByType } from "./target-groups.ts";

interface Service extends KubeObject {
  readonly spec?: {
    readonly type?: string;
    readonly clusterIP?: string;
    readonly externalIPs?: readonly string[];
    readonly externalName?: string;
    readonly externalTrafficPolicy?: string;
    readonly publishNotReadyAddresses?: boolean;
    readonly selector?: Labels;
    readonly ports?: readonly ServicePort[];
  };
  readonly status?: LoadBalancerStatus;
}

const NOT_INTERNAL = "a ClusterIP Service needs --publish-internal-services, or the annotation target";

export const SERVICE_SOURCE: Source<Service> = {
  name: "service",
  label: "service",
  versions: [SERVICES],
  goType: GO_SERVICE,
  read(subject) {
    const { object, annotations, settings } = subject;
    const { serviceTypes } = settings;
    if (serviceTypes.length > 0 && !serviceTypes.includes(object.spec?.type ?? "ClusterIP")) return undefined;
    const claimant = claimantOf(subject);
    const [names, internalNames] = [annotations.names(), annotations.names("internal-hostname")];
    const hasNames = names.length + internalNames.length + claimant.template.names.length > 0;
    const backends = hasNames && backendsOf(subject);
    if (backends) return new BackedService(claimant, [...names, ...internalNames], backends);
    const offer = offerOf(subject, false);
    const draft = new Draft(claimant).add(names, offer);
    if (internalNames.length > 0) draft.add(internalNames, offerOf(subject, true));
    return unlessEmpty(draft.addTemplateNames(offer, settings.combinesFqdnAnnotation).finish());
  },
};

function offerOf(
  { object: { spec = {}, status }, annotations, settings }: Subject<Service>,
  isInternal: boolean,
): Offer {
  const { type = "ClusterIP", clusterIP = "None", externalIPs = [], externalName } = spec;
  const offer = (targets: readonly string[], whyNone: string): Offer => ({ groups: groupsByType(targets), whyNone });
  const given = annotations.list("target");
  if (given.length > 0) return offer(given, "");
  if (type === "ExternalName") {
    return offer(externalIPs.length > 0 || !externalName ? externalIPs : [externalName], "spec.externalName is empty");
  }
  if (type === "LoadBalancer" && !isInternal) {
    return offer(externalIPs.length > 0 ? externalIPs : loadBalancerTargets(status), NO_LOAD_BALANCER);
  }
  if (!isInternal && !settings.publishesInternalServices) return offer([], NOT_INTERNAL);
  return offer(clusterIP === "None" ? [] : [clusterIP], "the Service has no cluster IP");
}

/** Undefined for a Service whose targets are all in the object itself. */
function backendsOf({
  object: { spec = {} },
  annotations,
  settings,
}: Subject<Service>): Headless | NodePort | undefined {
  const { type = "ClusterIP", selector = NONE, ports = [] } = spec;
  if (annotations.list("target").length > 0) return undefined;
  if (type === "NodePort") {
    const localPods = spec.externalTrafficPolicy === "Local" ? selector : undefined;
    return new NodePort(annotations.get("access"), localPods, settings.managedTypes.has("SRV") ? ports : []);
  }
  if (type !== "ClusterIP" || spec.clusterIP !== "None") return undefined;
  const takesUnready = spec.publishNotReadyAddresses || settings.publishesNotReadyAddresses;
  return new Headless(selector, takesUnready, annotations.get("endpoints-type"));
}

class BackedService implements Dependent {
  constructor(
    private readonly claimant: Claimant,
    readonly names: readonly string[],
    private readonly backends: Headless | NodePort,
  ) {}

  get origin(): Origin {
    return this.claimant.origin;
  }

  resolve(lookup: Lookup, settings: SourceSettings): Claims {
    const offer = this.backends.offer(this.origin, lookup, settings);
    return new Draft(this.claimant)
      .add(this.names, offer)
      .addTemplateNames(offer, settings.combinesFqdnAnnotation)
      .finish();
  }
}
